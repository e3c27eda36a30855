package conformance

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/oar"
)

// expectation is an `expected` object, and report an actual result under the
// same keys. Both hold decoded JSON.
type (
	expectation map[string]any
	report      map[string]any
)

// matchers says how each key of `expected` is compared (OAR-CONF-21).
var matchers = map[string]func(want, got any) bool{
	"decision": reflect.DeepEqual, "code": reflect.DeepEqual, "rule": reflect.DeepEqual,
	"on_fire": reflect.DeepEqual, "applied": reflect.DeepEqual, "events": reflect.DeepEqual,
	"transforms": reflect.DeepEqual, "content": reflect.DeepEqual, "skipped_transforms": reflect.DeepEqual,
	"copy": matchCopy, "advisories": matchMembers, "counters": matchCounters,
	"error": func(_, _ any) bool { return false }, // matchRejection deals with rules that did not load
}

func (e expectation) validate(at *occurrence) error {
	for key := range e {
		if matchers[key] == nil {
			return fmt.Errorf("expected.%s is not defined (OAR-CONF-22)", key)
		}
	}
	if _, asserted := e["content"]; asserted && at.Content == nil {
		return errors.New("it asserts expected.content but supplies no content (OAR-CONF-34)")
	}
	return nil
}

func (e expectation) matchRejection(rejection error) error {
	token, expected := e["error"].(string)
	switch {
	case !expected:
		return fmt.Errorf("the rules did not load: %w", rejection)
	case !strings.Contains(rejection.Error(), token):
		return fmt.Errorf("error: want one that names %q, got: %w", token, rejection)
	case len(e) > 1:
		return errors.New("expected asserts an outcome beside error, and nothing was evaluated")
	}
	return nil
}

func (e expectation) compare(actual report) []string {
	var mismatches []string
	for _, key := range slices.Sorted(maps.Keys(e)) {
		if !matchers[key](e[key], actual[key]) {
			want, _ := json.Marshal(e[key])
			got, _ := json.Marshal(actual[key])
			mismatches = append(mismatches, fmt.Sprintf("%s: want %s, got %s", key, want, got))
		}
	}
	return mismatches
}

// matchMembers compares lists by length and order, and objects by the members
// that the fixture asserts (OAR-CONF-37).
func matchMembers(want, got any) bool {
	switch want := want.(type) {
	case []any:
		got, ok := got.([]any)
		return ok && slices.EqualFunc(want, got, matchMembers)
	case map[string]any:
		got, ok := got.(map[string]any)
		for key, member := range want {
			ok = ok && member != nil && matchMembers(member, got[key])
		}
		return ok
	}
	return want == got
}

// matchCopy takes an empty object to assert that there is no copy
// (OAR-COPY-11), since it would otherwise assert nothing.
func matchCopy(want, got any) bool {
	if members, ok := want.(map[string]any); ok && len(members) == 0 {
		return reflect.DeepEqual(want, got)
	}
	return matchMembers(want, got)
}

// matchCounters lets an asserted zero match an absent entry.
func matchCounters(want, got any) bool {
	wanted, ok := want.(map[string]any)
	kept, _ := got.(map[string]any)
	for key, counts := range wanted {
		actual, written := kept[key]
		if !written {
			actual = map[string]any{"fire_count": json.Number("0"), "breaker_count": json.Number("0")}
		}
		ok = ok && matchMembers(counts, actual)
	}
	return ok
}

func each[T any](items []T, convert func(T) any) []any {
	converted := make([]any, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func identify(rule *oar.Rule, rendered oar.Copy) report {
	if rule == nil {
		rule = &oar.Rule{}
	}
	if rendered == nil {
		rendered = oar.Copy{}
	}
	return report{"code": rule.ID, "rule": rule.Name, "copy": rendered}
}

func newReport(result *oar.Result, h *host) report {
	content, skips := result.Apply(h.current.content())
	counters := report{}
	for key, c := range h.counters {
		counters[key.String()] = report{"fire_count": c.Fire, "breaker_count": c.Breaker}
	}
	r := identify(result.Rule, result.Copy)
	maps.Copy(r, report{
		"decision": result.Effect, "content": content, "counters": counters,
		"on_fire":    each(result.SideEffects, func(s oar.SideEffect) any { return s.Action }),
		"events":     each(result.Events, func(e oar.Event) any { return e }),
		"applied":    each(result.Trace, func(t oar.TraceEntry) any { return t.String() }),
		"transforms": each(result.Transforms, func(m oar.Mutation) any { return m.Rule.Transform }),
		"advisories": each(result.Advisories, func(a oar.Advisory) any { return identify(a.Rule, a.Copy) }),
		"skipped_transforms": each(skips, func(s oar.Skip) any {
			return report{"rule": s.Rule.Name, "start": s.Start, "end": s.End, "reason": "overlap"}
		}),
	})
	// A round trip gives the report the types of a decoded fixture.
	encoded, _ := json.Marshal(r)
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	var decoded report
	_ = decoder.Decode(&decoded)
	return decoded
}
