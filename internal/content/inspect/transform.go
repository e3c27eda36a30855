package inspect

import (
	"errors"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/content/view"
	"github.com/odexa-gateway/caddy-odexa/oar"
)

// transform applies the accumulated transforms to a delivery.
func (in *Inspection) transform(d *Delivery) *Refusal {
	result, doc := in.result, d.document
	if doc.absent() {
		for _, m := range result.Transforms {
			if t := m.Rule.Transform; t.Action == oar.Annotate && t.Target == oar.TargetContent {
				in.remarks.annotate(t.Text())
			}
		}
		return nil
	}
	if in.isPolicy(doc.Data) {
		return nil
	}
	rw, err := remember(doc, in.rewriteQuestion(), !doc.volatile && doc.recurs(), func() (*rewrite, int, error) {
		patch, err := doc.splice(result)
		return &rewrite{patch: patch}, patch.Size(), err
	})
	if err != nil {
		return in.untransformable(err, doc.Err != nil)
	}
	if rw.patch.Changed() {
		d.rewrite, d.Changed = rw, true
	}
	in.remarks.annotate(rw.patch.Notes()...)
	return nil
}

// rewriteQuestion names the transforms. With the body, they fix the spans.
func (in *Inspection) rewriteQuestion() question {
	names := make([]string, len(in.result.Transforms))
	for i, m := range in.result.Transforms {
		names[i] = m.Rule.Name
	}
	return question{in.rules.serial, strings.Join(names, " ")}
}

// untransformable handles transforms that fired and cannot be applied. Content
// that cannot be read is a provider's failure, so on_error decides. Otherwise
// something was found, and the response is withheld whatever on_error says.
func (in *Inspection) untransformable(cause error, unreadable bool) *Refusal {
	if overlap, ok := errors.AsType[overlapError](cause); ok {
		return in.fail(overlap.rule, nil, cause)
	}
	if !unreadable {
		return in.fail(in.result.Rule, nil, cause)
	}
	for _, m := range in.result.Transforms {
		if m.Rule.OnError != oar.FailOpen {
			return in.fail(in.rules.answerable(m.Rule), nil, cause)
		}
	}
	in.logFailOpen(in.result.Rule, cause)
	return nil
}

// answerable returns the rule whose identifiers a failure of rule carries (OAR-OPS-5).
func (r *Rules) answerable(rule *oar.Rule) *oar.Rule {
	for _, other := range r.Set.Rules() {
		if other.Namespace == rule.Namespace && other.ID == rule.OnError || other.Namespace != "" && other.Name == rule.OnError {
			return other
		}
	}
	return rule
}

func (d *document) splice(result *oar.Result) (view.Patch, error) {
	v, err := d.open()
	if err != nil {
		return view.Patch{}, err
	}
	// The plan and the patch take the place of the text.
	length := len(v.Content().Text)
	edits := 0
	for _, m := range result.Transforms {
		edits += len(m.Spans)
	}
	v.DropText(edits)
	defer d.releaseView()
	plan, err := planEdits(result, length)
	if err != nil {
		return view.Patch{}, err
	}
	before := d.charged
	patch, err := v.Splice(func(yield func(view.Edit) bool) {
		for e := range plan.Edits() {
			if !yield(view.Edit{Start: e.Start, End: e.End, Text: e.Text(), Whole: e.Whole()}) {
				return
			}
		}
	})
	d.kept = min(patch.Size(), d.charged-before)
	return patch, err
}
