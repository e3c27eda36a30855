package observe

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/pii"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/secrets"
)

// These limit how many characters are shown of text that a client or an origin wrote.
const (
	maxShownName    = 80
	maxShownPath    = 120
	maxShownMessage = 400
)

// maxKeptPath is in bytes. It is well above maxShownPath, so that a credential
// which starts in the part shown is still whole enough to be recognised.
const maxKeptPath = 512

const masked = "[…]"

// pathOf returns the path of a raw target. It drops the query and the fragment,
// and all of an absolute target, because those can hold credentials.
func pathOf(target string) string {
	if !strings.HasPrefix(target, "/") {
		return "*"
	}
	path, _, _ := strings.Cut(target[:min(len(target), maxKeptPath)], "?")
	path, _, _ = strings.Cut(path, "#")
	return path
}

var (
	// parameterValue finds path parameters such as ;jsessionid=….
	parameterValue = regexp.MustCompile(`(;[^/;=]*=)[^/;]+`)
	// opaque finds UUIDs and long words. One with a digit may be the key of a secret link.
	opaque = regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}|[[:alnum:]]{20,}`)
	// urlSecrets finds the user information and the query of a URL in a message.
	urlSecrets = regexp.MustCompile(`(https?://)(?:[^/\s"]*@)?([^?\s"]*)(?:\?[^\s"]*[^\s":])?`)
)

// showPath masks a path for display. It keeps the percent-escapes, which may be why
// the path was refused, unless they hide something that must be masked.
func showPath(path string) string {
	if decoded, err := url.PathUnescape(path); err == nil && decoded != path {
		if safe := maskPath(decoded); safe != decoded {
			return cut(safe, maxShownPath)
		}
	}
	return cut(maskPath(path), maxShownPath)
}

func maskPath(path string) string {
	return opaque.ReplaceAllStringFunc(parameterValue.ReplaceAllString(mask(path), "$1"+masked), func(run string) string {
		if strings.ContainsFunc(run, unicode.IsDigit) {
			return masked
		}
		return run
	})
}

func showText(text string, limit int) string { return cut(mask(text), limit) }

func showError(err error) string {
	if err == nil {
		return ""
	}
	return showText(showURLs(err.Error()), maxShownMessage)
}

func showURLs(text string) string { return urlSecrets.ReplaceAllString(text, "$1$2") }

var detectors = sync.OnceValue(func() []detect.Detector {
	// New fails only for a bad option.
	credentials, _ := secrets.New(secrets.Options{})
	personal, _ := pii.New(pii.Options{})
	return []detect.Detector{credentials, personal}
})

// mask hides what the built-in packs would redact.
func mask(text string) string {
	for _, detector := range detectors() {
		found, _ := detector.Detect(context.Background(), &detect.Content{Text: []byte(text)}) // These two never fail.
		for _, span := range slices.Backward(found.Spans) {
			text = text[:span.Start] + masked + text[span.End:]
		}
	}
	return text
}

// cut shortens a text to a limit, and replaces the characters that could reorder or hide the text around it.
func cut(text string, limit int) string {
	runes := []rune(text)
	if len(runes) > limit {
		runes = append(runes[:limit-1], '…')
	}
	for i, r := range runes {
		if unicode.IsSpace(r) {
			runes[i] = ' '
		} else if !unicode.IsPrint(r) {
			runes[i] = unicode.ReplacementChar
		}
	}
	return string(runes)
}
