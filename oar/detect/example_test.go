package detect_test

import (
	"context"
	"fmt"
	"regexp"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// badges finds staff numbers, which are personal data.
type badges struct{ shape *regexp.Regexp }

func (badges) Profiles() []detect.Profile { return []detect.Profile{detect.PII} }

// Repeatable lets a host cache the findings, which depend on the content alone.
func (badges) Repeatable() bool { return true }

func (b badges) Detect(_ context.Context, content *detect.Content) (detect.Findings, error) {
	var found detect.Collector // it sorts the spans, and fails past detect.MaxSpans
	for at := 0; !found.Full(); {
		match := b.shape.FindIndex(content.Text[at:])
		if match == nil {
			break
		}
		found.Add(detect.Span{Range: detect.Range{Start: int32(at + match[0]), End: int32(at + match[1])}, Type: "badge"})
		at += match[1]
	}
	return found.Findings()
}

// A detector reports where things are. Charsets and escapes have been undone
// before it runs, and a rule decides what becomes of its findings.
func ExampleDetector() {
	var detector detect.Detector = badges{regexp.MustCompile(`STAFF-\d{5}`)}

	content := &detect.Content{Text: []byte("STAFF-00417 has handed over to STAFF-20931.")}
	findings, err := detector.Detect(context.Background(), content)
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, span := range findings.Spans {
		fmt.Println(span.Type, span.Start, span.End)
	}
	// Output:
	// badge 0 11
	// badge 31 42
}
