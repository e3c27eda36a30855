package dashboard

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestRelayGivesUpOnASilentAdminAPI(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, err := newRelay("localhost:2019")
		if err != nil {
			t.Fatal(err)
		}
		client, admin := net.Pipe()
		go func() { _, _ = io.Copy(io.Discard, admin) }()
		r.transport.DialContext = func(context.Context, string, string) (net.Conn, error) { return client, nil }
		w, start := httptest.NewRecorder(), time.Now()
		r.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
		if w.Code != http.StatusBadGateway || !strings.Contains(w.Body.String(), "no answer from Caddy's admin API") || time.Since(start) != relayTimeout {
			t.Errorf("%d after %v: %s", w.Code, time.Since(start), w.Body)
		}
	})
}

// pipeListener accepts the connections that are sent to it, until it is closed.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (pipeListener) Close() error   { return nil }
func (pipeListener) Addr() net.Addr { return nil }

func TestSlowHeadersAreGivenUpOn(t *testing.T) {
	for delay, answered := range map[time.Duration]bool{10*time.Second - 1: true, 10*time.Second + 1: false} {
		synctest.Test(t, func(t *testing.T) {
			listener := make(pipeListener)
			defer close(listener)
			go func() { _ = Serve(listener, http.NotFoundHandler()) }()
			browser, server := net.Pipe()
			listener <- server
			_, _ = io.WriteString(browser, "GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n")
			time.AfterFunc(delay, func() { _, _ = io.WriteString(browser, "\r\n") })
			start := time.Now()
			got, _ := io.ReadAll(browser)
			if strings.HasPrefix(string(got), "HTTP/1.1 404") != answered || time.Since(start) != min(delay, 10*time.Second) {
				t.Errorf("headers that take %v: %q after %v", delay, got, time.Since(start))
			}
		})
	}
}
