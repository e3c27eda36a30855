package replay

import (
	"bytes"
	"errors"
	"net/http"
	"strconv"
	"strings"
)

// entry is a logged request.
type entry struct {
	method, target string
	// host is empty if the log's format has none.
	host string
	// header holds the request headers that bear on a verdict.
	header http.Header
}

var (
	// errNoRequest marks a well-formed line that records no request.
	errNoRequest   = errors.New("no request")
	errFormat      = errors.New("it is neither Caddy's JSON nor the combined log format")
	errNoUserAgent = errors.New("it has no User-Agent, as in the common log format; the combined format is needed")
	errUTF16       = errors.New("it has NUL bytes, as UTF-16 does; save the log as UTF-8")
)

// parseEntry reads a line, which must not be empty, in any of the formats.
func parseEntry(line []byte) (entry, error) {
	if line[0] == '{' {
		return parseCaddy(line)
	}
	e, err := parseCombined(string(line))
	if err == nil {
		return e, nil
	}
	// Caddy's console format has the JSON object as its last column.
	columns, _, isConsole := bytes.Cut(line, []byte("\t{"))
	switch {
	case !isConsole:
		return entry{}, err
	case !bytes.Contains(columns, []byte(accessLogger)):
		return entry{}, errNoRequest
	}
	return parseCaddy(line[len(columns):])
}

// parseCombined reads the format of Apache and nginx, with or without a virtual host in front:
//
//	[host] address ident user [time] "request" status size "referer" "user-agent" …
func parseCombined(line string) (entry, error) {
	endOfTime := strings.Index(line, `] "`)
	front, _, found := strings.Cut(line[:max(endOfTime, 0)], " [")
	if !found {
		return entry{}, errFormat
	}
	request, rest, found := nextQuoted(line[endOfTime:])
	if !found {
		return entry{}, errFormat
	}
	if !strings.Contains(rest, `"`) {
		return entry{}, errNoUserAgent
	}
	_, rest, _ = nextQuoted(rest) // the referer
	userAgent, _, found := nextQuoted(rest)
	if !found {
		return entry{}, errFormat
	}
	method, request, _ := strings.Cut(request, " ")
	version := strings.LastIndex(request, " HTTP/")
	if version <= 0 {
		return entry{}, errNoRequest // The client timed out, or sent TLS to a plain port.
	}
	header := http.Header{"User-Agent": {unescapeField(userAgent)}}
	return entry{method: method, host: virtualHost(front), target: unescapeField(request[:version]), header: header}, nil
}

// virtualHost returns the host among the fields before a line's time, if there is one.
func virtualHost(front string) string {
	first, rest, _ := strings.Cut(front, " ")
	// A space in the user's name makes four fields too, but then the second is the ident, "-".
	if strings.Count(front, " ") == 3 && !strings.HasPrefix(rest, "-") {
		return first
	}
	return ""
}

// nextQuoted returns the content of the next quoted field, and what follows it.
func nextQuoted(s string) (field, rest string, found bool) {
	_, s, _ = strings.Cut(s, `"`)
	for i := 0; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case '"':
			return s[:i], s[i+1:], true
		}
	}
	return "", "", false
}

// unescapeField undoes \" and \xHH, which are also Go's escapes.
func unescapeField(field string) string {
	if !strings.Contains(field, `\`) {
		return field
	}
	text, err := strconv.Unquote(`"` + field + `"`)
	if err != nil {
		return field
	}
	return text
}
