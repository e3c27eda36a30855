package grant

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// Terms is a standing agreement as the `agreement` option gives it.
type Terms struct {
	Crawler     string
	Resources   []string
	Purposes    []string
	Actions     []string
	Obligations []string
	Until       string
}

// Parse returns the agreement with a licensee, and the duties that the licensee
// has accepted. Each resource must be in one of the policies, if any are given.
func (t Terms) Parse(licensee string, policies []*odexa.Policy) (Agreement, odexa.Duties, error) {
	if len(t.Resources) == 0 || len(t.Purposes) == 0 || t.Until == "" {
		return Agreement{}, 0, errors.New("resources, purposes and until are required")
	}
	for _, id := range t.Resources {
		if len(policies) > 0 && id != AnyResource && !hasResource(policies, id) {
			return Agreement{}, 0, fmt.Errorf("the policy has no resource with the id %q", id)
		}
	}
	actions, actionsErr := odexa.ParseActions(t.Actions...)
	purposes, purposesErr := odexa.ParsePurposes(t.Purposes...)
	accepted, dutiesErr := odexa.ParseDuties(t.Obligations...)
	expires, untilErr := parseUntil(t.Until)
	agreement := Agreement{
		Subject:   licensee,
		Resources: t.Resources,
		Actions:   cmp.Or(actions, odexa.AllActions),
		Purposes:  purposes,
		Expires:   expires,
	}
	return agreement, accepted, errors.Join(actionsErr, purposesErr, dutiesErr, untilErr)
}

func hasResource(policies []*odexa.Policy, id string) bool {
	return slices.ContainsFunc(policies, func(p *odexa.Policy) bool {
		return slices.ContainsFunc(p.Resources, func(r odexa.Resource) bool { return r.ID == id })
	})
}

// parseUntil returns the moment at which an agreement ends. A date includes that whole day.
func parseUntil(until string) (time.Time, error) {
	if day, err := time.Parse(time.DateOnly, until); err == nil {
		return day.AddDate(0, 0, 1), nil
	}
	end, err := odexa.ParseTime(until)
	if err != nil {
		return time.Time{}, fmt.Errorf("until is YYYY-MM-DD or YYYY-MM-DDTHH:MM:SSZ, not %q", until)
	}
	return end, nil
}

// CheckAgreementURL checks the `agreement_url` option, which may be empty. The
// URL is sent inside a quoted string in WWW-Authenticate.
func CheckAgreementURL(raw string) error {
	if raw == "" {
		return nil
	}
	u, err := url.Parse(raw)
	if err != nil || !u.IsAbs() || strings.ContainsAny(raw, `"\ `) {
		return fmt.Errorf("agreement_url %q is not an absolute URL", raw)
	}
	return nil
}
