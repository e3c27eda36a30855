package caddyhost

import (
	"maps"
	"net/http"
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"

	"github.com/odexa-gateway/caddy-odexa/internal/content/filter"
	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
)

// Inspection returns an `oar` handler's inspection of a request, and calls begin if
// it has none yet. An error route gets the inspection that was already begun, so
// that tool.pre_invoke occurs once. Call it inside Serve.
func (m *Mount) Inspection(r *http.Request, monitor bool, begin func() *inspect.Inspection) *inspect.Inspection {
	state := stateOf(r)
	if i := slices.Index(state.inspectors, m); i >= 0 {
		return state.rules.Inspections[i]
	}
	in := begin()
	state.inspectors = append(state.inspectors, m)
	state.rules.Add(in, monitor)
	if len(state.inspectors) == 1 {
		replacer(r).Map(state.rules.Placeholder)
		m.server.AddLogField(r, zap.Object("oar", &state.rules))
	}
	return in
}

// Upstream presents the routes behind an `oar` handler to its filter.
func Upstream(next caddyhttp.Handler) filter.Upstream {
	return filter.Upstream{Serve: next.ServeHTTP, Checkpoint: checkpointRoutes, Tunnels: opensTunnel}
}

// routeGroupsKey is where Caddy records the `handle` blocks that a request has taken.
const routeGroupsKey = caddy.CtxKey("route_group")

// checkpointRoutes saves what the routes have recorded about a request. After
// rewind, the routes behind the caller can run again as if for the first time.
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

// opensTunnel tells a tunnel from a page, for a CONNECT that got a 2xx. A reverse
// proxy writes the same status for both, but records what its upstream said. Other
// handlers describe a page in its headers.
func opensTunnel(r *http.Request, response http.Header) bool {
	if status, proxied := replacer(r).Get("http.reverse_proxy.status_code"); proxied {
		return status == http.StatusSwitchingProtocols
	}
	_, hasType := response["Content-Type"]
	return !hasType && response["Content-Length"] == nil
}
