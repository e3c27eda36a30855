package filter

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
)

func TestDefaultMaxBody(t *testing.T) {
	filler := strings.Repeat(" ", 64<<20)
	for _, tt := range []struct {
		name, contentType, opener, closer string
		zipped                            bool
	}{
		{"a page", "text/plain", "", "", false},
		{"a compressed page", "text/plain", "", "", true},
		{"an event", "text/event-stream", "data:", "\n\n", false},
		{"a line", "application/x-ndjson", "1", "\n", false},
	} {
		for past := range 2 {
			synctest.Test(t, func(t *testing.T) {
				text := tt.opener + filler[len(tt.opener+tt.closer):] + filler[:past] + tt.closer
				f := &Filter{Budget: body.NewBudget(body.DefaultBudget), MaxBody: DefaultMaxBody}
				got, _ := fetchSlowly(t, f, enforced, dripping(tt.contentType, tt.zipped, time.Second, "", text))
				if past == 0 && got.Body.String() != text || past == 1 && got.Code != http.StatusBadGateway && got.Body.Len() > 0 {
					t.Errorf("%s, %d bytes past the limit: got %d with %d bytes", tt.name, past, got.Code, got.Body.Len())
				}
			})
		}
	}
}

func TestStreamGivesBackTheMemoryOfALongEvent(t *testing.T) {
	f := &Filter{Budget: body.NewBudget(body.DefaultBudget), MaxBody: DefaultMaxBody}
	fetchSlowly(t, f, enforced, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = w.Write([]byte("data:" + strings.Repeat(" ", 1<<20)))
		during := f.Budget.Used()
		_, _ = w.Write([]byte("\n\n"))
		if during < 1<<20 || f.Budget.Used() != 0 {
			t.Errorf("%d bytes during the event, and %d after it", during, f.Budget.Used())
		}
	})
}
