package caddyhost

import (
	"reflect"

	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"go.uber.org/zap"
)

// These are all the unexported fields of Caddy's that the gateway uses. Each
// pointer is nil if this version of Caddy has no such field of that type.

func accessLogger(s *caddyhttp.Server) **zap.Logger {
	return privateField[*zap.Logger](s, "accessLogger")
}

func errorLogger(s *caddyhttp.Server) **zap.Logger {
	return privateField[*zap.Logger](s, "errorLogger")
}

// trustsNoProxy reads a private field because Caddy clears the exported JSON of
// trusted_proxies before it provisions any handler. Without the field it is false.
func trustsNoProxy(s *caddyhttp.Server) bool {
	source := privateField[caddyhttp.IPRangeSource](s, "trustedProxies")
	return source != nil && *source == nil
}

// primaryChain is the handler that the server gives each request to.
func primaryChain(s *caddyhttp.Server) *caddyhttp.Handler {
	return privateField[caddyhttp.Handler](s, "primaryHandlerChain")
}

// routeMiddleware has one element for each of a route's Handlers. Caddy reads it
// for every request, and the copies that it makes of a route share the elements.
func routeMiddleware(r *caddyhttp.Route) *[]caddyhttp.Middleware {
	return privateField[[]caddyhttp.Middleware](r, "middleware")
}

func privateField[T any](structPointer any, name string) *T {
	field := reflect.ValueOf(structPointer).Elem().FieldByName(name)
	if !field.IsValid() || field.Type() != reflect.TypeFor[T]() {
		return nil
	}
	return (*T)(field.Addr().UnsafePointer())
}
