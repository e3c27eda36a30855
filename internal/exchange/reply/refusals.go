package reply

import (
	"net/http"
	"sync"

	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// These limit a Refusals to 4 MiB.
const (
	maxRefusals    = 1024
	maxRefusalSize = 4 << 10
)

// Refusals keeps the encoded problem documents of a site's latest policy. Crawlers are
// refused for the same few reasons again and again, and encoding those would take
// about a sixth of each such request. The zero value is ready to use.
type Refusals struct {
	mu        sync.RWMutex
	policy    *odexa.Policy
	documents map[refusalKey][]byte
}

// refusalKey holds everything that ProblemOf reads from a verdict. A decision
// includes its policy.
type refusalKey struct {
	status                           int
	outcome                          gate.Outcome
	detail, tokenError, agreementURL string
	decisions                        [2]odexa.Decision
}

// Refuse answers as the function Refuse does.
func (c *Refusals) Refuse(w http.ResponseWriter, v *gate.Verdict, origin string) {
	RefusalHeaders(w.Header(), v, origin)
	writeProblem(w, v.Status, c.Document(v))
}

// Document returns ProblemOf(v) in JSON. The caller must not change it.
func (c *Refusals) Document(v *gate.Verdict) []byte {
	key := refusalKey{status: v.Status, outcome: v.Outcome, detail: v.Detail, tokenError: v.TokenError, agreementURL: v.AgreementURL}
	if v.Policy == nil || len(v.Decisions) == 0 || len(v.Decisions) > len(key.decisions) || !v.Decisions[0].Evaluated() {
		return ProblemOf(v).JSON()
	}
	copy(key.decisions[:], v.Decisions)

	c.mu.RLock()
	document := c.documents[key]
	c.mu.RUnlock()
	if document == nil {
		document = ProblemOf(v).JSON()
		c.add(v.Policy, key, document)
	}
	return document
}

func (c *Refusals) add(policy *odexa.Policy, key refusalKey, document []byte) {
	if len(document) > maxRefusalSize {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	// The keys would keep an earlier policy in memory.
	if policy != c.policy || len(c.documents) >= maxRefusals {
		c.policy = policy
		c.documents = map[refusalKey][]byte{}
	}
	c.documents[key] = document
}
