package netguard

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/base/watch"
)

func TestRoots(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	root := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	padded := func(size int) string { return root + strings.Repeat("\n", size-len(root)) }
	for _, c := range []struct{ file, want string }{
		{"\uFEFF" + strings.ReplaceAll(root, "\n", "\r\n"), "<nil>"},
		{padded(watch.MaxKeyFile), "<nil>"},
		{padded(watch.MaxKeyFile + 1), "ca.pem: the file is larger than 16777216 bytes"},
		{string(server.Certificate().Raw), "ca.pem has no PEM certificate"},
	} {
		path := filepath.Join(t.TempDir(), "ca.pem")
		if err := os.WriteFile(path, []byte(c.file), 0o600); err != nil {
			t.Fatal(err)
		}
		roots, err := Roots(path)
		if err == nil {
			_, err = server.Certificate().Verify(x509.VerifyOptions{Roots: roots, CurrentTime: server.Certificate().NotBefore})
		}
		if !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%.20q: got %v, want %s", c.file, err, c.want)
		}
	}
}
