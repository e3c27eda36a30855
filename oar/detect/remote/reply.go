package remote

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"
)

const (
	// maxName is the most bytes in a span's type or a category's name.
	maxName = 64
)

var errShape = errors.New("the reply is not one JSON object with members of the contract's types")

// reply has pointers and nil-able members so that an absent answer is never read as zero.
type reply struct {
	Spans           spanList            `json:"spans"`
	PromptInjection *float64            `json:"prompt_injection_score"`
	Jailbreak       *float64            `json:"jailbreak_score"`
	Moderation      map[string]*float64 `json:"moderation"`
}

type span struct {
	Start *int32 `json:"start"`
	End   *int32 `json:"end"`
	Type  string `json:"type"`
}

// meter remembers why reading a reply failed.
type meter struct {
	body    io.Reader
	failure error
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		m.failure = err
	}
	return n, err
}

// A spanList packs the spans of a reply as they arrive.
type spanList struct {
	present bool
	spans   []packedSpan
	types   []string
	index   map[string]int32
	// fault is the first span's that breaks the contract.
	fault error
}

type packedSpan struct{ start, end, kind int32 }

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (l *spanList) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if opener, err := d.ReadToken(); err != nil || opener.Kind() == 'n' {
		return err
	} else if opener.Kind() != '[' {
		return errShape
	}
	l.present, l.index = true, map[string]int32{}
	for s := new(span); d.PeekKind() != ']'; *s = (span{}) {
		if err := json.UnmarshalDecode(d, s); err != nil {
			return err
		}
		if l.fault == nil {
			l.fault = l.add(s)
		}
	}
	_, err := d.ReadToken()
	return err
}

func (l *spanList) add(s *span) error {
	if s.Start == nil || s.End == nil || *s.Start < 0 || *s.Start > *s.End {
		return fmt.Errorf("spans[%d] needs a start and an end with 0 <= start <= end (OAR-OPS-19)", len(l.spans))
	}
	if len(l.spans) == detect.MaxSpans {
		return detect.ErrTooManySpans
	}
	kind, known := l.index[s.Type]
	if !known {
		if err := checkName("its type", s.Type); err != nil {
			return fmt.Errorf("spans[%d]: %w", len(l.spans), err)
		}
		kind = int32(len(l.types))
		l.types, l.index[s.Type] = append(l.types, s.Type), kind
	}
	l.spans = append(l.spans, packedSpan{*s.Start, *s.End, kind})
	return nil
}

// readReply decodes a reply as it arrives. After an error, the meter may know its cause.
func readReply(m *meter, text []byte, profiles []detect.Profile) (findings detect.Findings, err error) {
	var r reply
	if json.UnmarshalRead(m, &r) != nil {
		return findings, errShape
	}
	if len(profiles) == 0 {
		findings.Spans, err = r.Spans.inBytes(text)
	}
	for i := 0; i < len(profiles) && err == nil; i++ {
		switch profiles[i] {
		case detect.Secrets, detect.PII:
			findings.Spans, err = r.Spans.inBytes(text)
		case detect.PromptInjection:
			findings.PromptInjection, err = decodeScore("prompt_injection_score", r.PromptInjection)
		case detect.Jailbreak:
			findings.Jailbreak, err = decodeScore("jailbreak_score", r.Jailbreak)
		case detect.Moderation:
			findings.Moderation, err = decodeModeration(r.Moderation)
		}
	}
	return findings, err
}

func decodeScore(name string, score *float64) (float64, error) {
	if score == nil || *score < 0 || *score > 1 {
		return 0, fmt.Errorf("%s must be a number from 0 to 1", name)
	}
	return *score, nil
}

func decodeModeration(categories map[string]*float64) (map[string]float64, error) {
	if categories == nil {
		return nil, errors.New("the reply has no moderation object")
	}
	scores := make(map[string]float64, len(categories))
	for name, score := range categories {
		err := checkName("a moderation category", name)
		if err == nil {
			scores[name], err = decodeScore("each moderation score", score)
		}
		if err != nil {
			return nil, err
		}
	}
	return scores, nil
}

var nameByte = scan.NewSet("0-9A-Za-z_./ -")

func checkName(what, name string) error {
	if name == "" || len(name) > maxName || !nameByte.All([]byte(name)) {
		return fmt.Errorf("%s must be 1 to %d ASCII letters, digits, spaces or any of _ . / -", what, maxName)
	}
	return nil
}

// inBytes returns the spans in order, with offsets that count bytes.
func (l *spanList) inBytes(text []byte) (spans []detect.Span, err error) {
	if !l.present {
		return spans, errors.New("the reply has no spans array")
	}
	if l.fault != nil {
		return spans, l.fault
	}
	slices.SortStableFunc(l.spans, func(a, b packedSpan) int { return cmp.Compare(a.end, b.end) })
	ends := walk{text: text}
	for i := range l.spans {
		if !ends.to(l.spans[i].end) {
			// The service was sent the whole text, so it counts in another unit,
			// and its other spans are misplaced too.
			return spans, errors.New("a span ends past the text: offsets count code points, not bytes or UTF-16 units")
		}
		l.spans[i].end = int32(ends.at)
	}
	slices.SortStableFunc(l.spans, func(a, b packedSpan) int { return cmp.Compare(a.start, b.start) })
	starts := walk{text: text}
	for _, s := range l.spans {
		starts.to(s.start)
		spans = append(spans, scan.Span(starts.at, int(s.end), l.types[s.kind]))
	}
	return spans, nil
}

// A walk is a place in a text, in bytes and in code points.
type walk struct {
	text  []byte
	at    int
	point int32
}

// to moves on to a code point, and reports whether the text reaches it.
func (w *walk) to(point int32) bool {
	for ; w.point < point && w.at < len(w.text); w.point++ {
		_, size := utf8.DecodeRune(w.text[w.at:])
		w.at += size
	}
	return w.point == point
}
