package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit/fake"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
)

// job is something that users run. Prepare makes its input, at a scale of 1 or,
// if the job has a usual size, 10.
type job struct {
	name, usual string
	prepare     func(scale int) func()
}

func (l *lab) commandTable() {
	header("Work", "Usual size", "Time", "At ten times the size")
	for _, j := range l.jobs() {
		cells := []string{j.name, j.usual}
		for _, scale := range []int{1, 10} {
			if j.usual == "" && scale > 1 {
				cells = append(cells, "")
				break
			}
			run := j.prepare(scale)
			var times []float64
			for range 3 {
				start := time.Now()
				run()
				times = append(times, time.Since(start).Seconds()*1000)
			}
			cells = append(cells, fmt.Sprintf("%.0f ms", median(times)))
			l.stopAll()
		}
		row(cells...)
	}
}

func (l *lab) jobs() []job {
	// command runs the binary on an input file, which is also its standard input.
	command := func(args string, input func(scale int) string) func(int) func() {
		return func(scale int) func() {
			path := l.write("input", input(scale))
			return func() {
				cmd := l.caddy(strings.Fields(strings.ReplaceAll(args, "FILE", path))...)
				stdin := must(os.Open(path))
				defer stdin.Close()
				cmd.Stdin = stdin
				output(cmd)
			}
		}
	}
	lines := func(n int, line func(i int) string) func(int) string {
		return func(scale int) string {
			var text strings.Builder
			for i := range n * scale {
				text.WriteString(line(i) + "\n")
			}
			return text.String()
		}
	}
	policy := func(scale int) string {
		p := scaledPolicy(scale)
		p.Issued, p.Expires = time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
		return p.JSON()
	}
	requests := visits(slices.Concat(browsers, searchers, trainers))
	visit := func(format string) func(int) string {
		return func(i int) string {
			return fmt.Sprintf(format, requests[i%1000].target, requests[i%1000].header.Get("User-Agent"))
		}
	}
	nothing := func(int) string { return "" }
	page := pages()[0]
	output(l.caddy("odexa", "keygen", "--out", "keys"))
	return []job{
		{"starting the binary", "", command("version", nothing)},
		{"`odexa check`", "13 KiB policy", command("odexa check FILE", policy)},
		{"`odexa explain`", "13 KiB policy", command("odexa explain --policy FILE --agent Googlebot "+policies.Origin+"/a", policy)},
		{"`odexa renew`", "13 KiB policy", command("odexa renew FILE", policy)},
		{"`odexa init --from-robots`", "100 lines", command("odexa init --origin "+policies.Origin+" --approximate --from-robots FILE",
			lines(50, func(i int) string { return fmt.Sprintf("User-agent: *\nDisallow: /closed-%d/", i) }))},
		{"`odexa eval`", "10,000 lines", command("odexa eval --policy largest.json",
			lines(10_000, visit(`{"url":"`+policies.Origin+`%s%.0s","actions":["retrieve","store"],"purposes":["search_indexing"]}`)))},
		{"`odexa replay`, combined format", "100,000 lines", command("odexa replay --policy largest.json FILE",
			lines(100_000, visit(`203.0.113.5 - - [01/Jun/2026:12:00:00 +0000] "GET %s HTTP/1.1" 200 5120 "-" "%s"`)))},
		{"`odexa replay`, Caddy JSON", "100,000 lines", command("odexa replay --policy largest.json FILE", lines(100_000, visit(caddyLogLine)))},
		{"`odexa audit`", "20 requests", l.audit},
		{"`odexa keygen --rotate`", "", command("odexa keygen --rotate --out keys", nothing)},
		{"`odexa directory`", "", command("odexa directory --key keys/private.jwk", nothing)},
		{"`odexa grant`", "13 KiB policy", command("odexa grant --key keys/private.jwk --policy FILE --subject s --resources licensed "+
			"--actions retrieve --purposes search_indexing --ttl 1d", policy)},
		{"`odexa duties`", "10,000 lines", command("odexa duties FILE", lines(10_000, func(i int) string { return fmt.Sprintf(ledgerLine, i, i%100) }))},
		{"`odexa cdn-rule`", "100 more crawlers", func(scale int) func() {
			agents := lines(100, func(i int) string { return fmt.Sprint("--agent Bot", i) })(scale)
			return command("odexa cdn-rule nginx "+agents, nothing)(scale)
		}},
		{"`oar capability`", "", command("oar capability", nothing)},
		{"`oar conformance`", "240 fixtures", func(scale int) func() {
			for i := range 240 * scale {
				l.write(fmt.Sprint("fixtures/", i, ".json"), fmt.Sprintf(fixture, i))
			}
			return command("oar conformance fixtures", nothing)(scale)
		}},
		{"`oar check`", "1,000 rules", command("oar check FILE", func(scale int) string { return string(read(l.manyRules(1000 * scale))) })},
		{"`oar apply`", "1 MiB of HTML", command("oar apply --rules builtin:secrets --rules builtin:pii --type text/html --agent GPTBot FILE",
			lines(10, func(int) string { return page + `"></a><p>` + fake.GitHubToken() }))},
		{"a reload", "100 sites", func(scale int) func() { return l.reload(100*scale, true) }},
		{"a reload of the same sites without the gateway", "100 sites", func(scale int) func() { return l.reload(100*scale, false) }},
	}
}

func (l *lab) reload(sites int, governed bool) func() {
	s := l.serve("", l.manySites(sites, governed, "respond ok"))
	return func() { output(l.caddy("reload", "--force", "--adapter", "caddyfile", "--config", s.config)) }
}

// audit probes a site that answers each path with a page of its own.
func (l *lab) audit(scale int) func() {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<html><title>%x</title>%s", r.URL.Path, strings.Repeat("<p>Lorem ipsum.", 64))
	}))
	l.helpers = append(l.helpers, server)
	return func() {
		output(l.caddy("odexa", "audit", "--policy", "largest.json", "--max-requests", fmt.Sprint(20*scale), server.URL))
	}
}

const ledgerLine = `{"version":1,"time":"2026-06-01T12:00:00Z","crawler":"search","method":"GET","url":"https://publisher.example/news/%d",` +
	`"status":200,"outcome":"permit","actions":["retrieve","store"],"purposes":["search_indexing"],` +
	`"attribution":[{"name":"Publisher %d","url":"https://publisher.example/"}],"delete_by":"2026-07-01T12:00:00Z"}`

const fixture = `{"id":"%d","covers":["OAR-EVAL-7"],"rules":[{"oar":"1.0","id":"FINE","kind":"policy","anchor":"model.input","effect":"allow"}],` +
	`"input":{"anchor":"prompt","capability":{"oar_capability_version":"1.0","host":"example","profiles":[],"detectors":[],"activity_window":0,` +
	`"expression_nodes_max":256,"supports_transform":false,"anchors":{"core":{"model.input":"prompt"},"unsupported":["tool.pre_invoke",` +
	`"tool.handler","tool.post_invoke","agent.post_turn","agent.finalize","model.output","model.tool_result"]}}},` +
	`"expected":{"decision":"none","applied":["FINE:fired"]}}`

const caddyLogLine = `{"level":"info","ts":1780315200.5,"logger":"http.log.access","msg":"handled request","request":{"remote_ip":"203.0.113.5",` +
	`"remote_port":"50000","client_ip":"203.0.113.5","proto":"HTTP/2.0","method":"GET","host":"publisher.example","uri":"%s",` +
	`"headers":{"User-Agent":["%s"],"Accept":["*/*"],"Accept-Encoding":["gzip, br"]},"tls":{"resumed":false,"version":772,"cipher_suite":4865,` +
	`"proto":"h2","server_name":"publisher.example"}},"bytes_read":0,"user_id":"","duration":0.0012,"size":5120,"status":200,` +
	`"resp_headers":{"Server":["Caddy"],"Content-Type":["text/html; charset=utf-8"]}}`
