package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit"
	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// A service stands in for the network, and returns the body of its reply.
type service func(*http.Request) (string, error)

func (s service) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, err := s(r)
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(reply))}, nil
}

func replying(reply string) service { return func(*http.Request) (string, error) { return reply, nil } }

func (s service) detect(t *testing.T, c *detect.Content) (detect.Findings, error) {
	t.Helper()
	d, err := New(Options{URL: "http://127.0.0.1/"})
	if err != nil {
		t.Fatal(err)
	}
	d.client.Transport = s
	return d.Detect(t.Context(), c)
}

const noSpans = `{"spans":[]}`

func TestDefaultTimeout(t *testing.T) {
	for delay, want := range map[time.Duration]error{5*time.Second - 1: nil, 5*time.Second + 1: context.DeadlineExceeded} {
		synctest.Test(t, func(t *testing.T) {
			_, err := service(func(r *http.Request) (string, error) {
				select {
				case <-time.After(delay):
				case <-r.Context().Done():
				}
				return noSpans, r.Context().Err()
			}).detect(t, &detect.Content{})
			if !errors.Is(err, want) {
				t.Errorf("after %v: %v", delay, err)
			}
		})
	}
}

func TestReplyLimits(t *testing.T) {
	padded := func(size int) string { return noSpans + strings.Repeat(" ", size-len(noSpans)) }
	typed := func(size int) string {
		return `{"spans":[{"start":0,"end":0,"type":"` + strings.Repeat("a", size) + `"}]}`
	}
	for _, tt := range []struct{ reply, want string }{
		{padded(4 << 20), "<nil>"}, {padded(4<<20 + 1), "over the limit of 4194304 bytes"},
		{typed(maxName), "<nil>"}, {typed(maxName + 1), "must be 1 to 64"},
	} {
		if _, err := replying(tt.reply).detect(t, &detect.Content{}); !strings.Contains(fmt.Sprint(err), tt.want) {
			t.Errorf("%d bytes: got %v, want %s", len(tt.reply), err, tt.want)
		}
	}
}

func TestIdleConnectionsAreBounded(t *testing.T) {
	d, err := New(Options{URL: "http://127.0.0.1/"})
	if err != nil {
		t.Fatal(err)
	}
	if got := testkit.MeasureIdle(t, d.client.Transport.(*http.Transport), 1, 65); got.Kept != 64 || got.For != 90*time.Second {
		t.Errorf("got %+v", got)
	}
}
