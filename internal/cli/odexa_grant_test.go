package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/odexa-gateway/caddy-odexa/internal/base/watch"
	"github.com/odexa-gateway/caddy-odexa/internal/client/grant"
	"github.com/odexa-gateway/caddy-odexa/internal/client/grant/jwk"
	"github.com/odexa-gateway/caddy-odexa/odexa"
)

const licensingPolicy = `{
	"protocol_version": "1.2.0-draft.1", "policy_id": "https://publisher.example/p", "revision": 1,
	"origin": "https://publisher.example", "default": "no_grant",
	"issued_at": "2020-01-01T00:00:00Z", "expires_at": "2021-01-01T00:00:00Z",
	"resources": [{"id": "guides", "selectors": [{"type": "directory_prefix", "path": "/guides/", "query": "any"}]}],
	"rules": [{"id": "paid", "resource_ids": ["guides"], "actions": ["retrieve", "store"],
		"purposes": ["internal_knowledge"], "effect": "require_agreement", "obligations": []}]}`

const grantArguments = "--key keys/private.jwk --policy odexa.json --subject acme --resources guides --actions retrieve,store --purposes internal_knowledge --ttl 90d"

func runCommand(cmd *cobra.Command, arguments string) (stdout, stderr string, err error) {
	var out, errOut strings.Builder
	cmd.SetOut(&out)
	cmd.SetErr(&errOut)
	cmd.SetArgs(strings.Fields(arguments))
	cmd.SilenceUsage = true
	err = cmd.Execute()
	return out.String(), errOut.String(), err
}

// inLicensingFolder moves to a folder with a policy and a key, whose id it returns.
func inLicensingFolder(t *testing.T) string {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("odexa.json", []byte(licensingPolicy), 0o600); err != nil {
		t.Fatal(err)
	}
	var files keyFiles
	if out, _, err := runCommand(keygenCommand(), "--out keys --json"); err != nil || json.Unmarshal([]byte(out), &files) != nil {
		t.Fatalf("keygen: %q, %v", out, err)
	}
	return files.KeyID
}

func TestGrantsOutliveARotation(t *testing.T) {
	first := inLicensingFolder(t)
	if info, err := os.Stat("keys/private.jwk"); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("private.jwk: %v, %v", info, err)
	}
	if _, _, err := runCommand(keygenCommand(), "--out keys"); !strings.Contains(fmt.Sprint(err), "--rotate") {
		t.Errorf("second keygen: %v", err)
	}
	before, note, _ := runCommand(grantCommand(), grantArguments)
	if _, _, err := runCommand(keygenCommand(), "--out keys --rotate"); err != nil {
		t.Fatal(err)
	}
	var after issuedGrant
	if out, _, err := runCommand(grantCommand(), grantArguments+" --json"); json.Unmarshal([]byte(out), &after) != nil {
		t.Fatalf("grant: %q, %v", out, err)
	}
	keys, _ := watch.Parse("keys/public.jwks", watch.MaxKeyFile, jwk.ParseSet)
	policy, _ := odexa.ParsePolicy([]byte(licensingPolicy))
	for token, id := range map[string]string{strings.TrimSuffix(before, "\n"): note, after.Token: after.ID} {
		a, err := grant.NewVerifier().Verify(token, policy, keys, nil, time.Now().Add(89*24*time.Hour))
		if err != nil || !strings.Contains(id, a.ID) || a.Actions != odexa.Retrieve|odexa.Store {
			t.Errorf("%+v, %v", a, err)
		}
	}
	out, _, _ := runCommand(directoryCommand(), "--key keys/private.jwk --key keys/private."+first+".jwk")
	if listed, err := jwk.ParseSet([]byte(out)); err != nil || len(listed) != 2 || listed[first] == nil {
		t.Errorf("directory: %s, %v", out, err)
	}
}

func TestGrantRefusals(t *testing.T) {
	inLicensingFolder(t)
	for extra, want := range map[string]string{
		"--purposes model_training": "no rule", "--resources news": `no resource "news"`, "--actions read": "read",
		"--ttl 90": "--ttl", "--ttl 0d": "--ttl",
		"--key keys/public.jwks": "keys/public.jwks: not a private", "--policy keys/public.jwks": "keys/public.jwks",
	} {
		if out, _, err := runCommand(grantCommand(), grantArguments+" "+extra); out != "" || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", extra, err, want)
		}
	}
}
