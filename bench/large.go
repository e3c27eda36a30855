package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit/fake"
)

// largeProxy returns the directive for an upstream that answers /N with N
// megabytes of HTML. Each answer has unique bytes, and a secret every 100 KiB.
func (l *lab) largeProxy() string {
	part := pages()[0] + `"></a><p>` + fake.GitHubToken() + "</p>"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := "<!-- " + rand.Text() + " -->" + strings.Repeat(part, must(strconv.Atoi(r.URL.Path[1:]))*1e6/len(part))
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		_, _ = io.WriteString(w, body) // the gateway may refuse it
	}))
	l.helpers = append(l.helpers, server)
	return "reverse_proxy " + server.URL
}

// getLarge reports whether a crawler was given a large body, redacted.
func getLarge(s server, megabytes int) bool {
	status, body := get(s.port, fmt.Sprint("/", megabytes), http.Header{"User-Agent": {searchers[0]}})
	return status == http.StatusOK && strings.Contains(body, "[REDACTED]")
}

func (l *lab) sizeTable() {
	defer l.stopAll()
	s := l.serve("", site(packs, l.largeProxy()))
	sizes := []int{1, 8, 60}
	perMegabyte := interleave(len(sizes), func(i int) float64 {
		before := s.cpu()
		if !getLarge(s, sizes[i]) {
			panic(fmt.Sprintf("a body of %d MB was not delivered", sizes[i]))
		}
		return (s.cpu() - before).Seconds() * 1000 / float64(sizes[i])
	})
	header("Body", "CPU per MB", "Ratio (quartiles)")
	for i, size := range sizes {
		row(fmt.Sprint(size, " MB"), fmt.Sprintf("%.1f ms", median(perMegabyte[i])), spread(perMegabyte[i], perMegabyte[0]))
	}
	fmt.Println("\nTarget: the time for each megabyte does not grow with the body.")
}

func (l *lab) memoryTable() {
	defer l.stopAll()
	proxy := l.largeProxy()
	header("Requests for 10 MB at once", "Delivered", "Peak memory")
	for _, requests := range []int{1, 20, 200} {
		s := l.serve("odexa {\nmemory_budget 256MiB\n}", site(packs, proxy))
		var delivered atomic.Int32
		var clients sync.WaitGroup
		for range requests {
			clients.Go(func() {
				if getLarge(s, 10) {
					delivered.Add(1)
				}
			})
		}
		clients.Wait()
		row(fmt.Sprint(requests), fmt.Sprint(delivered.Load()), s.peakMemory())
	}
	fmt.Println("\nTarget: memory stops growing at the budget, which is 256 MiB here.")
}
