package module

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/client/botauth"
	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// Agent adds a crawler to the registry, or changes the one with the same
// token. What is left out keeps its built-in value.
type Agent struct {
	// The whole word by which its User-Agent names it, in any letter case.
	Token string `json:"token"`

	// Who runs it, for reports.
	Operator string `json:"operator,omitempty"`

	// What it is for: training, search, ai_search, user_fetch, dataset or
	// other; or none, which makes it a visitor.
	Use string `json:"use,omitempty"`

	// In place of a use: the Odexa actions and purposes that it is held to.
	Actions  []string `json:"actions,omitempty"`
	Purposes []string `json:"purposes,omitempty"`

	// The obligation types that it is known to perform. Default: none.
	Obligations []string `json:"obligations,omitempty"`

	// The URL of its published address ranges.
	IPRanges string `json:"ip_ranges,omitempty"`

	// The domains in which its addresses have their reverse DNS names.
	ReverseDNS []string `json:"reverse_dns,omitempty"`

	// The origin of its Web Bot Auth key directory.
	SignatureAgent string `json:"signature_agent,omitempty"`
}

func newRegistry(agents []Agent) (*registry.Registry, error) {
	builtin := registry.Builtin()
	changes := make([]registry.Crawler, len(agents))
	for i, agent := range agents {
		changes[i].Token = agent.Token
		if known := builtin.Lookup(agent.Token); known != nil {
			changes[i] = *known
		}
		if err := agent.applyTo(&changes[i]); err != nil {
			return nil, fmt.Errorf("agent %s: %w", agent.Token, err)
		}
	}
	return builtin.With(changes...)
}

func (a Agent) applyTo(c *registry.Crawler) (err error) {
	c.Operator, c.Ranges = cmp.Or(a.Operator, c.Operator), cmp.Or(a.IPRanges, c.Ranges)
	if len(a.ReverseDNS) > 0 {
		c.DNSSuffixes = nil
	}
	for _, domain := range a.ReverseDNS {
		c.DNSSuffixes = append(c.DNSSuffixes, "."+strings.ToLower(strings.Trim(domain, ".")))
	}
	if a.SignatureAgent != "" {
		if c.SignatureAgent, err = botauth.ParseOrigin(a.SignatureAgent); err != nil {
			return fmt.Errorf("signature_agent: %w", err)
		}
	}
	return a.applyUse(c)
}

func (a Agent) applyUse(c *registry.Crawler) error {
	duties, err := odexa.ParseDuties(a.Obligations...)
	if err != nil {
		return err
	}
	listed := len(a.Actions)+len(a.Purposes) > 0
	switch {
	case listed && a.Use != "":
		return fmt.Errorf("give either a use, or actions and purposes")
	case listed:
		op, err := odexa.ParseOperation(a.Actions, a.Purposes, a.Obligations)
		op.Actions |= odexa.Retrieve // whatever else it does, it fetches
		c.Use, c.Operations = registry.Other, []odexa.Operation{op}
		return err
	case a.Use != "":
		if c.Use, err = registry.ParseUse(a.Use); err != nil {
			return err
		}
	case c.Use == "":
		return fmt.Errorf("a new crawler needs a use, or actions and purposes")
	}
	c.Operations = nil
	for _, op := range c.Use.Operations() {
		op.Supported = duties
		c.Operations = append(c.Operations, op)
	}
	return nil
}
