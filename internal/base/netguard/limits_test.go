package netguard

import (
	"context"
	"errors"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

func TestASilentResolverIsGivenUpOn(t *testing.T) {
	// The resolver sets up global state on first use, which must not belong to a bubble.
	down := net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) { return nil, net.ErrClosed }}
	_, _ = down.LookupHost(t.Context(), "a.test")
	for name, ask := range map[string]func(context.Context, *Dialer) error{
		"Check": func(ctx context.Context, d *Dialer) error { return d.Check(ctx, "a.test") },
		"DialContext": func(ctx context.Context, d *Dialer) error {
			_, err := d.DialContext(ctx, "tcp", "a.test:443")
			return err
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			silent := &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
				<-t.Context().Done()
				return nil, net.ErrClosed
			}}
			start := time.Now()
			err := ask(t.Context(), &Dialer{resolver: silent})
			if dns, ok := errors.AsType[*net.DNSError](err); !ok || !dns.IsTimeout || time.Since(start) != dialTimeout {
				t.Errorf("%s: %v after %v", name, err, time.Since(start))
			}
		})
	}
}
