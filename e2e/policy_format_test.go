package e2e

import (
	"regexp"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
)

func TestTheWorkedPolicyInTheDocs(t *testing.T) {
	t.Parallel()
	page := string(readFile(t, testkit.Root(t), "docs/policy-format.md"))
	g := testkit.NewGateway(t)
	g.Write("odexa.json", regexp.MustCompile("(?s)```json\n(.*?)```").FindStringSubmatch(page)[1])
	const now = "--now=2027-06-01T00:00:00Z"
	wantPrinted(t, g.Run("odexa", "check", "--strict", now, "odexa.json"), true, "valid policy")

	rows := regexp.MustCompile("(?m)^\\| ([\\w-]+) \\| `(/.*?)` \\| `(\\w+)` \\|").FindAllStringSubmatch(page, -1)
	if len(rows) < 8 {
		t.Fatalf("the page has only %d verdicts", len(rows))
	}
	for _, row := range rows {
		crawler, target, verdict := row[1], row[2], row[3]
		wantPrinted(t, g.Run("odexa", "explain", now, "--policy", "odexa.json", "--agent", crawler, target), true, "verdict +"+verdict+`\b`)
	}
}
