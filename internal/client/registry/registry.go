// Package registry knows the major crawlers: how each names itself, what it
// does with what it fetches, and how its identity can be checked.
package registry

import (
	"fmt"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// maxTokenLength bounds a token. The longest real ones have about 30 characters.
const maxTokenLength = 63

// Crawler is one entry. An entry in a Registry must not be changed.
type Crawler struct {
	// Token is the product token in its User-Agent and in robots.txt.
	Token    string
	Operator string
	Use      Use
	// Operations are what it is held to. Left empty, they follow from Use.
	Operations []odexa.Operation

	// Ranges is the URL of its published address ranges.
	Ranges string
	// DNSSuffixes are the domains of its hosts, each with a leading dot.
	DNSSuffixes []string
	// SignatureAgent is the origin of its Web Bot Auth key directory.
	SignatureAgent string

	// ControlOnly marks a token that its operator reads in robots.txt but never sends.
	ControlOnly bool
	// SignatureOnly marks a client that has no token: Token is our name for it.
	SignatureOnly bool
	// CommonWord marks a token that is also found in the names of devices.
	CommonWord bool
	// Roaming marks a client that also runs on its users' machines, so that an
	// address outside its ranges is no sign of forgery.
	Roaming bool
}

// Registry is an immutable set of crawlers.
type Registry struct {
	crawlers []*Crawler
	byToken  map[string]*Crawler // keyed in lower case
	bySigner map[string]*Crawler
	// lengths has, for each first byte in lower case, a bit set of the tokens' lengths.
	// It spares most words of a browser's User-Agent a lookup, and those lookups
	// would be a large share of what a visitor's request costs the gateway.
	lengths [256]uint64
}

// Builtin returns the registry without changes.
func Builtin() *Registry { return index(builtin) }

// With returns a registry in which each given crawler replaces the one with
// its token, or is added. A crawler that ends up without operations is removed.
func (r *Registry) With(changes ...Crawler) (*Registry, error) {
	var all []Crawler
	for _, crawler := range r.crawlers {
		all = append(all, *crawler)
	}
	for _, change := range changes {
		if change.Token == "" || len(change.Token) > maxTokenLength || tokenEnd(change.Token, 0) < len(change.Token) {
			return nil, fmt.Errorf("agent %q: a token is 1 to %d letters, digits, - and _, without a version", change.Token, maxTokenLength)
		}
		if i := slices.IndexFunc(all, func(c Crawler) bool { return strings.EqualFold(c.Token, change.Token) }); i >= 0 {
			all[i] = change
		} else {
			all = append(all, change)
		}
	}
	return index(all), nil
}

func index(crawlers []Crawler) *Registry {
	r := &Registry{byToken: map[string]*Crawler{}, bySigner: map[string]*Crawler{}}
	for _, crawler := range crawlers {
		if len(crawler.Operations) == 0 {
			crawler.Operations = crawler.Use.Operations()
		}
		if len(crawler.Operations) == 0 {
			continue
		}
		token := strings.ToLower(crawler.Token)
		r.crawlers = append(r.crawlers, &crawler)
		r.byToken[token] = &crawler
		r.lengths[token[0]] |= 1 << len(token)
		if crawler.SignatureAgent != "" {
			r.bySigner[crawler.SignatureAgent] = &crawler
		}
	}
	return r
}

// All lists the crawlers. The slice must not be changed.
func (r *Registry) All() []*Crawler { return r.crawlers }

// Lookup returns the crawler with a token, in any letter case, or nil.
func (r *Registry) Lookup(token string) *Crawler {
	if token == "" || r.lengths[toLower(token[0])]&(1<<len(token)) == 0 {
		return nil
	}
	// This avoids strings.ToLower's allocation.
	lower := append(make([]byte, 0, maxTokenLength), token...)
	for i, b := range lower {
		lower[i] = toLower(b)
	}
	return r.byToken[string(lower)]
}

func toLower(b byte) byte {
	if 'A' <= b && b <= 'Z' {
		return b - 'A' + 'a'
	}
	return b
}

// BySigner returns the crawler whose key directory is at an origin, or nil.
func (r *Registry) BySigner(origin string) *Crawler { return r.bySigner[origin] }
