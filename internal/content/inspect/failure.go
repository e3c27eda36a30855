package inspect

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/oar"
	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// failureLogInterval is how long a cause of failure is kept out of the log after it has been logged.
const failureLogInterval = time.Minute

var (
	errUnreadable  = errors.New("the body cannot be read as text")
	errNotText     = errors.New("a rule replaces the whole content, and the body is not text (OAR-PROF-10)")
	errUnspliced   = errors.New("the transform cannot be written into the body")
	errOverlapping = errors.New("a span overlaps an earlier transform's, and would be left partly unredacted (OAR-OPS-16)")
)

// cause is a kind of failure as a client is told of it. Its words are fixed,
// because the error itself may name an internal address or quote the upstream.
type cause struct {
	// code is the problem document's "cause" member.
	code string
	// status is 503 for a failure that a later request may not meet, and otherwise 502.
	status int
	detail string
}

var (
	tooLarge        = cause{"too_large", http.StatusBadGateway, "The response is larger than this site can inspect."}
	untransformable = cause{"untransformable", http.StatusBadGateway, "A rule of this site changes the response, and the change cannot be made safely."}
	detectorDown    = cause{"detector_unavailable", http.StatusServiceUnavailable, "A detector that a rule of this site needs is unavailable."}
	detectorFailed  = cause{"detector_failed", http.StatusBadGateway, "A detector that a rule of this site needs has failed."}
	otherPage       = cause{"other_page", http.StatusNotFound, "A rule of this site could not be carried out, and the site answers this path with some other page."}
	ruleFailed      = cause{"rule_failed", http.StatusBadGateway, "A rule of this site could not be evaluated."}
)

// causes gives the cause of each error that is known by a sentinel.
var causes = []struct {
	err error
	cause
}{
	{oar.ErrStore, cause{"store_unavailable", http.StatusServiceUnavailable, "The store that holds this site's counters is unavailable."}},
	{body.ErrBudget, cause{"out_of_memory", http.StatusServiceUnavailable, "There is not enough memory free to inspect the response."}},
	{body.ErrTooLarge, tooLarge},
	{body.ErrCoding, cause{"broken_coding", http.StatusBadGateway, "The response's content coding cannot be undone, so it cannot be inspected."}},
	{body.ErrCutShort, cause{"cut_short", http.StatusBadGateway, "The upstream's response was cut short, so it cannot be inspected."}},
	{body.ErrEndless, cause{"too_slow", http.StatusBadGateway, "The upstream's response did not end in time, so it cannot be inspected."}},
	{body.ErrPartial, cause{"partial", http.StatusBadGateway, "The upstream sent only a part of the response, so it cannot be inspected."}},
	{errUnreadable, cause{"unreadable", http.StatusBadGateway, "The response cannot be read as text, so it cannot be inspected."}},
	{detect.ErrTooManySpans, cause{"too_many_findings", http.StatusBadGateway, "The response has too many findings to be inspected."}},
	{errNotText, cause{"not_text", http.StatusBadGateway, "A rule of this site replaces the response's text, and the response is not text."}},
	{errUnspliced, untransformable},
	{errOverlapping, untransformable},
	{errAmbiguousPath, cause{"ambiguous_path", http.StatusBadGateway, "A rule of this site reads the path, and servers disagree on what this path names."}},
}

func causeOf(err error) cause {
	for _, known := range causes {
		if errors.Is(err, known.err) {
			return known.cause
		}
	}
	if _, ofDetector := errors.AsType[*detectorError](err); !ofDetector {
		return ruleFailed
	}
	// A network error or a time-out may pass, even if the detector does not say so.
	if _, ofNetwork := errors.AsType[net.Error](err); ofNetwork || errors.Is(err, detect.ErrUnavailable) {
		return detectorDown
	}
	return detectorFailed
}

// detectorError is an error that a detector returned.
type detectorError struct {
	detector string
	error
}

func (e *detectorError) Unwrap() error { return e.error }

// withhold records that a response is withheld because a rule could not be
// carried out, and returns the refusal to send in its place.
func (in *Inspection) withhold(rule *oar.Rule, err error) *Refusal {
	in.Summary.Decision = oar.EffectBlock
	in.Summary.Rule = rule
	in.Summary.Err = err
	in.logFailure(zap.ErrorLevel, "withheld a response, because a rule could not be carried out", rule, err)
	c := causeOf(err)
	in.Summary.Status = c.status
	return &Refusal{Status: c.status, Rule: rule, cause: c}
}

// skip records that a rule could not be carried out, and that the request goes on without it.
func (in *Inspection) skip(rule *oar.Rule, err error) {
	if rule.OnError == oar.FailOpen {
		in.logFailure(zap.WarnLevel, "a rule could not be carried out, and fails open", rule, err)
		return
	}
	in.exempt(rule, err)
}

// logFailure logs a failure, unless its cause has been logged lately. An outage
// would otherwise write a line for every request. The rule may be nil.
func (in *Inspection) logFailure(level zapcore.Level, message string, rule *oar.Rule, err error) {
	if errors.Is(err, context.Canceled) {
		return // the client has left, and nothing is wrong here
	}
	c := causeOf(err)
	fields := []zap.Field{zap.String("cause", c.code), zap.Error(err), zap.Stringer("silenced_for", failureLogInterval)}
	// Each detector, and each rule whose own condition fails, is a cause of its own.
	key := c.code
	if failed, ok := errors.AsType[*detectorError](err); ok {
		key += " " + failed.detector
	}
	if rule != nil {
		fields = append(fields, zap.String("rule", rule.Name))
		if c == ruleFailed {
			key += " " + rule.Name
		}
	}
	if in.rules.host.failures.Due(key, failureLogInterval) {
		in.site.Logger.Log(level, message, in.logFields(fields...)...)
	}
}
