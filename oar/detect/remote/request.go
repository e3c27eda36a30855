package remote

import (
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// contractVersion is sent with each request.
const contractVersion = 1

// request is the JSON document that is posted to the service.
type request struct {
	Version  int              `json:"version"`
	Profiles []detect.Profile `json:"profiles"`
	Text     string           `json:"text"`
	// Seams holds offsets in code points.
	Seams []int32 `json:"seams"`
}

// encodeRequest returns the body of the request for a content, with some spans
// masked. The spans are in order and do not overlap.
func encodeRequest(content *detect.Content, profiles []detect.Profile, masked []detect.Span) ([]byte, error) {
	r := request{Version: contractVersion, Profiles: profiles, Text: mask(content.Text, masked)}
	if len(content.Seams) > 0 {
		for at := (position{text: content.Text}); at.offset < len(content.Text); at.advanceTo(at.point + 1) {
			if content.SeamAt(at.offset) {
				r.Seams = append(r.Seams, at.point)
			}
		}
	}
	// Each invalid byte becomes one U+FFFD, so the service counts code points as we do.
	return json.Marshal(r, jsontext.AllowInvalidUTF8(true))
}

// mask returns a text with a star for each code point in some spans, so that an
// offset in code points means the same in both texts.
func mask(text []byte, spans []detect.Span) string {
	var masked strings.Builder
	masked.Grow(len(text))
	end := int32(0)
	for _, span := range spans {
		masked.Write(text[end:span.Start])
		masked.WriteString(strings.Repeat("*", utf8.RuneCount(text[span.Start:span.End])))
		end = span.End
	}
	masked.Write(text[end:])
	return masked.String()
}

// position is a place in a text, both as a byte offset and as a count of code points.
type position struct {
	text   []byte
	offset int
	point  int32
}

// advanceTo moves forward to a code point, and reports whether the text reaches it.
func (p *position) advanceTo(point int32) bool {
	for ; p.point < point && p.offset < len(p.text); p.point++ {
		_, size := utf8.DecodeRune(p.text[p.offset:])
		p.offset += size
	}
	return p.point == point
}
