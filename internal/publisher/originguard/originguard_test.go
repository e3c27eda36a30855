package originguard

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/netip"
	"testing"
)

func TestPeerIn(t *testing.T) {
	ranges := []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24"), netip.MustParsePrefix("2001:db8::/32")}
	for peer, want := range map[string]bool{
		"192.0.2.7:1": true, "[::ffff:192.0.2.7]:1": true, "[2001:db8::1%eth0]:1": true, "192.0.3.7:1": false, "[2001:db9::1]:1": false, "@": false, "": false,
	} {
		if peerIn(&http.Request{RemoteAddr: peer}, ranges) != want {
			t.Errorf("%q: want %t", peer, want)
		}
	}
	if peerIn(&http.Request{RemoteAddr: "192.0.2.7:1", TLS: new(tls.ConnectionState)}, ranges) {
		t.Error("an address was believed before the handshake was complete")
	}
}

func TestAnUnverifiedCertificateDoesNotCount(t *testing.T) {
	shown := &tls.ConnectionState{PeerCertificates: []*x509.Certificate{{DNSNames: []string{"cdn.example"}}}}
	if hasCertificate(&http.Request{TLS: shown}, []string{"cdn.example"}) || hasCertificate(new(http.Request), nil) {
		t.Error("it counted")
	}
}

func TestNewSecretTakesOneOrTwo(t *testing.T) {
	for n, want := range []bool{false, true, true, false} {
		if _, err := NewSecret("X-Secret", []string{"a", "b", "c"}[:n]); (err == nil) != want {
			t.Errorf("%d secrets: %v", n, err)
		}
	}
}
