package replay

import (
	"bytes"
	"errors"
	"strconv"
)

// entry is a logged request. Its slices are valid until the next line is read.
type entry struct {
	method, host, target, userAgent []byte
	// header holds the other request headers that bear on a verdict.
	header map[string][]string
}

var (
	// errNoRequest marks a well-formed line that records no request.
	errNoRequest   = errors.New("no request")
	errFormat      = errors.New("it is neither Caddy's JSON nor the combined log format")
	errNoUserAgent = errors.New("it has no User-Agent, as in the common log format; the combined format is needed")
	errUTF16       = errors.New("it has NUL bytes, as UTF-16 does; save the log as UTF-8")
)

// parse reads a line of either format.
func (e *entry) parse(line []byte) (err error) {
	*e = entry{}
	if line[0] == '{' {
		err = e.parseCaddy(line)
	} else if err = e.parseCombined(line); err != nil {
		// Caddy's console format has the same object as its last column.
		if columns, object, found := bytes.Cut(line, []byte("\t{")); found && !bytes.Contains(columns, accessLogger) {
			err = errNoRequest
		} else if found {
			err = e.parseCaddy(line[len(line)-len(object)-1:])
		}
	}
	if err != nil && bytes.IndexByte(line, 0) >= 0 {
		return errUTF16
	}
	return err
}

// parseCombined reads the format of Apache and nginx, with or without a virtual host in front:
//
//	[host] address ident user [time] "request" status size "referer" "user-agent" …
func (e *entry) parseCombined(line []byte) error {
	start := bytes.Index(line, []byte(`] "`))
	front, _, found := bytes.Cut(line[:max(start, 0)], []byte(" ["))
	if !found {
		return errFormat
	}
	if fields := bytes.Count(front, []byte(" ")) + 1; fields == 4 {
		// A user's name may have a space too, but then the second field is the ident.
		if host, rest, _ := bytes.Cut(front, []byte(" ")); !bytes.HasPrefix(rest, []byte("-")) {
			e.host = host
		}
	}
	request, rest, ok := nextQuoted(line[start:])
	if !ok {
		return errFormat
	}
	if bytes.IndexByte(rest, '"') < 0 {
		return errNoUserAgent
	}
	_, rest, _ = nextQuoted(rest)
	if e.userAgent, _, ok = nextQuoted(rest); !ok {
		return errFormat
	}
	e.method, request, _ = bytes.Cut(request, []byte(" "))
	version := bytes.LastIndex(request, []byte(" HTTP/"))
	if version <= 0 {
		return errNoRequest // a timeout, or TLS sent to a plain port
	}
	e.target, e.userAgent = unescapeField(request[:version]), unescapeField(e.userAgent)
	return nil
}

// nextQuoted returns the content of the next quoted field, and what follows it.
func nextQuoted(s []byte) (field, rest []byte, ok bool) {
	start := bytes.IndexByte(s, '"') + 1
	end := closingQuote(s, start)
	if start == 0 || end < 0 {
		return nil, nil, false
	}
	return s[start:end], s[end+1:], true
}

// closingQuote finds the first quote from an offset on that no backslash escapes, or returns -1.
func closingQuote(s []byte, from int) int {
	for i := from; ; i++ {
		n := bytes.IndexByte(s[i:], '"')
		if n < 0 {
			return -1
		}
		i += n
		escapes := 0
		for i-escapes > from && s[i-escapes-1] == '\\' {
			escapes++
		}
		if escapes%2 == 0 {
			return i
		}
	}
}

// unescapeField undoes \" and \xHH, which are also Go's escapes.
func unescapeField(field []byte) []byte {
	if bytes.IndexByte(field, '\\') >= 0 {
		if text, err := strconv.Unquote(`"` + string(field) + `"`); err == nil {
			return []byte(text)
		}
	}
	return field
}
