package audit

import (
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// page is the site's answer to one request. Pages are compared by their words, since two answers with
// the same content may differ in a nonce, a time or an echo of the URL.
type page struct {
	status int
	body   string
	// words holds the page's words. Those that are also in the URL map to false,
	// since any page may echo them.
	words map[string]bool
}

func newPage(target string, status int, body string) *page {
	p := &page{status, body, map[string]bool{}}
	for word := range wordsOf(body) {
		p.words[word] = true
	}
	decoded, _ := url.PathUnescape(target)
	for word := range wordsOf(target + " " + decoded) {
		p.words[word] = false
	}
	return p
}

func wordsOf(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func (p *page) ok() bool { return p.status == http.StatusOK && strings.TrimSpace(p.body) != "" }

// beyond lists the page's words that none of the others has.
func (p *page) beyond(others ...*page) (words []string) {
	for word, own := range p.words {
		hasWord := func(other *page) bool {
			_, has := other.words[word]
			return has
		}
		if own && !slices.ContainsFunc(others, hasWord) {
			words = append(words, word)
		}
	}
	return words
}

// baseline holds the pages that a site commonly gives for a URL that it does not know.
type baseline struct {
	home, missing *page
	// noise is how many words differ between two copies of the same page.
	noise int
}

// alike reports whether two answers are the same page. It allows twice the noise,
// because a nonce does not always split into the same number of words.
func (b *baseline) alike(p, q *page) bool {
	return q.ok() && max(len(p.beyond(q)), len(q.beyond(p))) <= 2*b.noise
}

// isReal reports whether a page has content of its own: it is not the one that
// any URL gets, nor the home page, whose query is often ignored.
func (b *baseline) isReal(p *page) bool {
	return p.ok() && !b.alike(p, b.missing) && !b.alike(p, b.home)
}

// original is a restricted page.
type original struct {
	path string
	// page is nil when the site does not serve it to visitors under that path.
	page *page
	// own holds the words that set it apart from the site's template.
	own []string
}

// isIn reports whether another page has most of the original's own words.
func (o *original) isIn(p *page) bool {
	shared := 0
	for _, word := range o.own {
		if p.words[word] {
			shared++
		}
	}
	return o.page != nil && (p.body == o.page.body || 2*shared > len(o.own))
}
