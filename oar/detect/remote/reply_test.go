package remote

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// The spans of an accepted reply are in order, and each holds whole characters of the text.
func FuzzReply(f *testing.F) {
	f.Add(`{"spans":[{"start":3,"end":6,"type":"b"},{"start":0,"end":4,"type":"a"}],"jailbreak_score":1,"moderation":{"c":0.5}}`, "😀 Zoë Li")
	f.Fuzz(func(t *testing.T, reply, text string) {
		text = strings.ToValidUTF8(text, "")
		found, err := decodeReply([]byte(reply), []byte(text), []detect.Profile{detect.PII, detect.Jailbreak, detect.Moderation})
		if err != nil {
			return
		}
		if found.Jailbreak < 0 || found.Jailbreak > 1 {
			t.Fatalf("%s: a score of %v", reply, found.Jailbreak)
		}
		var last int32
		for _, span := range found.Spans {
			if span.Start < last || !utf8.ValidString(text[span.Start:span.End]) {
				t.Fatalf("%s in %q: got %v", reply, text, found.Spans)
			}
			last = span.Start
		}
	})
}
