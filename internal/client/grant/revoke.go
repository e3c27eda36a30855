package grant

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// maxLineErrors bounds the bad lines that one error describes.
const maxLineErrors = 10

// Revocations is a parsed revocation file. Nil revokes nothing.
type Revocations struct {
	entries map[entry]bool
	// source is the text that was parsed.
	source []byte
	// unsure lists the lines that hold a bare word which is not a grant's id.
	unsure []int
}

// entry is one thing that is revoked. Ids and subjects are held folded.
type entry struct {
	kind entryKind
	text string
}

type entryKind uint8

const (
	byID entryKind = iota
	bySubject
	byToken
)

// quote matches a quotation mark of any language, or the brackets of a <placeholder>.
const quote = "[\"'`´‘-‟«»‹›「」『』＂＇<>]"

var (
	// lineEnds also drops byte-order marks, which joined files have in the middle.
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u0085", "\n", "\u2028", "\n", "\u2029", "\n", "\uFEFF", "")

	quotes  = regexp.MustCompile(quote)
	comment = regexp.MustCompile(`(^|[\s\pZ])#.*`)
	// trailer is the end of a line that may or may not belong to a subject: a
	// comment in another language's syntax, or the comma of a list.
	trailer = regexp.MustCompile(`[\s\pZ](//|;|--).*|[,;]$`)
	// quotedValue is a value that is all in quotes, and what may follow it.
	quotedValue = regexp.MustCompile(`^(` + quote + `.*?` + quote + `)[,;]?([\s\pZ]*(#|//|;|--).*)?$`)

	subjectLabel = label(`sub|subject`)
	wordLabel    = label(`id|jti|grant|grant id|token|authorization`)
	secondLabel  = regexp.MustCompile(`(?i)[\s,;]sub:`)
	bearer       = regexp.MustCompile(`(?i)^bearer\s+`)
	// oneWord is RFC 6750's b64token, plus the colon of an id such as urn:uuid:….
	oneWord = regexp.MustCompile(`^[A-Za-z0-9._~+/=:-]+$`)
	// issuedID is the form of the ids that Issue makes.
	issuedID = regexp.MustCompile(`(?i)^[A-Z2-7]{26}$`)
)

// label matches a name and its colon at the start of a line, as they are written
// by hand or copied from JSON, YAML or a log.
func label(names string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(- +)?` + quote + `?(` + names + `)` + quote + `?[\s\pZ]*[:：=][\s\pZ]*`)
}

// ParseRevocations reads a file in which each line is a grant's id, a whole
// token, or "sub:" and a subject. A word that starts with # starts a comment.
//
// Any other line is an error, because ignoring it would leave in force what was
// meant to end. The result then still holds the lines that could be read.
func ParseRevocations(data []byte) (*Revocations, error) {
	r := &Revocations{entries: map[entry]bool{}, source: data}
	var errs []error
	number := 0
	for line := range strings.Lines(lineEnds.Replace(string(data))) {
		number++
		if err := r.addLine(line, number); err != nil && len(errs) < maxLineErrors {
			errs = append(errs, fmt.Errorf("line %d: %w", number, err))
		}
	}
	return r, errors.Join(errs...)
}

func (r *Revocations) addLine(line string, number int) error {
	if text := comment.ReplaceAllString(line, ""); !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return errors.New("not UTF-8 text")
	}
	line = strings.TrimSpace(strings.Map(dropInvisible, line))
	if start := subjectLabel.FindString(line); start != "" {
		return r.addSubject(line[len(start):])
	}
	line = strings.TrimSpace(comment.ReplaceAllString(line, ""))
	if line == "" {
		return nil
	}
	return r.addWord(line, number)
}

func (r *Revocations) addSubject(value string) error {
	quoted := quotedValue.FindStringSubmatch(value)
	whole := comment.ReplaceAllString(value, "")
	subject := whole
	if quoted != nil {
		subject = quoted[1]
	}
	switch {
	case fold(subject) == "" || fold(subject) == "*":
		return errors.New("want a subject after the colon")
	case strings.ContainsFunc(fold(subject), unicode.IsControl) || quoted == nil && strings.Contains(subject, "#"):
		return errors.New("want a subject without control characters, and a space before the # of a comment")
	case secondLabel.MatchString(subject):
		return errors.New("want one sub: to a line")
	}
	// Where a line has two readings, both are revoked.
	subject = strings.TrimSpace(subject)
	r.entries[entry{bySubject, fold(subject)}] = true
	if !strings.Contains(subject, "#") {
		r.entries[entry{bySubject, fold(whole)}] = true
	}
	if quoted == nil {
		r.entries[entry{bySubject, fold(trailer.ReplaceAllString(subject, ""))}] = true
	} else if unescaped, err := strconv.Unquote(subject); err == nil {
		r.entries[entry{bySubject, fold(unescaped)}] = true
	}
	return nil
}

// addWord reads a line that holds an id or a token.
func (r *Revocations) addWord(line string, number int) error {
	word := wordLabel.ReplaceAllString(trailer.ReplaceAllString(line, ""), "")
	word = strings.TrimSpace(quotes.ReplaceAllString(strings.TrimPrefix(word, "- "), ""))
	word = bearer.ReplaceAllString(word, "")
	switch {
	case !oneWord.MatchString(word):
		return errors.New("want one grant id, one token or sub:<subject>")
	case Shaped(word):
		// A grant is revoked by its id, because one grant has several spellings in base64.
		var c jwt.Claims
		parsed, err := jwt.ParseSigned(word, algorithms)
		if err != nil || parsed.UnsafeClaimsWithoutVerification(&c) != nil || c.ID == "" {
			return errors.New("the grant is damaged or cut short")
		}
		r.entries[entry{byID, fold(c.ID)}] = true
		return nil
	case !issuedID.MatchString(word):
		r.unsure = append(r.unsure, number)
		r.entries[entry{bySubject, fold(word)}] = true // The writer may have left out "sub:".
	}
	// The line itself counts too, since what looked like a label may be part of the id.
	for _, text := range []string{word, line} {
		r.entries[entry{byID, fold(text)}] = true
		r.entries[entry{byToken, text}] = true
	}
	return nil
}

// dropInvisible removes formatting characters, such as the zero-width spaces and
// direction marks that come with pasted text.
func dropInvisible(r rune) rune {
	if unicode.Is(unicode.Cf, r) {
		return -1
	}
	return r
}

// fold returns the form in which ids and subjects are compared. It ignores letter
// case, Unicode normalisation, quotation marks, and the kind of dash or space.
func fold(text string) string {
	text = quotes.ReplaceAllString(strings.Map(dropInvisible, text), "")
	text = norm.NFKC.String(cases.Fold().String(norm.NFKD.String(text)))
	text = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Dash, r) {
			return '-'
		}
		return r
	}, text)
	return strings.Join(strings.Fields(text), " ")
}

// union returns what either list revokes.
func (r *Revocations) union(other *Revocations) *Revocations {
	both := &Revocations{entries: maps.Clone(r.entries)}
	maps.Copy(both.entries, other.entries)
	return both
}

func (r *Revocations) lists(kind entryKind, text string) bool {
	return r != nil && text != "" && r.entries[entry{kind, text}]
}
