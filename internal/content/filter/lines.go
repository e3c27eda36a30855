package filter

import (
	"errors"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/content/view"
)

var errWideLines = errors.New("a stream of JSON Lines is not in UTF-8")

// lineSubtypes name the media types in which each line is a record.
var lineSubtypes = []string{"ndjson", "jsonl", "jsonlines", "ldjson", "json-seq", "stream+json"}

// holdsLines reports whether the body's lines can be inspected one by one.
func (c *collector) holdsLines() bool {
	_, subtype, _ := strings.Cut(essence(c.contentType), "/")
	return slices.Contains(lineSubtypes, strings.TrimPrefix(subtype, "x-")) &&
		c.sidecar == "" && (c.typ.Charset == "" || c.typ.Charset == "utf-8")
}

// beginLines turns a body that is still arriving into a stream whose events are its lines.
func (w *writer) beginLines() {
	c := w.body
	if err := c.startDecoder(); err != nil {
		w.stopHolding(err)
		return
	}
	defer c.free()
	w.lease.Transfer(nil)
	w.events, c.decoder = &relay{typ: c.typ, splitter: &view.LineSplitter{Limit: w.MaxBody}, decoder: c.decoder}, nil
	if w.beginRelay(); w.state == relaying {
		_, err := c.text.WriteTo(writerFunc(w.split))
		_ = w.relayed(err) // the upstream's next write fails
	}
}
