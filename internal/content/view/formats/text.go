package formats

import (
	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view/ascii"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view/escape"
)

// This file holds the readers that all formats share. Each undoes one layer of
// escapes and passes the result to the next.

// MaxNesting is how deep documents can be inside each other, such as HTML in JSON
// in an attribute. A deeper one is read as text.
const MaxNesting = 4

// specials holds the bytes that may begin an escape or a tag. Every reader reports
// text that has none of them as it is, unless that text is JSON.
var specials = ascii.NewSet(`&%\<`)

func hasSpecial(b []byte) bool { return specials.Find(b, 0) < len(b) }

// The text of a script or a style sheet is its source with the escapes undone.
func (s *scanner) script(i, j int) { s.withinEscaped(Script, escape.Script, i, j, (*scanner).loose) }
func (s *scanner) css(i, j int)    { s.withinEscaped(CSS, escape.CSS, i, j, (*scanner).loose) }

// loose reads text that may hold escapes which its format does not declare. A JSON
// string, for example, may hold a link or a character reference.
func (s *scanner) loose(i, j int) {
	s.unescape(escape.Unicode, i, j, (*scanner).proseWithReferences)
}

func (s *scanner) proseWithReferences(i, j int) {
	s.unescape(escape.LooseReferences, i, j, (*scanner).prose)
}

// prose reads text in which links may appear.
func (s *scanner) prose(i, j int) {
	s.unescape(escape.PercentInLinks, i, j, (*scanner).innerLinks)
}

// link reads a URL.
func (s *scanner) link(i, j int) {
	s.unescape(escape.Percent, i, j, (*scanner).innerLinks)
}

// innerLinks undoes a second round of percent escapes, which a URL has when it is
// a parameter of another.
func (s *scanner) innerLinks(i, j int) {
	s.unescape(escape.PercentInLinks, i, j, (*scanner).literal)
}

// embedded reads a string that may be a JSON or HTML document of its own.
func (s *scanner) embedded(i, j int) {
	b := s.src[:j]
	switch {
	case s.nesting < MaxNesting && media.LooksLikeJSON(b[i:]):
		s.nesting++
		s.json(i, j)
		s.nesting--
	case ascii.Find(b, i, "</") < j:
		s.nestedHTML(i, j)
	default:
		s.loose(i, j)
	}
}

// nestedHTML reads HTML that another document carries. Its running text joins the
// running text of the whole, even if it is in an attribute or a script.
func (s *scanner) nestedHTML(i, j int) {
	if s.nesting >= MaxNesting {
		s.within(QuotedValue, i, j, (*scanner).loose)
		return
	}
	out := s.out
	if out != &s.main {
		s.endLine(&s.main)
	}
	s.out = &s.main
	s.nesting++
	s.html(i, j)
	s.nesting--
	s.out = out
	if out != &s.main {
		s.endLine(&s.main)
	}
}
