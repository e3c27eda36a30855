package grant

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/go-jose/go-jose/v4/jwt"
)

// oneWord is RFC 6750's b64token, and the colon of an id such as urn:uuid:….
var oneWord = regexp.MustCompile(`^[A-Za-z0-9._~+/=:-]+$`)

// Revocations is a parsed revocation file. Nil revokes nothing.
type Revocations struct {
	ids      map[string]bool // and tokens that are not grants
	subjects map[string]bool
}

// ParseRevocations reads a file in which each line is a grant's id, a whole
// token, or "sub:" and a subject. A word that starts with # starts a comment.
// Any other line is an error: it would leave in force what was meant to end.
func ParseRevocations(data []byte) (*Revocations, error) {
	r := &Revocations{ids: map[string]bool{}, subjects: map[string]bool{}}
	number := 0
	for line := range strings.Lines(lineEnds.Replace(string(data))) {
		number++
		if i := strings.IndexByte(line, '#'); i == 0 || i > 0 && (line[i-1] == ' ' || line[i-1] == '\t') {
			line = line[:i]
		}
		if err := r.add(strings.TrimSpace(line)); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
	}
	return r, nil
}

// lineEnds also drops byte-order marks, which joined files have in the middle.
var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\uFEFF", "")

func (r *Revocations) add(entry string) error {
	label, subject, _ := strings.Cut(entry, ":")
	switch {
	case entry == "":
	case !utf8.ValidString(entry) || strings.ContainsRune(entry, 0):
		return errors.New("not UTF-8 text")
	case strings.EqualFold(label, "sub"):
		if subject = strings.TrimSpace(subject); !revocable(subject) {
			return errors.New("want a subject after sub:, without # or control characters")
		}
		r.subjects[subject] = true
	case !oneWord.MatchString(entry):
		return errors.New("want one grant id, one token or sub:<subject>")
	case Shaped(entry):
		// By id, because one grant has several spellings in base64.
		var c jwt.Claims
		parsed, err := jwt.ParseSigned(entry, algorithms)
		if err != nil || parsed.UnsafeClaimsWithoutVerification(&c) != nil || c.ID == "" {
			return errors.New("the grant is damaged or cut short")
		}
		r.ids[c.ID] = true
	default:
		r.ids[entry] = true
	}
	return nil
}

func (r *Revocations) lists(a *Agreement) bool {
	return r != nil && (r.ids[a.ID] || r.subjects[a.Subject])
}

func (r *Revocations) listsToken(token string) bool {
	return r != nil && r.ids[token]
}
