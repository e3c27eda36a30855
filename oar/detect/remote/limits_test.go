package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"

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

func TestRequestIsTheTextWhereverItsPartsEnd(t *testing.T) {
	for pad := partSize - 8; pad <= partSize; pad++ {
		c := &detect.Content{Text: []byte(strings.Repeat("a", pad) + "😀\x80\x80\x80\x80\"é\xe2\x80z"), Seams: make([]uint64, partSize)}
		last := len(c.Text) - 1
		c.Seams[0], c.Seams[last>>6] = 2, 1<<(last&63)
		_, err := service(func(r *http.Request) (string, error) {
			var got struct {
				Text  string `json:"text"`
				Seams []int  `json:"seams"`
			}
			body, _ := io.ReadAll(r.Body)
			want := []rune(string(c.Text))
			if err := json.Unmarshal(body, &got); err != nil || int64(len(body)) != r.ContentLength ||
				got.Text != string(want) || !slices.Equal(got.Seams, []int{1, len(want) - 1}) {
				t.Errorf("%v: %d bytes, announced as %d, end in %s", err, len(body), r.ContentLength, body[pad:])
			}
			return noSpans, nil
		}).detect(t, c)
		if err != nil {
			t.Error(err)
		}
	}
}

func TestRequestIsNotACopyAndEndsWithTheCall(t *testing.T) {
	c := &detect.Content{Text: make([]byte, 4<<20)} // six times as long when escaped
	var before, after runtime.MemStats
	var body io.Reader
	runtime.ReadMemStats(&before)
	_, err := service(func(r *http.Request) (string, error) {
		body = r.Body
		_, err := io.CopyN(io.Discard, body, r.ContentLength/2)
		return noSpans, err
	}).detect(t, c)
	if runtime.ReadMemStats(&after); err != nil || after.TotalAlloc-before.TotalAlloc > 2<<20 {
		t.Errorf("%v after allocating %d bytes", err, after.TotalAlloc-before.TotalAlloc)
	}
	if n, _ := io.Copy(io.Discard, body); n > 0 {
		t.Errorf("%d more bytes could be read", n)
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
