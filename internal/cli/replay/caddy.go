package replay

import (
	"bytes"
	"errors"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
)

// accessLogger starts the name of each of Caddy's access logs.
const accessLogger = "http.log.access"

var (
	errJSON      = errors.New("it is cut short, or is not one JSON object")
	errNoHeaders = errors.New("its request has no method, uri or headers; the log must not filter them out")
)

// judgedHeaders are the request headers that a verdict can depend on.
var judgedHeaders = []string{"User-Agent", identity.UseHeader, "Signature-Agent", "Signature-Input", "Upgrade", ":protocol"}

// lenient accepts what a log's writer may have let through from a client.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// caddyEntry is the part of an entry in Caddy's JSON log that a verdict depends on.
type caddyEntry struct {
	entry
	logger     string
	hasRequest bool
}

// parseCaddy reads a line of Caddy's JSON log.
func parseCaddy(line []byte) (entry, error) {
	var e caddyEntry
	err := json.Unmarshal(line, &e, lenient)
	// An error's entry repeats a request that the access log has too.
	isOtherLog := e.logger != "" && !strings.HasPrefix(e.logger, accessLogger)
	switch {
	case err != nil:
		return entry{}, errJSON
	case isOtherLog || !e.hasRequest:
		return entry{}, errNoRequest
	case e.method == "" || e.target == "" || e.header == nil:
		return entry{}, errNoHeaders
	}
	return e.entry, nil
}

// UnmarshalJSONFrom picks out the few members that matter. Struct tags would do
// the same, but a log then takes about a third longer to read.
func (e *caddyEntry) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	return eachMember(d, func(name []byte) error {
		switch string(name) {
		case "logger":
			return json.UnmarshalDecode(d, &e.logger)
		case "request":
			e.hasRequest = true
			return e.readRequest(d)
		}
		return skipValue(d)
	})
}

func (e *entry) readRequest(d *jsontext.Decoder) error {
	return eachMember(d, func(name []byte) error {
		switch string(name) {
		case "method":
			return json.UnmarshalDecode(d, &e.method)
		case "host":
			return json.UnmarshalDecode(d, &e.host)
		case "uri":
			return json.UnmarshalDecode(d, &e.target)
		case "headers":
			return e.readHeaders(d)
		}
		return skipValue(d)
	})
}

func (e *entry) readHeaders(d *jsontext.Decoder) error {
	e.header = http.Header{}
	return eachMember(d, func(name []byte) error {
		for _, judged := range judgedHeaders {
			if len(name) == len(judged) && bytes.EqualFold(name, []byte(judged)) {
				var lines []string
				err := json.UnmarshalDecode(d, &lines)
				e.header[judged] = append(e.header[judged], lines...)
				return err
			}
		}
		return skipValue(d)
	})
}

// eachMember steps through an object, and calls read to consume each member's value.
func eachMember(d *jsontext.Decoder, read func(name []byte) error) error {
	if start, err := d.ReadToken(); err != nil || start.Kind() != '{' {
		return errJSON
	}
	for d.PeekKind() != '}' {
		quoted, err := d.ReadValue()
		if err != nil {
			return err
		}
		if err := read(quoted[1 : len(quoted)-1]); err != nil {
			return err
		}
	}
	_, err := d.ReadToken()
	return err
}

func skipValue(d *jsontext.Decoder) error {
	_, err := d.ReadValue()
	return err
}
