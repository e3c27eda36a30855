package gate

import (
	"net/url"
	"path"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/base/alias"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// removeDotSegments resolves the path of a request target as RFC 3986 §5.2.4
// does, and changes nothing else.
func removeDotSegments(target string) string {
	end := len(target)
	if i := strings.IndexByte(target, '?'); i >= 0 {
		end = i
	}
	if !strings.Contains(target[:end], "/.") && !strings.Contains(target[:end], "/%2") {
		return target
	}
	segments := strings.Split(target[1:end], "/")
	var kept []string
	for i, segment := range segments {
		switch alias.DecodeDots(segment) {
		case "..":
			kept = kept[:max(len(kept)-1, 0)]
		case ".":
		default:
			kept = append(kept, segment)
			continue
		}
		if i == len(segments)-1 {
			kept = append(kept, "")
		}
	}
	return "/" + strings.Join(kept, "/") + target[end:]
}

// looseReading returns the target that a lenient server would serve for this
// one, if that is elsewhere in the tree: such a server decodes slashes, takes
// backslashes for them, merges them, and ignores the parameters of a dot segment.
func looseReading(target string) (string, bool) {
	raw, _, _ := strings.Cut(target, "?")
	decoded, err := url.PathUnescape(raw)
	if err != nil || !strings.ContainsAny(decoded, `\;`) && !strings.Contains(decoded, "/.") && !strings.Contains(decoded, "//") {
		return "", false
	}
	segments := strings.Split(strings.ReplaceAll(decoded, `\`, "/"), "/")
	for i, segment := range segments {
		if name, _, _ := strings.Cut(segment, ";"); name == "" || name == "." || name == ".." {
			segments[i] = name
		}
	}
	loose := path.Clean(strings.Join(segments, "/") + "/")
	if last := segments[len(segments)-1]; loose != "/" && (last == "" || last == "." || last == "..") {
		loose += "/"
	}
	return odexa.EscapePath(loose) + target[len(raw):], loose != decoded
}
