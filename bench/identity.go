package main

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/odexa-gateway/caddy-odexa/internal/client/botauth"
	"github.com/odexa-gateway/caddy-odexa/internal/client/grant"
	"github.com/odexa-gateway/caddy-odexa/internal/client/grant/jwk"
	"github.com/odexa-gateway/caddy-odexa/internal/testkit/policies"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

// onlyVerified fails a contender whose clients are served on their claim alone.
const onlyVerified = "@unverified not vars {http.odexa.identity} verified\nrespond @unverified 403"

func (l *lab) identityTable() {
	proxy := l.proxy()
	ranges := "http://" + address(l.serve("", site("respond `"+`{"prefixes":[{"ipv4Prefix":"203.0.113.0/24"}]}`+"`")).port)
	byAddress := "servers {\ntrusted_proxies static 127.0.0.1\n}\nodexa {\nverify {\naddresses Googlebot\n}\nagent Googlebot {\nip_ranges " + ranges + "\n}\n}"
	declared := withHeader(visits(browsers), "Odexa-Use", "actions=(retrieve store), purposes=(search_indexing)")
	l.compare(
		contender{"bare `reverse_proxy`", "", site(proxy), visits(searchers), 200, "Lorem"},
		contender{"a declared use", "", site(odexaWith(""), proxy), declared, 200, "Lorem"},
		contender{"a verified address", byAddress, site(odexaWith(""), onlyVerified, proxy),
			withHeader(visits(searchers[:1]), "X-Forwarded-For", "203.0.113.5"), 200, "Lorem"},
		l.licensees(100, proxy), l.licensees(1000, proxy),
		l.signers(10, proxy), l.signers(100, proxy),
	)
}

func newKey() ed25519.PrivateKey {
	_, key, err := ed25519.GenerateKey(nil)
	check(err)
	return key
}

// licensees is traffic from n clients that each have a grant.
func (l *lab) licensees(n int, proxy string) contender {
	key, policy := newKey(), policies.Largest(policies.Origin).Parse()
	tokens := make([]string, n)
	for i := range tokens {
		token, _, err := grant.Issue(key, policy, grant.Agreement{
			Subject: fmt.Sprint("licensee-", i), Resources: []string{"licensed"}, Expires: time.Now().Add(time.Hour),
			Actions: odexa.Retrieve | odexa.Store, Purposes: odexa.SearchIndexing,
		}, time.Now())
		check(err)
		tokens[i] = token
	}
	requests := visits(searchers)
	for i := range requests {
		requests[i].target = "/licensed" + requests[i].target
		requests[i].header.Set("Authorization", "Bearer "+tokens[i%n])
	}
	keys := l.write(fmt.Sprint(n, ".jwks"), string(must(jwk.MarshalSet(jwk.Public(key)))))
	return contender{fmt.Sprint("grants of ", n, " licensees"), "", site(odexaWith("grants "+keys), proxy), requests, 200, "Lorem"}
}

// signers is traffic from n agents that each have a key directory.
func (l *lab) signers(n int, proxy string) contender {
	var agents strings.Builder
	var roots string
	requests := visits(browsers)
	for i := range n {
		key := newKey()
		directory := must(botauth.Directory(jwk.Public(key)))
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", botauth.DirectoryMediaType)
			_, _ = w.Write(directory)
		}))
		l.helpers = append(l.helpers, server)
		roots = l.write("roots.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
		fmt.Fprintf(&agents, "agent Signer%d {\nuse search\nsignature_agent %s\n}\n", i, server.URL)
		for j := i; j < len(requests); j += n {
			sign(requests[j], key, server.URL)
		}
	}
	global := "odexa {\nverify {\naddresses none\nallow_networks 127.0.0.1\nca " + roots + "\n}\n" + agents.String() + "}"
	return contender{fmt.Sprint("signatures of ", n, " agents"), global, site(odexaWith(""), onlyVerified, proxy), requests, 200, "Lorem"}
}

// sign makes a Web Bot Auth signature without a nonce, since wrk repeats its requests.
func sign(r request, key ed25519.PrivateKey, directory string) {
	now := time.Now().Unix()
	params := fmt.Sprintf(`("@authority" "@path" "signature-agent");created=%d;expires=%d;keyid=%q;alg="ed25519";tag="web-bot-auth"`,
		now, now+3600, jwk.Thumbprint(jwk.Public(key)))
	base := fmt.Sprintf("\"@authority\": %s\n\"@path\": %s\n\"signature-agent\": %q\n\"@signature-params\": %s", defaultHost, r.target, directory, params)
	r.header.Set("Signature-Agent", `"`+directory+`"`)
	r.header.Set("Signature-Input", "sig1="+params)
	r.header.Set("Signature", "sig1=:"+base64.StdEncoding.EncodeToString(ed25519.Sign(key, []byte(base)))+":")
}
