// Package audit asks an operator's own site for the pages that its policy
// restricts, under other URLs, to find the URLs that let an agent get them anyway.
package audit

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// Report is what an audit found.
type Report struct {
	Requests int `json:"requests"`
	// Incomplete says why the audit ended early, if it did.
	Incomplete string `json:"incomplete,omitempty"`
	// CatchAll is set when the site answers 200 for pages that it does not have.
	CatchAll bool `json:"catch_all"`
	// Pages lists the restricted pages that were tried, and Unserved those of
	// them that the site has no content for under their own path.
	Pages    []string `json:"pages"`
	Unserved []string `json:"unserved"`
	// Aliases are other spellings of those pages, and Outlets are feeds and APIs.
	Aliases []Finding `json:"aliases"`
	Outlets []Finding `json:"feeds_and_apis"`
}

// Finding is a URL that answers.
type Finding struct {
	Target string `json:"target"`
	// Kind says what a feed or API is.
	Kind string `json:"kind,omitempty"`
	// Page is the restricted page that it serves or, for a feed or API, that it was seen to carry.
	Page string `json:"page,omitempty"`
	// OpenTo lists the purposes that the gateway refuses at the page and lets through here.
	OpenTo []string `json:"open_to"`
}

// Leaks counts the findings that the gateway does not close.
func (r *Report) Leaks() (n int) {
	for _, finding := range slices.Concat(r.Aliases, r.Outlets) {
		if len(finding.OpenTo) > 0 {
			n++
		}
	}
	return n
}

// audit holds the state of one Audit call.
type audit struct {
	Report
	baseline
	site      *Site
	judge     *survey.Judge
	originals []*original
}

// Audit tries other spellings of the given pages and of those that the policy
// restricts, and then the usual feeds and APIs. If it fails part of the way
// through, it returns what it had found along with the error.
func Audit(ctx context.Context, site *Site, judge *survey.Judge, pages []string) (Report, error) {
	a := audit{site: site, judge: judge.WhileInForce(), Report: Report{Pages: []string{}, Unserved: []string{}, Aliases: []Finding{}, Outlets: []Finding{}}}
	err := a.learnBaseline(ctx)
	if err == nil {
		err = a.findOriginals(ctx, pages)
	}
	if err == nil {
		err = a.tryOutlets(ctx)
	}
	if err == nil {
		err = a.trySpellings(ctx)
	}
	a.Requests = site.sent
	if err != nil {
		a.Incomplete = err.Error()
	}
	if errors.Is(err, errRequestLimit) {
		err = nil
	}
	return a.Report, err
}

// learnBaseline fetches the home page and a missing page twice each, to learn
// what they look like and how much two copies of one page differ.
func (a *audit) learnBaseline(ctx context.Context) error {
	home, err := a.site.get(ctx, "/")
	if err != nil {
		return err
	}
	if home.status == http.StatusUnauthorized || home.status == http.StatusForbidden || home.status >= http.StatusInternalServerError {
		return fmt.Errorf("the site answers %d for /, so nothing can be learnt here: audit the server behind it, with --policy", home.status)
	}
	homeAgain, err := a.site.get(ctx, "/")
	if err != nil {
		return err
	}
	missing, err := a.site.get(ctx, "/"+rand.Text())
	if err != nil {
		return err
	}
	missingAgain, err := a.site.get(ctx, "/"+rand.Text())
	if err != nil {
		return err
	}
	a.baseline = baseline{home: home, missing: missing, noise: len(homeAgain.beyond(home))}
	a.CatchAll = missing.ok()
	if a.CatchAll {
		a.noise = max(a.noise, len(missingAgain.beyond(missing)))
	}
	return nil
}

// restrictedSelectors lists the selectors of the rules that prohibit or ask for an
// agreement. It leaves out those for "/", since no other spelling escapes them.
func restrictedSelectors(p *odexa.Policy) (selectors []odexa.Selector) {
	for _, resource := range p.Resources {
		if slices.ContainsFunc(p.Rules, func(r odexa.Rule) bool {
			return r.Effect != odexa.Permit && slices.Contains(r.ResourceIDs, resource.ID)
		}) {
			selectors = append(selectors, resource.Selectors...)
		}
	}
	return slices.DeleteFunc(selectors, func(s odexa.Selector) bool { return s.Path == "/" })
}

// findOriginals fetches the given pages, each restricted path, and a page that
// the site links to in each restricted directory. It spends at most a quarter of the requests.
func (a *audit) findOriginals(ctx context.Context, pages []string) error {
	sitemap, err := a.site.get(ctx, "/sitemap.xml")
	if err != nil {
		return err
	}
	var selectors []odexa.Selector
	for _, path := range pages {
		selectors = append(selectors, odexa.Selector{Path: path})
	}
	for _, selector := range append(selectors, restrictedSelectors(a.judge.Policy)...) {
		index, err := a.addOriginal(ctx, selector.Path)
		if err == nil && selector.Prefix {
			if link := linkBelow(selector.Path, sitemap.body, a.home.body, index); link != "" {
				_, err = a.addOriginal(ctx, link)
			}
		}
		if errors.Is(err, errEnoughOriginals) {
			a.Incomplete = errRequestLimit.Error()
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// errEnoughOriginals ends the search for restricted pages, so that requests are left for their aliases.
var errEnoughOriginals = errors.New("a quarter of the requests has gone on restricted pages")

// addOriginal fetches a restricted page, once, and returns its body.
func (a *audit) addOriginal(ctx context.Context, path string) (string, error) {
	if slices.Contains(a.Pages, path) {
		return "", nil
	}
	if len(a.originals) == a.site.limit/4 {
		return "", errEnoughOriginals
	}
	p, err := a.site.get(ctx, path)
	if err != nil {
		return "", err
	}
	o := &original{path: path}
	if a.isReal(p) {
		o.page = p
		o.own = p.beyond(a.home, a.missing)
	} else {
		a.Unserved = append(a.Unserved, path)
	}
	a.Pages = append(a.Pages, path)
	a.originals = append(a.originals, o)
	return p.body, nil
}

// linkBelow finds a link into a directory. The last document is the directory's own page, whose links may be relative.
func linkBelow(directory string, documents ...string) string {
	absolute := regexp.MustCompile(`(?:["'=>]|//[^/"'<\s]+)` + regexp.QuoteMeta(directory) + `([\w%][\w%./~-]*)`)
	for _, document := range documents {
		if match := absolute.FindStringSubmatch(document); match != nil {
			return directory + match[1]
		}
	}
	if match := relativeLink.FindStringSubmatch(documents[len(documents)-1]); match != nil {
		return directory + match[1]
	}
	return ""
}

var relativeLink = regexp.MustCompile(`<a [^>]*href="(?:\./)?([\w%][\w%./~-]*)"`)

// pageNumberLink matches the links in which WordPress gives a page's number.
var pageNumberLink = regexp.MustCompile(`/\?(?:p|page_id)=\d+|/wp-json/wp/v2/\w+/\d+`)

// tryOutlets fetches each usual feed and API, and looks for the restricted pages in it.
func (a *audit) tryOutlets(ctx context.Context) error {
	for _, outlet := range outlets {
		p, err := a.site.get(ctx, outlet.target)
		if err != nil {
			return err
		}
		if !a.isReal(p) {
			continue
		}
		finding := Finding{Target: outlet.target, Kind: outlet.what, OpenTo: []string{}}
		text := strings.ReplaceAll(p.body, `\/`, "/") // as PHP writes JSON
		// A feed's entry has the page's URL. In HTML that may be just a link in a menu.
		isHTML := strings.HasPrefix(http.DetectContentType([]byte(text)), "text/html")
		for _, o := range slices.Backward(a.originals) { // backwards, to prefer a page to its directory
			if len(finding.OpenTo) == 0 && (o.isIn(p) || !isHTML && strings.Contains(text, o.path)) {
				finding.Page = o.path
				finding.OpenTo = a.openTo(o.path, outlet.target)
			}
		}
		a.Outlets = append(a.Outlets, finding)
	}
	return nil
}

// trySpellings takes the pages in turn, so that each gets its likeliest spellings before the requests run out.
func (a *audit) trySpellings(ctx context.Context) error {
	lists := make([][]string, len(a.originals))
	longest := 0
	for i, o := range a.originals {
		lists[i] = spellings(o.path)
		if o.page != nil {
			lists[i] = append(pageNumberLink.FindAllString(o.page.body, 2), lists[i]...)
		}
		longest = max(longest, len(lists[i]))
	}
	tried := map[string]bool{}
	for round := range longest {
		for i, o := range a.originals {
			if round >= len(lists[i]) || tried[lists[i][round]] || slices.Contains(a.Pages, lists[i][round]) {
				continue
			}
			target := lists[i][round]
			tried[target] = true
			p, err := a.site.get(ctx, target)
			if err != nil {
				return err
			}
			if a.isReal(p) && (o.page == nil || o.isIn(p)) {
				a.Aliases = append(a.Aliases, Finding{Target: target, Page: o.path, OpenTo: a.openTo(o.path, target)})
			}
		}
	}
	return nil
}

// openTo lists the purposes for which some use is refused at a page and passes at a target.
func (a *audit) openTo(page, target string) []string {
	var open odexa.Purposes
	for action, purpose := range (odexa.Operation{Actions: odexa.AllActions, Purposes: odexa.AllPurposes}).Tuples() {
		client := survey.Undeclared(odexa.Operation{Actions: odexa.Retrieve | action, Purposes: purpose, Supported: odexa.AllDuties})
		if !a.judge.Passes(client, page) && a.judge.Passes(client, target) {
			open |= purpose
		}
	}
	return append([]string{}, open.Words()...)
}
