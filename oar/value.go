package oar

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
	"github.com/odexa-gateway/caddy-odexa/oar/expr"
)

// Value is a typed observation. The zero Value means that the host has nothing
// to report (OAR-FACT-25). A value of another type than the declared one is a
// provider failure (OAR-FACT-26).
type Value = expr.Value

// Bool returns a bool.
func Bool(b bool) Value { return expr.BoolValue(b) }

// Int returns an int.
func Int(n int64) Value { return expr.IntValue(n) }

// Double returns a double, which must be finite.
func Double(f float64) Value { return expr.DoubleValue(f) }

// String returns a string.
func String(s string) Value { return expr.StringValue(s) }

// Strings returns a list<string>.
func Strings(list []string) Value { return expr.StringListValue(list) }

// StringMap returns a map<string,string>.
func StringMap(m map[string]string) Value { return expr.StringMapValue(m) }

// Map returns a map. Conditions see only its keys.
func Map[V any](m map[string]V) Value { return expr.MapValue(expr.KeysOf[V](m)) }

// Spans returns a list<map> whose members have the keys start, end and type.
// The spans are not copied. Their unit is the host's choice: see Result.Plan.
func Spans(spans []detect.Span) Value { return expr.MapListValue(spanList(spans)) }

// Records returns a list<map> of decoded JSON objects. As a transform's target,
// each needs integer start and end members (OAR-OPS-19).
func Records(records []map[string]any) Value { return expr.MapListValue(recordList(records)) }

type spanList []detect.Span

func (l spanList) Len() int       { return len(l) }
func (spanList) At(int) expr.Keys { return spanKeys }

var spanKeys = expr.KeysOf[struct{}]{"start": {}, "end": {}, "type": {}}

type recordList []map[string]any

func (l recordList) Len() int           { return len(l) }
func (l recordList) At(i int) expr.Keys { return expr.KeysOf[any](l[i]) }

var errMalformedSpan = errors.New("a span lacks integers with 0 <= start <= end (OAR-OPS-19)")

// spansOf reads a transform's target.
func spansOf(v *Value) ([]detect.Span, error) {
	if records, ok := v.Maps().(recordList); ok {
		return records.spans()
	}
	spans, ok := v.Maps().(spanList)
	if v.Maps() != nil && !ok || slices.ContainsFunc(spans, func(s detect.Span) bool { return s.Start < 0 || s.Start > s.End }) {
		return nil, errMalformedSpan
	}
	return spans, nil
}

func (l recordList) spans() ([]detect.Span, error) {
	var spans []detect.Span
	for _, record := range l {
		start, hasStart := wholeNumber(record["start"])
		end, hasEnd := wholeNumber(record["end"])
		if !hasStart || !hasEnd || start < 0 || start > end {
			return nil, errMalformedSpan
		}
		if end <= math.MaxInt32 { // anything longer is outside every content
			spans = append(spans, detect.Span{Range: detect.Range{Start: int32(start), End: int32(end)}})
		}
	}
	return spans, nil
}

// numberText returns a decoded JSON number as text, and "" for any other value.
func numberText(x any) string {
	switch x.(type) {
	case int, int64, float64, json.Number:
		return fmt.Sprint(x)
	}
	return ""
}

// wholeNumber returns a decoded JSON number that has no fraction.
func wholeNumber(x any) (float64, bool) {
	f, err := strconv.ParseFloat(numberText(x), 64)
	return f, err == nil && f-math.Trunc(f) == 0
}

// Integer returns a decoded JSON number that is an int: an int, an int64, or a
// json.Number or float64 that has no fraction and fits 64 bits.
func Integer(x any) (int64, bool) {
	if n, err := strconv.ParseInt(numberText(x), 10, 64); err == nil {
		return n, true
	}
	if f, ok := wholeNumber(x); ok && math.Abs(f) < 1<<63 {
		return int64(f), true
	}
	return 0, false
}
