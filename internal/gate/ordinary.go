package gate

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// OrdinaryPath is a path that the core rejects and that browsers and sites use
// every day, such as /wiki/C%2B%2B. A crawler may have it when the policy grants
// its Directory and restricts none of its Readings.
type OrdinaryPath struct {
	// Directory is the deepest directory above it that has a canonical form.
	Directory string
	// Readings are the URLs that a server may take it for. They are spelled as
	// selectors are, as far as they can be, so that /%40ann matches /@ann.
	Readings []odexa.URL
}

var (
	errWhitespace = errors.New("the URL has a raw space or control character")
	errEscape     = errors.New("the path has a malformed percent escape")
	errHidden     = errors.New("the path has a backslash, or an encoded slash, percent sign or control character, which could change the resource that it names")
	errOverlong   = errors.New("the path has an overlong UTF-8 sequence, which some servers read as a slash or a dot")
	errSegment    = errors.New("the path has a segment that some servers read as empty, . or ..") //nolint:revive,staticcheck // the dots are not punctuation
)

// parseOrdinary reads a target that the core rejects. The OrdinaryPath is nil when
// only the query is at fault: no selector looks inside a query.
func parseOrdinary(origin, raw string) (odexa.URL, *OrdinaryPath, error) {
	if strings.ContainsFunc(raw, func(r rune) bool { return r == ' ' || isControl(r) }) {
		return odexa.URL{}, nil, errWhitespace
	}
	rawPath, _, _ := strings.Cut(raw, "?")
	sent := odexa.URL{Origin: origin, Path: rawPath, Query: raw[len(rawPath):]}
	if canonical, err := parseStrictly(origin, rawPath); err == nil {
		canonical.Query = sent.Query
		return canonical, nil, nil
	}
	if err := checkEscapes(rawPath); err != nil {
		return odexa.URL{}, nil, err
	}
	p := &OrdinaryPath{Directory: canonicalDirectory(rawPath)}
	for _, path := range withAndWithoutParameters(rawPath) {
		decoded, _ := url.PathUnescape(path) // checkEscapes has decoded it.
		p.addReadings(sent, decoded)
		if !utf8.ValidString(decoded) {
			// Old links have Latin-1 escapes, and IIS and Tomcat can read them so.
			legacy, _ := charmap.Windows1252.NewDecoder().String(decoded) // Every byte decodes.
			p.addReadings(sent, legacy)
		}
	}
	for _, reading := range p.Readings {
		if blankSegment.MatchString(reading.Path) {
			return odexa.URL{}, nil, errSegment
		}
	}
	return sent, p, nil
}

var (
	rawParameters = regexp.MustCompile(`;[^/]*`)
	anyParameters = regexp.MustCompile(`(;|%3[Bb])[^/]*`)
	// blankSegment matches an empty segment or a dot segment in a reading, also
	// where Windows drops the spaces of "..%20".
	blankSegment = regexp.MustCompile(`/(\.|%20)*/|/(\.|%20)+$`)
)

// withAndWithoutParameters returns a path, and what a servlet container makes of it
// by removing each segment's ;parameters, either before it decodes the path or after.
// A ? or # inside a parameter then does not end the path.
func withAndWithoutParameters(rawPath string) []string {
	if !strings.Contains(rawPath, ";") && !strings.Contains(rawPath, "%3B") && !strings.Contains(rawPath, "%3b") {
		return []string{rawPath}
	}
	return []string{rawPath, rawParameters.ReplaceAllString(rawPath, ""), anyParameters.ReplaceAllString(rawPath, "")}
}

func isControl(r rune) bool { return r < ' ' || r == 0x7f }

// overlongASCII matches the start of a UTF-8 sequence that spells an ASCII
// character in more than one byte, such as %C0%AF for a slash.
var overlongASCII = regexp.MustCompile(`%C[01]%[89AB]|%E0%8[01]|%F[08C]%80`)

// checkEscapes refuses a path whose decoding would hide where in the tree it leads.
func checkEscapes(rawPath string) error {
	decoded, err := url.PathUnescape(rawPath)
	switch {
	case err != nil:
		return errEscape
	case strings.Count(decoded, "/") != strings.Count(rawPath, "/"),
		strings.ContainsAny(decoded, `\%`),
		strings.ContainsFunc(decoded, isControl):
		return errHidden
	case !utf8.ValidString(decoded) && overlongASCII.MatchString(odexa.EscapePath(decoded)):
		return errOverlong
	}
	return nil
}

// canonicalDirectory returns the deepest directory of a path that the core accepts.
func canonicalDirectory(rawPath string) string {
	var directory strings.Builder
	directory.WriteString("/")
	for segment := range strings.SplitAfterSeq(rawPath[len("/"):], "/") {
		u, err := odexa.ParseTarget("", "/"+segment)
		if err != nil || !strings.HasSuffix(segment, "/") {
			break
		}
		directory.WriteString(u.Path[len("/"):])
	}
	return directory.String()
}

// addReadings adds a decoded path, and what is left of it for a server that parses
// it a second time, and so ends it at a ?, # or ; that the client had encoded.
func (p *OrdinaryPath) addReadings(sent odexa.URL, decoded string) {
	add := func(path, query string) {
		reading := odexa.URL{Origin: sent.Origin, Path: odexa.EscapePath(path), Query: query}
		if !slices.Contains(p.Readings, reading) {
			p.Readings = append(p.Readings, reading)
		}
	}
	add(decoded, sent.Query)
	for _, delimiter := range []string{"?", ";"} {
		if before, _, found := strings.Cut(decoded, delimiter); found {
			add(before, sent.Query)
		}
	}
	if before, _, found := strings.Cut(decoded, "#"); found {
		add(before, "") // The query has become part of the fragment.
	}
}
