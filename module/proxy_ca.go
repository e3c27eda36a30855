package module

import (
	"crypto"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http"
	"sync"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddypki"

	"github.com/odexa-gateway/caddy-odexa/internal/proxy/tunnel"
)

const (
	// proxyCAID names the CA in the PKI app and in storage.
	proxyCAID = "odexa_proxy"
	// proxyRootPath is where the proxy serves that CA's root.
	proxyRootPath = "/ca.pem"
)

// proxyAuthority is the CA that vouches for every origin to the proxy's clients.
type proxyAuthority struct {
	*tunnel.Mint
	root []byte
}

// loadProxyAuthority uses the config's own CA of that id, if there is one.
// Otherwise it runs a PKI app of its own: loading the config's would create the
// `local` CA and install it in the system's trust store.
func loadProxyAuthority(ctx caddy.Context) (*proxyAuthority, error) {
	configured, err := ctx.AppIfConfigured("pki")
	if err != nil && !errors.Is(err, caddy.ErrNotConfigured) {
		return nil, err
	}
	pki, _ := configured.(*caddypki.PKI)
	maintain := func() {}
	if pki == nil || pki.CAs[proxyCAID] == nil {
		pki = &caddypki.PKI{CAs: map[string]*caddypki.CA{proxyCAID: {Name: "Odexa Crawler Proxy"}}}
		if err := pki.Provision(ctx); err != nil {
			return nil, err
		}
		// Start renews the intermediate until the config ends, and logs its own failures.
		maintain = sync.OnceFunc(func() { _ = pki.Start() })
	}
	ca := pki.CAs[proxyCAID]
	ca.InstallTrust = new(false) // whoever trusts it can be shown any site
	mint, err := tunnel.NewMint(func() ([]*x509.Certificate, crypto.Signer) {
		maintain()
		return ca.IntermediateCertificateChain(), ca.IntermediateKey()
	})
	return &proxyAuthority{mint, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.RootCertificate().Raw})}, err
}

func (a *proxyAuthority) serveRoot(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "application/x-pem-file")
	_, _ = w.Write(a.root) // a client that has gone needs no root
}
