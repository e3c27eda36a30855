package module

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap/zapcore"

	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
)

// inspectionsVar is the Caddy variable that holds a request's inspections.
const inspectionsVar = "odexa.inspections"

// routeGroupsKey is where Caddy records the `handle` blocks that a request has taken.
const routeGroupsKey = caddy.CtxKey("route_group")

// inspections lists a request's passage through each `oar` handler, and presents
// them to logs and placeholders as one.
type inspections struct {
	handlers []*OAR
	list     []*inspect.Inspection
}

// inspection returns the handler's inspection of a request. An error route gets
// the one already begun, so that tool.pre_invoke occurs once.
func (o *OAR) inspection(r *http.Request, ex *exchange.Exchange) *inspect.Inspection {
	ctx := r.Context()
	all, _ := caddyhttp.GetVar(ctx, inspectionsVar).(*inspections)
	if all == nil {
		all = new(inspections)
		caddyhttp.SetVar(ctx, inspectionsVar, all)
		ctx.Value(caddy.ReplacerCtxKey).(*caddy.Replacer).Map(all.placeholder)
		o.server.addLogField(r, "oar", all)
	}
	if i := slices.Index(all.handlers, o); i >= 0 {
		return all.list[i]
	}
	in := o.rules.Get().Begin(&o.site, ex, r)
	all.handlers, all.list = append(all.handlers, o), append(all.list, in)
	return in
}

func (all *inspections) summary() *inspect.Summary {
	summary := &all.list[0].Summary
	for _, in := range all.list[1:] {
		summary = summary.Merge(&in.Summary)
	}
	return summary
}

// MarshalLogObject writes the access log's "oar" object.
func (all *inspections) MarshalLogObject(enc zapcore.ObjectEncoder) error {
	enc.AddString("mode", all.mode())
	return all.summary().MarshalLogObject(enc)
}

// mode is "monitor" if every handler is in monitor mode, and otherwise "enforce".
func (all *inspections) mode() string {
	if slices.ContainsFunc(all.handlers, func(o *OAR) bool { return !o.monitor }) {
		return "enforce"
	}
	return "monitor"
}

func (all *inspections) placeholder(key string) (any, bool) {
	name, ours := strings.CutPrefix(key, "http.oar.")
	if !ours {
		return nil, false
	}
	summary := all.summary()
	if kind, found := strings.CutPrefix(name, "findings."); found {
		return summary.Findings[kind], true
	}
	switch name {
	case "mode":
		return all.mode(), true
	case "decision":
		return string(summary.Decision), true
	case "trace":
		return strings.Join(summary.Outcomes(), " "), true
	case "findings":
		total := 0
		for _, n := range summary.Findings {
			total += n
		}
		return total, true
	case "rule", "code":
		if summary.Rule == nil {
			return "", true
		} else if name == "code" {
			return summary.Rule.ID, true
		}
		return summary.Rule.Name, true
	}
	return nil, false
}

// checkpointRoutes lets the routes behind a handler run again for one request.
func checkpointRoutes(r *http.Request) (rewind func()) {
	groups, _ := r.Context().Value(routeGroupsKey).(map[string]struct{})
	vars, _ := r.Context().Value(caddyhttp.VarsCtxKey).(map[string]any)
	savedGroups, savedVars := maps.Clone(groups), maps.Clone(vars)
	return func() {
		clear(groups)
		clear(vars)
		maps.Copy(groups, savedGroups)
		maps.Copy(vars, savedVars)
	}
}

// tunnels tells a tunnel from a page, for a CONNECT that got a 2xx. A reverse
// proxy writes the same status for both, but records what its upstream said.
// Other handlers describe a page in its headers.
func tunnels(r *http.Request, response http.Header) bool {
	if status, proxied := r.Context().Value(caddy.ReplacerCtxKey).(*caddy.Replacer).Get("http.reverse_proxy.status_code"); proxied {
		return status == http.StatusSwitchingProtocols
	}
	_, typed := response["Content-Type"]
	return !typed && response["Content-Length"] == nil
}

// siteName names the handler's site in a way that holds across reloads and
// machines: by its first host, never by a port or by a client's Host header.
// Servers that have the same host are told apart by their order.
func (o *OAR) siteName() string {
	host, earlier := o.place.firstHost(), 0
	for _, s := range o.app.servers {
		if s.Name() < o.server.Name() && slices.ContainsFunc(s.mounts, func(m *mount) bool { return m.place.firstHost() == host }) {
			earlier++
		}
	}
	return fmt.Sprintf("%s#%d", host, earlier)
}

// firstHost returns the first host of the outermost matcher that names any.
func (p *place) firstHost() string {
	for _, sets := range p.matchers {
		for _, matcher := range slices.Concat(sets...) {
			if hosts, ok := matcher.(*caddyhttp.MatchHost); ok && len(*hosts) > 0 {
				return slices.Min(*hosts)
			}
		}
	}
	return ""
}
