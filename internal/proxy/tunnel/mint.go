package tunnel

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	// maxCertificates bounds the certificates that are kept.
	maxCertificates = 10_000
	leafLifetime    = 24 * time.Hour
	// clockSkew is how wrong a client's clock may be.
	clockSkew = time.Hour
	// maxCommonName is the limit of RFC 5280.
	maxCommonName = 64
)

// Issuer returns the CA's current signing chain, without the root, and its key.
type Issuer func() ([]*x509.Certificate, crypto.Signer)

// Mint issues the certificates that clients are shown in place of the origins' own.
// They share one key, which never leaves memory.
type Mint struct {
	issuer Issuer
	key    *ecdsa.PrivateKey
	minted *lru.Cache[string, *tls.Certificate]
}

// NewMint returns a Mint for a CA.
func NewMint(issuer Issuer) (*Mint, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	minted, _ := lru.New[string, *tls.Certificate](maxCertificates) // It fails only for a size below one.
	return &Mint{issuer: issuer, key: key, minted: minted}, nil
}

// Certificate returns a certificate for a host name or address.
func (m *Mint) Certificate(host string) (*tls.Certificate, error) {
	if cert, found := m.minted.Get(host); found && time.Until(cert.Leaf.NotAfter) > clockSkew {
		return cert, nil
	}
	cert, err := m.sign(host)
	if err != nil { // The CA may have rotated between giving its chain and its key.
		cert, err = m.sign(host)
	}
	if err == nil {
		m.minted.Add(host, cert)
	}
	return cert, err
}

func (m *Mint) sign(host string) (*tls.Certificate, error) {
	chain, key := m.issuer()
	now := time.Now()
	leaf := &x509.Certificate{
		NotBefore:             now.Add(-clockSkew),
		NotAfter:              now.Add(min(leafLifetime, chain[0].NotAfter.Sub(now))),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
	}
	if len(host) <= maxCommonName {
		leaf.Subject.CommonName = host
	}
	if ip := net.ParseIP(host); ip != nil {
		leaf.IPAddresses = []net.IP{ip}
	} else {
		leaf.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, leaf, chain[0], m.key.Public(), key)
	if err != nil {
		return nil, err
	}
	cert := &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: m.key}
	for _, issuer := range chain {
		cert.Certificate = append(cert.Certificate, issuer.Raw)
	}
	cert.Leaf, err = x509.ParseCertificate(der)
	return cert, err
}
