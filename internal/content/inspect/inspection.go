package inspect

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/oar"
	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// Site is where rules run.
type Site struct {
	// Name keeps the site's counters apart from those of other sites.
	Name string
	// Logger takes warnings, published events and failures.
	Logger *zap.Logger
}

// Inspection is one request's passage through a rule set.
type Inspection struct {
	// Summary grows with each occurrence.
	Summary Summary
	// Withheld holds the client's own values of the request headers that were
	// changed for the upstream, so that rules still see what the client sent.
	Withheld http.Header

	rules   *Rules
	site    *Site
	ex      *exchange.Exchange
	request *http.Request

	head          Head
	document      *document // nil where there is no content
	toolArguments map[string]any
	// foreseeing is set while selectors are tried on a response yet to come.
	foreseeing, admitted bool

	// result is borrowed while rules run.
	result   *oar.Result
	selected []*oar.Rule
	// varies lists the request headers that enforced rules read.
	varies  []string
	remarks remarks
}

// Head is a response without its body.
type Head struct {
	Status int
	Header http.Header
	// MediaType is in lower case and has no parameters. It is empty if unknown.
	MediaType string
}

// Content is a response's decoded body, or one event of it. The zero value is
// no content, as a binary body has.
type Content struct {
	Type view.Type
	Data []byte
	// Owner holds Data, if a buffer does. It is freed once Data is replaced.
	Owner *body.Buffer
	// Err says why a body that has content cannot be inspected.
	Err error
}

// Needs says what the rules that a response may select ask of the gateway.
type Needs struct {
	// Rules is set when there is any; Enforced when one can change or withhold the response.
	Rules, Enforced bool
	// Content is set when one reads the body, and SideEffects when one has on_fire.
	Content, SideEffects bool
	// Body and Head are set when an enforced rule reads that part of the response.
	Body, Head bool
}

// Begin starts the inspection of a request.
func (r *Rules) Begin(site *Site, ex *exchange.Exchange, request *http.Request) *Inspection {
	return &Inspection{Summary: Summary{Decision: oar.EffectNone}, rules: r, site: site, ex: ex, request: request}
}

// Admit runs tool.pre_invoke, unless it has been run. It returns nil if the
// request may go on.
func (in *Inspection) Admit() *Refusal {
	if in.admitted {
		return nil
	}
	in.admitted, in.head = true, Head{}
	in.result = results.Get().(*oar.Result)
	defer in.returnResult()
	return in.evaluate(oar.ToolPreInvoke)
}

var results = sync.Pool{New: func() any { return new(oar.Result) }}

// returnResult also lets go of the spans, which a slow client must not keep alive.
func (in *Inspection) returnResult() {
	clear(in.result.Transforms)
	results.Put(in.result)
	in.result = nil
}

// Needs tries the selectors on a response of the given media type, or of any
// type if it is empty. It runs no rule.
func (in *Inspection) Needs(mediaType string) Needs {
	in.head, in.foreseeing, in.selected = Head{MediaType: mediaType}, true, in.selected[:0]
	for _, anchor := range in.rules.host.responseAnchors {
		in.selected = in.rules.engine.Selected(in.selected, anchor, in)
	}
	in.foreseeing = false
	needs := Needs{Rules: len(in.selected) > 0}
	for _, rule := range in.selected {
		t, enforced := &in.rules.traits[rule.Index()], rule.Enforcement == oar.Enforce
		needs.Enforced = needs.Enforced || enforced
		needs.Content = needs.Content || t.readsContent
		needs.Body = needs.Body || enforced && t.readsContent
		needs.Head = needs.Head || enforced && t.readsHead
		needs.SideEffects = needs.SideEffects || len(rule.OnFire) > 0
	}
	return needs
}

// dependOn notes what a selected rule may have read about the client.
func (in *Inspection) dependOn(rule *oar.Rule) {
	if rule.Enforcement != oar.Enforce {
		return
	}
	t := &in.rules.traits[rule.Index()]
	if t.readsClient || t.readsProof && in.ex.Client.Name != "" {
		in.ex.Personal = true
	}
	for _, name := range t.headers {
		if !slices.Contains(in.varies, name) {
			in.varies = append(in.varies, name)
		}
	}
}

// Respond runs a response, or one event of it, through its anchors. Memory is
// drawn on lease; the caller gives it back with Free.
func (in *Inspection) Respond(lease *body.Lease, head Head, content Content) Delivery {
	d := Delivery{document: &document{Content: content, lease: lease}}
	if d.Refusal = in.Admit(); d.Refusal != nil {
		return d
	}
	start := time.Now()
	in.head, in.result = head, results.Get().(*oar.Result)
	defer in.returnResult()
	for _, anchor := range in.rules.host.responseAnchors {
		if len(in.rules.Set.At(anchor)) > 0 && d.Refusal == nil {
			d.Refusal = in.occur(anchor, &d)
		}
	}
	d.document.closeView()
	in.document = nil
	in.Summary.Elapsed += time.Since(start)
	return d
}

// occur runs one of a response's anchors over what the ones before it left.
func (in *Inspection) occur(anchor string, d *Delivery) *Refusal {
	if err := d.settle(); err != nil {
		return in.Undeliverable(err)
	}
	in.document = d.document
	if refusal := in.evaluate(anchor); refusal != nil || in.result.Effect != oar.EffectTransform {
		return refusal
	}
	return in.transform(d)
}

// evaluate runs one occurrence and records it.
func (in *Inspection) evaluate(anchor string) *Refusal {
	result := in.result
	_ = in.rules.engine.Evaluate(in.request.Context(), anchor, in, result) // the host declares the anchor
	in.Summary.add(anchor, result)
	in.log(anchor, result)
	for _, entry := range result.Trace {
		in.dependOn(entry.Rule)
	}
	switch {
	case result.Failed != nil:
		return in.fail(result.Rule, result.Copy, result.Cause)
	case result.Effect == oar.EffectBlock:
		return &Refusal{Status: http.StatusForbidden, Rule: result.Rule, Copy: result.Copy}
	case result.Effect == oar.EffectNudge:
		in.remarks.advise(result.Advisories)
	}
	return nil
}

// fail records that a response is withheld because a rule could not be carried out.
func (in *Inspection) fail(rule *oar.Rule, rendered oar.Copy, cause error) *Refusal {
	in.Summary.Decision, in.Summary.Rule, in.Summary.Err = oar.EffectBlock, rule, cause
	in.site.Logger.Error("withheld a response, because a rule could not be carried out",
		in.fields(zap.String("rule", rule.Name), zap.Error(cause))...)
	return &Refusal{Status: http.StatusBadGateway, Rule: rule, Copy: rendered}
}

// find returns a detector's findings in the current content. They are never nil.
func (in *Inspection) find(d *detector) (*detect.Findings, error) {
	found, first, err := in.document.find(in.request.Context(), d)
	if first {
		in.Summary.count(found.counts)
	}
	return &found.Findings, err
}

// Undeliverable withholds a transformed response that cannot be sent.
func (in *Inspection) Undeliverable(cause error) *Refusal {
	return in.fail(in.Summary.Rule, nil, cause)
}
