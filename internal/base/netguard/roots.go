package netguard

import (
	"bytes"
	"crypto/x509"
	"fmt"

	"github.com/odexa-gateway/caddy-odexa/internal/base/watch"
)

// Roots returns the system's roots and those in a PEM file. Without a file
// it returns nil, which to crypto/tls means the system's.
func Roots(path string) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	pem, err := watch.Read(path, watch.MaxKeyFile)
	if err != nil {
		return nil, fmt.Errorf("ca: %w", err)
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		return nil, fmt.Errorf("ca: %w", err)
	}
	// A byte-order mark would hide the certificate after it, in joined files too.
	if !roots.AppendCertsFromPEM(bytes.ReplaceAll(pem.Data, []byte("\uFEFF"), nil)) {
		return nil, fmt.Errorf("ca: %s has no PEM certificate in UTF-8 text", path)
	}
	return roots, nil
}
