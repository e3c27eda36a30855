package secrets

import (
	"bytes"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"
)

// A field is a value that data, and not a program or a sentence, gives to a
// name: an element's text, a cell, a member of a record. It need not look random.

// maxField is the length of the longest field that is taken for a secret.
const maxField = 256

var (
	// harmlessInField adds the words that make a name that of a message or a switch, as in forgotPassword.
	harmlessInField = slices.Concat(publicWords, strings.Fields(`forgot reset confirm show hide change enter invalid wrong incorrect repeat retype weak strong require
		missing empty bad err msg label title type field has is no use with allow ask prompt need set get update save remember method action
		add copy delete remove forget choose reveal toggle lost render boarding`))
	// captions stand beside the word "password" in schemas, manuals and lists of packages.
	captions = strings.Fields(`encrypted plaintext cleartext hashed masked secure supported unsupported ignored unused unknown mandatory
		boolean integer number object varchar description generated random prompt invalid status active remember latest`)
	// translations are "password" in other languages, or the start of it.
	translations = append(strings.Fields(`passwort passwuert passord palavra-passe kennwort contrase contrasi kontrase wachtw wagwoord hasło lösenord lösenfras
		adgangs kodeord salasan salasõna parol parool jelszó şifre Şifre lozinka zaporka slaptažodis senha cyfrinair facal-faire ger-tremen pasfhocal
		pasahitz pasvorto lykilorð fjalëkalim katalaluan nenosiri phasiwedi`), "kata sandi")
)

// nameTails marks the last two letters of the names that may label a secret. It spares most names a closer look.
var nameTails = func() (tails [32][32]bool) {
	for _, ending := range slices.Concat(passwordEndings, keyEndings) {
		tails[ending[len(ending)-2]%32][ending[len(ending)-1]%32] = true
	}
	return tails
}()

// fieldKind is what a field's name promises.
func fieldKind(name []byte) nameKind {
	if n := len(name); n < 2 || n > maxName || !nameTails[name[n-2]%32][name[n-1]%32] {
		return noSecret
	}
	return classify(name, nil, false, harmlessInField)
}

func fieldType(name []byte) string { return string(fieldKind(name)) }

// lineAt looks whether a telling word that ends at an offset ends a line which could be a field's name.
func (s *search) lineAt(end int) {
	if next := scan.Byte(s.text, scan.Blank.Skip(s.text, end, end+maxField)); s.sawName || next != '\n' && next != '\r' {
		return
	}
	line := s.text[max(end-maxField, 0):end]
	s.sawName = fieldKind(bytes.TrimSpace(line[bytes.LastIndexByte(line, '\n')+1:])) != noSecret
}

// labelledFields reports the secrets that the format itself labels. Only a body with such a name is read again.
func (s *search) labelledFields() {
	fields := s.content.Fields
	if fields == nil || !s.wanted[assignment] || !s.sawName && !fields.Declares(fieldType) {
		return
	}
	for _, field := range fields.Find(fieldType) {
		s.reportField(int(field.Start), int(field.End), nameKind(field.Type))
	}
}

// reportField reports the field at [start, end), without its padding, if it is a secret of a kind.
func (s *search) reportField(start, end int, kind nameKind) {
	start = fieldPadding.Skip(s.text, start, end)
	end = fieldPadding.SkipBack(s.text, end, start)
	value := s.text[start:end]
	if isOneValue(value) && (kind == passwordName && isFieldPassword(value) || kind == keyName && isSecretValue(value, kind, setting, true)) {
		s.report(start, end, assignment)
	}
}

var (
	fieldPadding = scan.NewSet(" \t\r\n")
	phraseByte   = scan.NewSet("a-z ")
)

// isOneValue tells a field from a sentence.
func isOneValue(text []byte) bool {
	return len(text) <= maxField && (bytes.IndexByte(text, ' ') < 0 || phraseByte.All(text) && isPassphrase(text))
}

func isFieldPassword(value []byte) bool {
	switch {
	case len(value) < minPassword, printable.Count(value)*4 < len(value)*3, bytes.ContainsAny(value, "\t\n"):
		return false
	case value[0] == '*' && nameByte.All(value[1:]) && !looksRandom(value):
		return false // an alias in YAML
	case wordByte.All(value) && !looksRandom(value) && (bytes.ContainsAny(value, "/:_") || mentionsPassword(value)):
		return false // a path or an identifier
	}
	return !isOneOf(value, captions) && !isPlaceholder(value) && !isVersion(value) && !isTranslation(value)
}

var (
	rangeOperator = scan.NewSet("<=>^~v")
	versionByte   = scan.NewSet("0-9A-Za-z.*+-")
)

// isVersion recognises what a list of dependencies gives to a package such as parse-passwd.
func isVersion(value []byte) bool {
	major := rangeOperator.Skip(value, 0, len("<="))
	dot := scan.Digit.Skip(value, major, major+len("999"))
	return dot > major && scan.Byte(value, dot) == '.' && scan.Digit.At(value, dot+1) && versionByte.All(value[dot:])
}

// isTranslation recognises a caption in another language, which may be a compound such as Masterpasswort.
func isTranslation(value []byte) bool {
	if scan.Digit.Count(value)+symbol.Count(value) > 0 {
		return false
	}
	for i := range value {
		first := scan.ToLower(value[i])
		if slices.ContainsFunc(translations, func(word string) bool { return word[0] == first && scan.HasFoldAt(value, i, word) }) {
			return true
		}
	}
	return false
}

// isPassphrase accepts three or more words, with none of the short ones that make a sentence.
func isPassphrase(value []byte) bool {
	words := 0
	for word := range bytes.SplitSeq(value, []byte(" ")) {
		if words++; len(word) < 4 {
			return false
		}
	}
	return words >= 3
}

func isOneOf(word []byte, list []string) bool {
	return slices.ContainsFunc(list, func(other string) bool { return len(word) == len(other) && scan.HasFoldAt(word, 0, other) })
}

// elementAt reports the text of an element whose tags are themselves text, as in a listing of <password>…</password>.
func (s *search) elementAt(nameEnd int) {
	open, start := tagByte.SkipBack(s.text, nameEnd, nameEnd-maxName), nameEnd+1
	value, rest, _ := bytes.Cut(s.text[start:min(len(s.text), start+2*maxField)], []byte("<"))
	if scan.Byte(s.text, open-1) == '<' && scan.Byte(rest, 0) == '/' && bytes.HasPrefix(rest[1:], s.text[open:start]) {
		s.reportField(start, start+len(value), fieldKind(s.text[open:nameEnd]))
	}
}

var tagByte = scan.NewSet("0-9A-Za-z_.:-")

// assignedField reports a password that does not look like one, if its assignment is data.
func (s *search) assignedField(nameStart, nameEnd, start, end int) {
	text := s.text
	var isData bool
	if opening := text[start-1]; quote[opening] {
		isData = opening != '`' && scan.Byte(text, end) == opening && !nameByte.At(text, end+1) && !isTuple(text, nameStart, nameEnd, end)
	} else { // YAML
		line, _, _ := bytes.Cut(text[start:min(len(text), start+2*maxField)], []byte("\n"))
		value, _, _ := bytes.Cut(line, []byte(" #"))
		value = bytes.TrimRight(value, " \r")
		end = start + len(value)
		margin := yamlMargin.SkipBack(text, propertyByte.SkipBack(text, nameStart, nameStart-maxName), nameStart-maxName)
		isData = scan.HasAt(text, nameEnd, ": ") && start == nameEnd+2 && startsLine(text, margin) && !isIdentifier(value) && !closingByte.At(value, len(value)-1)
	}
	if isData {
		s.reportField(start, end, fieldKind(text[nameStart:nameEnd]))
	}
}

// isTuple recognises `user, password = "a", "b"`, where the first value is not the last name's.
func isTuple(text []byte, nameStart, nameEnd, valueEnd int) bool {
	assigns := scan.HasAt(text, nameEnd, " = ") || scan.HasAt(text, nameEnd, " := ")
	return assigns && scan.HasAt(text, nameStart-2, ", ") && scan.HasAt(text, valueEnd+1, ", ") && quote.At(text, valueEnd+3)
}

var yamlMargin = scan.NewSet(" -")

// isIdentifier recognises a variable or a type, such as SecretStr, which is too short to be several words of a password.
func isIdentifier(value []byte) bool {
	return len(value) < minKey && scan.Letter.All(value) && scan.Upper.Count(value[min(1, len(value)):]) > 0
}

func mentionsPassword(value []byte) bool { return bytes.Contains(value, []byte("assw")) }
