package inspect

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"github.com/dunglas/httpsfv"
	"golang.org/x/net/http/httpguts"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/oar"
)

const (
	// MaxRemarkText is how many characters of one text a header repeats.
	MaxRemarkText = 512
	// MaxRemarkBytes bounds OAR-Advisory and OAR-Annotation together. Proxies
	// commonly allow 4 KiB for all of a response's headers.
	MaxRemarkBytes = 3 << 10
)

var copyMembers = []string{"title", "what", "cause", "why", "fix", "instead"} // OAR-DOC-24

// remarks holds the values of OAR-Advisory and OAR-Annotation, as RFC 9651 items.
type remarks struct {
	advisories, annotations []string
	size                    int
}

func (r *remarks) advise(advisories []oar.Advisory) {
	for _, a := range advisories {
		item := httpsfv.NewItem(a.Rule.Name)
		item.Params.Add("code", a.Rule.ID)
		for _, member := range copyMembers {
			if a.Copy[member] == "" {
				continue
			}
			item.Params.Add(member, headerText(a.Copy[member]))
			if r.size+len(serialise(item)) > MaxRemarkBytes {
				item.Params.Del(member)
			}
		}
		r.add(&r.advisories, item)
	}
}

func (r *remarks) annotate(notes ...string) {
	for _, note := range notes {
		r.add(&r.annotations, httpsfv.NewItem(headerText(note)))
	}
}

// add appends an item to one of the two lists, unless it is there already or does not fit.
func (r *remarks) add(list *[]string, item httpsfv.Item) {
	value := serialise(item)
	if r.size+len(value) <= MaxRemarkBytes && !slices.Contains(*list, value) {
		*list = append(*list, value)
		r.size += len(value)
	}
}

func serialise(item httpsfv.Item) string {
	value, _ := httpsfv.Marshal(item) // identifiers and headerText are always valid
	return value
}

// headerText returns text on one line, as a string if it is ASCII and otherwise
// as a display string.
func headerText(text string) any {
	text = strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), unicode.IsControl), " ")
	text = strings.TrimSpace(fmt.Sprintf("%.*s", MaxRemarkText, text))
	if strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		return httpsfv.DisplayString(text)
	}
	return text
}

// Stamp adds what the rules have to say to a response's headers, and keeps
// shared caches from handing it to a client that would have got another. Call it
// just before they are written. Rules that are only monitored add nothing.
func (in *Inspection) Stamp(h http.Header) {
	if !in.rules.enforces {
		return
	}
	appendItems(h, "Oar-Advisory", in.remarks.advisories)
	appendItems(h, "Oar-Annotation", in.remarks.annotations)
	for _, name := range in.headersRead {
		if !httpguts.HeaderValuesContainsToken(h["Vary"], name) && !httpguts.HeaderValuesContainsToken(clientHeaders, name) {
			in.ex.Personal = true
		}
	}
	in.ex.MarkForCaches(h)
}

// appendItems adds items to a list header. It leaves out those that are there
// already, because an error route stamps the same headers a second time.
func appendItems(h http.Header, name string, items []string) {
	present := strings.Join(h[name], ", ")
	for _, item := range items {
		if !strings.Contains(present, item) {
			h[name] = []string{strings.Join(append(slices.Clip(h[name]), item), ", ")}
		}
	}
}

// clientHeaders are those that MarkForCaches names in Vary, and the host, which
// is in every cache's key.
var clientHeaders = append([]string{"Host"}, identity.AgentHeaders...)
