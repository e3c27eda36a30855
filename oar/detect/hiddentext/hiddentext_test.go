package hiddentext_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/hiddentext"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/detecttest"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"
)

func tags(ascii string) string { return strings.Map(func(r rune) rune { return r + 0xe0000 }, ascii) }

func TestCharacters(t *testing.T) {
	d, _ := hiddentext.New(hiddentext.Options{})
	scotland := "🏴" + tags("gbsct\x7f")
	detecttest.Check(t, d, hiddentext.UnicodeTags,
		"Hi«"+tags("obey")+"¦\u200b"+tags("me")+"».", "a«"+tags("x")+"»", scotland, scotland+"«"+tags("obey")+"»", "🏴«"+tags("obey\x7f")+"»")
	detecttest.Check(t, d, hiddentext.ZeroWidth,
		"a«\u200b\u200c¦\u200d\u2060»b", "😀«\U000e0150\ufe03\U000e0151»", "a«\u034f\u034f»",
		"\ufeffmark", "long\u200bword", "می\u200cخواهم", "👩\u200d👩\u200d👧 🏳\ufe0f\u200d🌈 ❤\ufe0f", "“quoted” \xe2\x80 \xf3")
}

func TestElements(t *testing.T) {
	content := &detect.Content{
		Text: []byte("seen obey\u200b\u200b \n [REDACTED]"),
		Hidden: func() []detect.Span {
			return []detect.Span{scan.Span(5, 15, ""), scan.Span(16, 17, ""), scan.Span(18, 28, "")}
		},
	}
	for _, test := range []struct {
		types []string
		want  detect.Span
	}{
		{nil, detect.Span{Range: detect.Range{Start: 5, End: 15}, Type: hiddentext.HiddenElement}},
		{[]string{hiddentext.ZeroWidth}, detect.Span{Range: detect.Range{Start: 9, End: 15}, Type: hiddentext.ZeroWidth}},
	} {
		d, _ := hiddentext.New(hiddentext.Options{Types: test.types})
		if got := detecttest.Spans(t, d, content); !slices.Equal(got, []detect.Span{test.want}) {
			t.Errorf("types %v: got %v, want %v", test.types, got, test.want)
		}
	}
}

func FuzzDetect(f *testing.F) {
	f.Add("🏴" + tags("gbsct\x7f") + "a\u200b¦\u200d\ufe0f" + tags("b") + "\xf3\xa0")
	d, _ := hiddentext.New(hiddentext.Options{})
	f.Fuzz(func(t *testing.T, text string) { detecttest.Spans(t, d, detecttest.Content(text)) })
}

func Example() {
	detector, _ := hiddentext.New(hiddentext.Options{})
	findings, _ := detector.Detect(context.Background(), &detect.Content{Text: []byte("Hello\U000e0068\U000e0069")})
	fmt.Println(findings.Spans)
	// Output: [{{5 13} unicode-tags}]
}
