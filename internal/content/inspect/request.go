package inspect

import (
	"errors"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/oar"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

var errAmbiguousPath = errors.New("origins disagree on which resource the path names")

var pathParameters = regexp.MustCompile(`;[^/]*`)

// cleanPath resolves a decoded path as the most lenient origin would: dot
// segments, doubled slashes, backslashes and ;parameters. It fails for a path
// that a strict origin would resolve to some other place.
func cleanPath(decoded string) (string, error) {
	if !strings.ContainsAny(decoded, `;\`) {
		return resolveDots(decoded), nil
	}
	lenient := func(p string) string {
		return resolveDots(pathParameters.ReplaceAllString(strings.ReplaceAll(p, `\`, "/"), ""))
	}
	cleaned := lenient(decoded)
	if lenient(resolveDots(decoded)) != cleaned {
		return "", errAmbiguousPath
	}
	return cleaned, nil
}

// resolveDots is path.Clean, but keeps the slash at the end of a directory.
func resolveDots(p string) string {
	cleaned := path.Clean("/" + p)
	last := p[strings.LastIndexByte(p, '/')+1:]
	if cleaned != "/" && (last == "" || last == "." || last == "..") {
		return cleaned + "/"
	}
	return cleaned
}

func (in *Inspection) hostName() string {
	authority := url.URL{Host: strings.TrimPrefix(in.ex.Origin, "https://")}
	return strings.ToLower(strings.TrimSuffix(authority.Hostname(), "."))
}

// url returns the URL asked for, in its canonical spelling if it has one. Any
// other is escaped in the same way, so that one prefix matches both.
func (in *Inspection) url() string {
	origin := in.ex.Origin
	if !in.ex.Secure {
		origin = "http" + strings.TrimPrefix(origin, "https")
	}
	if canonical, err := odexa.ParseTarget(in.ex.Origin, in.ex.Target); err == nil {
		return origin + canonical.Path + canonical.Query
	}
	target := odexa.EscapePath(resolveDots(in.ex.URL.Path))
	if in.ex.URL.RawQuery != "" {
		target += "?" + in.ex.URL.RawQuery
	}
	return strings.ToValidUTF8(origin+target, "\uFFFD")
}

func (in *Inspection) arguments() map[string]any {
	if in.toolArguments == nil {
		in.toolArguments = map[string]any{"url": in.url(), "method": in.ex.Method}
	}
	return in.toolArguments
}

// segments describes a response as one piece of retrieved, untrusted content.
func (in *Inspection) segments() []oar.Segment {
	if in.head.Status == 0 && !in.predicting {
		return nil
	}
	return []oar.Segment{{Role: "tool", Origin: "retrieval", Authority: "none", TrustTier: "untrusted", Source: in.url()}}
}

func (in *Inspection) requestHeader(name string) []string {
	if name == "Host" {
		return []string{in.request.Host}
	}
	if original, changed := in.Withheld[name]; changed {
		return original
	}
	return in.request.Header[name]
}

// session returns the name under which counters are kept. It is made of the site
// and the client's verified identity or, failing that, its address.
func (in *Inspection) session() string {
	if principal := in.ex.Client.Principal(); principal != "" {
		return in.site.Name + " id " + principal
	}
	return in.site.Name + " ip " + in.ex.Network().Addr().String()
}
