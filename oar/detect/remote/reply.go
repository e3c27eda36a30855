package remote

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"
)

// maxName is the most bytes in a span's type or a category's name.
const maxName = 64

// reply is the service's JSON document. Each member can be nil, so that an
// absent answer is never read as zero.
type reply struct {
	Spans           []replySpan         `json:"spans"`
	PromptInjection *float64            `json:"prompt_injection_score"`
	Jailbreak       *float64            `json:"jailbreak_score"`
	Moderation      map[string]*float64 `json:"moderation"`
}

// replySpan has offsets in code points.
type replySpan struct {
	Start *int32 `json:"start"`
	End   *int32 `json:"end"`
	Type  string `json:"type"`
}

// decodeReply returns the findings that a reply gives for some profiles.
func decodeReply(body, text []byte, profiles []detect.Profile) (detect.Findings, error) {
	var r reply
	var findings detect.Findings
	if json.Unmarshal(body, &r) != nil {
		// The library's error would quote the reply.
		return findings, errors.New("the reply is not one JSON object with members of the contract's types")
	}
	if len(profiles) == 0 {
		spans, err := decodeSpans(r.Spans, text)
		return detect.Findings{Spans: spans}, err
	}
	for _, profile := range profiles {
		var err error
		switch profile {
		case detect.Secrets, detect.PII:
			findings.Spans, err = decodeSpans(r.Spans, text)
		case detect.PromptInjection:
			findings.PromptInjection, err = decodeScore("prompt_injection_score", r.PromptInjection)
		case detect.Jailbreak:
			findings.Jailbreak, err = decodeScore("jailbreak_score", r.Jailbreak)
		case detect.Moderation:
			findings.Moderation, err = decodeModeration(r.Moderation)
		}
		if err != nil {
			return detect.Findings{}, err
		}
	}
	return findings, nil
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
	for name, given := range categories {
		if err := checkName("a moderation category", name); err != nil {
			return nil, err
		}
		score, err := decodeScore("each moderation score", given)
		if err != nil {
			return nil, err
		}
		scores[name] = score
	}
	return scores, nil
}

var nameByte = scan.NewSet("0-9A-Za-z_./ -")

// checkName refuses a name that would not be safe in a log.
func checkName(what, name string) error {
	if name == "" || len(name) > maxName || !nameByte.All([]byte(name)) {
		return fmt.Errorf("%s must be 1 to %d ASCII letters, digits, spaces or any of _ . / -", what, maxName)
	}
	return nil
}

// decodeSpans checks a reply's spans, and returns them in order with offsets in bytes.
func decodeSpans(given []replySpan, text []byte) ([]detect.Span, error) {
	switch {
	case given == nil:
		return nil, errors.New("the reply has no spans array")
	case len(given) > detect.MaxSpans:
		return nil, detect.ErrTooManySpans
	}
	var spans []detect.Span
	for i, s := range given {
		if s.Start == nil || s.End == nil || *s.Start < 0 || *s.Start > *s.End {
			return nil, fmt.Errorf("spans[%d] needs a start and an end with 0 <= start <= end (OAR-OPS-19)", i)
		}
		if err := checkName("its type", s.Type); err != nil {
			return nil, fmt.Errorf("spans[%d]: %w", i, err)
		}
		spans = append(spans, scan.Span(int(*s.Start), int(*s.End), s.Type))
	}

	// Sorted, the ends and then the starts can each be converted in one pass over the text.
	slices.SortStableFunc(spans, func(a, b detect.Span) int { return cmp.Compare(a.End, b.End) })
	end := position{text: text}
	for i := range spans {
		if !end.advanceTo(spans[i].End) {
			// The service counts in another unit, so its other spans are misplaced too.
			return nil, errors.New("a span ends past the text: offsets count code points, not bytes or UTF-16 units")
		}
		spans[i].End = int32(end.offset)
	}
	sortByStart(spans)
	start := position{text: text}
	for i := range spans {
		start.advanceTo(spans[i].Start)
		spans[i].Start = int32(start.offset)
	}
	return spans, nil
}

func sortByStart(spans []detect.Span) {
	slices.SortStableFunc(spans, func(a, b detect.Span) int { return cmp.Compare(a.Start, b.Start) })
}
