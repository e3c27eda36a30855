package odexa

import (
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/odexa-gateway/caddy-odexa/internal/base/strictjson"
)

var idGrammar = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._:-]*$`)

// policy reads the document of Odexa §2.
func (r *reader) policy(root *strictjson.Value) *Policy {
	f := field{root, "policy"}
	r.object(f, "protocol_version", "policy_id", "revision", "origin", "issued_at", "expires_at", "default", "resources", "rules")
	r.oneOf(f.member("protocol_version"), ProtocolVersion)
	r.oneOf(f.member("default"), NoGrant.String())
	p := &Policy{
		Origin:    r.origin(f.member("origin")),
		Revision:  r.integer(f.member("revision"), 1),
		IssuedAt:  r.timestamp(f.member("issued_at")),
		ExpiresAt: r.timestamp(f.member("expires_at")),
	}
	id := f.member("policy_id")
	if r.endpoint(id).Origin != p.Origin {
		r.fail(id, "must be on the policy's own origin, %s", p.Origin)
	}
	p.ID = id.Text
	if !p.IssuedAt.Before(p.ExpiresAt) {
		r.fail(f.member("expires_at"), "must be later than issued_at")
	}
	resourceIDs, ruleIDs := map[string]bool{}, map[string]bool{}
	p.Resources = list(r, f.member("resources"), 1, MaxResources, func(item field) Resource {
		r.object(item, "id", "selectors")
		return Resource{r.id(item.member("id"), resourceIDs), distinct(r, item.member("selectors"), MaxSelectors, r.selector)}
	})
	p.Rules = list(r, f.member("rules"), 1, MaxRules, func(item field) Rule {
		return r.rule(item, ruleIDs, resourceIDs)
	})
	return p
}

// id reads an id that is not yet taken, and takes it.
func (r *reader) id(f field, taken map[string]bool) string {
	id := r.text(f)
	if len(id) > 128 || !idGrammar.MatchString(id) {
		r.fail(f, "%.64q must be up to 128 letters, digits and ._:- and start with a letter or digit", id)
	}
	if taken[id] {
		r.fail(f, "%q is used twice", id)
	}
	taken[id] = true
	return id
}

func (r *reader) origin(f field) string {
	origin, err := ParseOrigin(r.text(f))
	r.check(f, err)
	if origin != f.Text {
		r.fail(f, "must be written in canonical form, %s (Odexa §3.3)", origin)
	}
	return origin
}

func (r *reader) timestamp(f field) time.Time {
	t, err := ParseTime(r.text(f))
	r.check(f, err)
	return t
}

// link reads an HTTPS URL without a fragment.
func (r *reader) link(f field) URL {
	u, err := ParseURL(r.text(f))
	r.check(f, err)
	if strings.Contains(f.Text, "#") {
		r.fail(f, "must have no fragment")
	}
	return u
}

// endpoint reads an HTTPS URL without a query or fragment.
func (r *reader) endpoint(f field) URL {
	u := r.link(f)
	if u.Query != "" {
		r.fail(f, "must have no query")
	}
	return u
}

func (r *reader) selector(f field) Selector {
	r.object(f, "type", "path", "query")
	path := f.member("path")
	s := Selector{
		Prefix:   r.oneOf(f.member("type"), "exact", "directory_prefix") != "exact",
		Path:     r.text(path),
		AnyQuery: r.oneOf(f.member("query"), "absent", "any") == "any",
	}
	u, err := ParseTarget("", s.Path)
	r.check(path, err)
	if u.Path != s.Path {
		r.fail(path, "must be a canonical path without query or fragment, %q (Odexa §3.9)", u.Path)
	}
	if s.Prefix && !strings.HasSuffix(s.Path, "/") {
		r.fail(path, "a directory_prefix must end in /")
	}
	return s
}

var effects = map[string]Outcome{"permit": Permit, "prohibit": Prohibit, "require_agreement": RequireAgreement}

func (r *reader) rule(f field, ruleIDs, resourceIDs map[string]bool) Rule {
	r.object(f, "id", "resource_ids", "actions", "purposes", "effect", "obligations")
	rule := Rule{
		ID: r.id(f.member("id"), ruleIDs),
		ResourceIDs: distinct(r, f.member("resource_ids"), MaxResources, func(item field) string {
			if !resourceIDs[r.text(item)] {
				r.fail(item, "no resource has the id %.64q", item.Text)
			}
			return item.Text
		}),
		Effect:      effects[r.oneOf(f.member("effect"), "permit", "prohibit", "require_agreement")],
		Obligations: list(r, f.member("obligations"), 0, maxObligations, r.obligation),
	}
	rule.Actions, _ = words(r, f.member("actions"), actionWords)
	rule.Purposes, _ = words(r, f.member("purposes"), purposeWords)
	if rule.Effect == Prohibit && len(rule.Obligations) > 0 {
		r.fail(f.member("obligations"), "must be empty in a prohibit rule")
	}
	return rule
}

// obligation reads an object of Odexa §5.
func (r *reader) obligation(f field) (o Obligation) {
	if r.is(f, strictjson.Object) && f.Get("type") == nil {
		r.fail(f, `the member "type" is missing`)
	}
	var err error
	o.Type, err = ParseDuties(r.text(f.member("type")))
	r.check(f.member("type"), err)
	switch o.Type {
	case Attribution:
		r.object(f, "type", "name", "url")
		o.Name = r.text(f.member("name"))
		if utf8.RuneCountInString(o.Name) > 256 {
			r.fail(f.member("name"), "must have at most 256 characters")
		}
		r.link(f.member("url"))
		o.URL = f.member("url").Text
	case Retention:
		r.object(f, "type", "max_seconds")
		o.Seconds = r.integer(f.member("max_seconds"), 0)
	case ReportUsage:
		r.object(f, "type", "endpoint", "deadline_seconds")
		r.endpoint(f.member("endpoint"))
		o.URL = f.member("endpoint").Text
		o.Seconds = r.integer(f.member("deadline_seconds"), 1)
	}
	return o
}
