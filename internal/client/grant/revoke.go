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
	ids      map[string]bool // and the tokens that are not grants
	subjects map[string]bool // folded
	// foreignIDs numbers the lines whose id is not in the form that Issue makes.
	foreignIDs []int
}

var (
	// lineEnds also drops byte-order marks, which joined files have in the middle.
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\uFEFF", "")
	// plainPunctuation undoes what a word processor does to quotation marks and hyphens.
	plainPunctuation = strings.NewReplacer("“", `"`, "”", `"`, "‘", "'", "’", "'", "‐", "-", "‑", "-", "–", "-", "—", "-")

	comment = regexp.MustCompile(`(^|[\s\pZ])#.*`)
	// quotedSubject matches a subject in double or single quotes, and any comment after it.
	quotedSubject = regexp.MustCompile(`^("(?:[^"\\]|\\.)*"|'[^']*')\s*(?:#.*)?$`)
	// otherSyntax matches an unquoted subject that seems to be more than a name. It starts
	// with a quotation mark or a bracket, or has a wildcard, a list or another kind of comment.
	otherSyntax = regexp.MustCompile(`(?i)^[\p{Pi}\p{Pf}\p{Ps}"'\x60<]|^[^"]*"$|[*,;]$|\s(//|;|--)|[\s,;]sub:|#`)

	// oneWord is RFC 6750's b64token, plus the colon of an id such as urn:uuid:….
	oneWord = regexp.MustCompile(`^[A-Za-z0-9._~+/=:-]+$`)
	// otherLabel matches a label that would otherwise pass for the start of an id.
	otherLabel = regexp.MustCompile(`(?i)^(sub|subject|id|jti)[:=]`)
	// issuedID is the form of the ids that Issue makes.
	issuedID = regexp.MustCompile(`^[A-Z2-7]{26}$`)
)

// ParseRevocations reads a file in which each line is a grant's id, a whole
// token, or "sub:" and a subject. A word that starts with # starts a comment.
//
// Any other line is an error, because ignoring it would leave in force what was
// meant to end. The result then still holds the lines that could be read.
func ParseRevocations(data []byte) (*Revocations, error) {
	r := &Revocations{ids: map[string]bool{}, subjects: map[string]bool{}}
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
	text := withoutComment(line)
	label, subject, _ := strings.Cut(line, ":")
	switch {
	case text == "":
		return nil
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return errors.New("not UTF-8 text")
	case strings.EqualFold(strings.TrimSpace(label), "sub"):
		return r.addSubject(strings.TrimSpace(subject))
	case !oneWord.MatchString(text) || otherLabel.MatchString(text):
		return errors.New("want a grant's id or a token with nothing around it, or sub:<subject>")
	case Shaped(text):
		return r.addGrant(text)
	}
	r.ids[text] = true
	if upper := strings.ToUpper(text); issuedID.MatchString(upper) {
		r.ids[upper] = true
	} else {
		r.foreignIDs = append(r.foreignIDs, number)
	}
	return nil
}

func withoutComment(line string) string { return strings.TrimSpace(comment.ReplaceAllString(line, "")) }

// addSubject reads the rest of a line that starts with "sub:".
func (r *Revocations) addSubject(value string) error {
	subject, err := readSubject(plainPunctuation.Replace(value))
	if err != nil {
		return err
	}
	subject = fold(subject)
	if subject == "" || strings.ContainsFunc(subject, unicode.IsControl) {
		return errors.New("want a subject after sub:, without control characters")
	}
	r.subjects[subject] = true
	if text := withoutComment(value); strings.HasSuffix(text, `"`) || strings.HasSuffix(text, "'") {
		r.subjects[fold(text)] = true // The quotes may be part of the name.
	}
	return nil
}

func readSubject(value string) (string, error) {
	quoted := quotedSubject.FindStringSubmatch(value)
	switch {
	case quoted == nil && otherSyntax.MatchString(withoutComment(value)):
		return "", errors.New(`want one subject after sub:, then at most a # comment; if all of this is the name, write sub:"the name"`)
	case quoted == nil:
		return withoutComment(value), nil
	case value[0] == '\'':
		return strings.Trim(quoted[1], "'"), nil
	}
	subject, err := strconv.Unquote(quoted[1])
	if err != nil {
		return "", errors.New(`between double quotes, write a backslash as \\`)
	}
	return subject, nil
}

// addGrant revokes a grant by its id, because one grant has several spellings in base64.
func (r *Revocations) addGrant(token string) error {
	var c jwt.Claims
	parsed, err := jwt.ParseSigned(token, algorithms)
	if err != nil || parsed.UnsafeClaimsWithoutVerification(&c) != nil || c.ID == "" {
		return errors.New("the grant is damaged or cut short")
	}
	r.ids[c.ID] = true
	return nil
}

// fold returns the form in which subjects are compared. It removes the differences
// that a reader would not take for another name: letter case, Unicode form, curly
// punctuation, runs of spaces, and the invisible characters of pasted text.
func fold(subject string) string {
	subject = strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, subject)
	subject = norm.NFKC.String(cases.Fold().String(norm.NFKD.String(subject)))
	return strings.Join(strings.Fields(plainPunctuation.Replace(subject)), " ")
}

// add revokes what other revokes too.
func (r *Revocations) add(other *Revocations) {
	if other != nil {
		maps.Copy(r.ids, other.ids)
		maps.Copy(r.subjects, other.subjects)
	}
}

func (r *Revocations) lists(a *proven) bool {
	return r != nil && (r.ids[a.ID] || r.subjects[a.foldedSubject])
}

func (r *Revocations) listsToken(token string) bool { return r != nil && r.ids[token] }
