package grant

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/odexa-gateway/caddy-odexa/internal/record/folder"
)

func revokes(r *Revocations, id, subject string) bool {
	a := newProven(Agreement{ID: id, Subject: subject, Origin: policy.Origin, PolicyID: policy.ID}, time.Time{})
	return errors.Is(a.inForce(policy, r, now), errRevoked)
}

func TestASubjectIsReadAsItsWriterMeantIt(t *testing.T) {
	for subject, lines := range map[string][]string{
		"Café Corp": {
			`sub:Café Corp`, `sub:"Café Corp"`, `sub: 'Café Corp'`, `sub:“Café Corp”`, `sub:‘Café Corp’`, `sub:"Caf\u00e9 Corp"`,
			`SUB:CAFÉ CORP`, "sub:Cafe\u0301 Corp", "sub:Café\u00a0Corp", "\tsub :  Café \t Corp ", "sub:Ｃａｆé Corp", "sub:Café\u200b Corp\u200e",
			`sub:Café Corp # left`, `sub:"Café Corp" # the "old" one`, `sub:"Café Corp"# left`,
			"\uFEFFsub:Café Corp\r\n", "# caf\xe9\rsub:Café Corp",
		},
		"O'Neil - Straße":      {`sub:O’Neil – STRASSE`, `sub:"O'Neil - Straße"`},
		`"Acme"`:               {`sub:"Acme"`, `sub:"\"Acme\""`, `sub:'"Acme"'`},
		`Café "Corp"`:          {`sub:Café "Corp"`},
		"Acme, Inc. (UK)":      {`sub:Acme, Inc. (UK)`},
		"https://acme.example": {`sub:https://acme.example`},
		`CORP\ann`:             {`sub:CORP\ann`, `sub:"CORP\\ann"`},
		"A -- B":               {`sub:"A -- B"`},
		"user #1":              {`sub:"user #1" # left`},
	} {
		for _, line := range lines {
			r, err := ParseRevocations([]byte(line))
			if err != nil || !revokes(r, "id", subject) {
				t.Errorf("%q does not revoke %q: %v", line, subject, err)
			}
			if revokes(r, "id", subject+" Two") || revokes(r, "id", "Cafe Corp") || revokes(r, "", "") {
				t.Errorf("%q revokes another licensee", line)
			}
		}
	}
}

func TestOtherLicenseesAreNotRevoked(t *testing.T) {
	r := must(ParseRevocations([]byte("sub:O'Neil\nsub:\"a // b\"\nsub:x-y\nacme\nAb1")))
	for _, subject := range []string{"ONeil", "a", "x y", "xy", "acme"} {
		if revokes(r, "ab1", subject) {
			t.Errorf("%q is revoked", subject)
		}
	}
}

func TestAGrantIsRevokedByItsIDOrToken(t *testing.T) {
	token, _ := issue(key)
	id := must(NewVerifier().Verify(token, policy, keys, nil, now)).ID
	for _, line := range []string{id, strings.ToLower(id), " " + id + " # left", token} {
		r, err := ParseRevocations([]byte(line))
		if err != nil || !revokes(r, id, "anyone") || len(r.foreignIDs) > 0 {
			t.Errorf("%.40q does not revoke the grant: %v", line, err)
		}
	}
}

func TestRevocationErrors(t *testing.T) {
	token, _ := issue(key)
	for text, want := range map[string]string{
		"a\r\nb, c":          "line 2: want a grant's id",
		"Café Corp":          "want a grant's id",
		`"sub:Acme"`:         "want a grant's id",
		"subject:Acme":       "want a grant's id",
		"sub=Acme":           "want a grant's id",
		"jti:abc":            "want a grant's id",
		"Bearer " + token:    "want a grant's id",
		"sub:":               "want a subject",
		"sub":                "want a subject",
		`sub:""`:             "want a subject",
		"sub: # nobody":      "want a subject",
		"sub:a\x1b[0m":       "control characters",
		`sub:"CORP\user"`:    "backslash",
		"sub:Acme*":          "want one subject",
		"sub:a#b":            "want one subject",
		"sub:a, sub:b":       "want one subject",
		`sub:"a", "b"`:       "want one subject",
		`sub:"Acme`:          "want one subject",
		`sub:Acme"`:          "want one subject",
		"sub:Acme,":          "want one subject",
		"sub:Acme // left":   "want one subject",
		"sub:<Acme>":         "want one subject",
		"sub:„Acme“":         "want one subject",
		"sub:« Acme »":       "want one subject",
		"sub:`Acme`":         "want one subject",
		token[:200]:          "cut short",
		"\xff\xfea\x00":      "UTF-8",
		"sub:Caf\xe9":        "UTF-8",
		"a b\nsub:c\nsub:\n": "line 3",
	} {
		if _, err := ParseRevocations([]byte(text)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), token[:20]) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func TestABrokenEditRestoresNothingAndHoldsNothingBack(t *testing.T) {
	path := filepath.Join(t.TempDir(), "revoked.txt")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("sub:a")
	core, logged := observer.New(zap.WarnLevel)
	file := must(OpenRevocationFile(t.Context(), RevocationOptions{Path: path, Storage: folder.Folder(t.TempDir()), Logger: zap.New(core)}))
	for _, step := range []struct{ text, revoked, report string }{
		{"sub:b\nnot one word", "ab", "revoked.txt: line 2"},
		{"", "ab", "has become empty"},
		{"\uFEFF \r\n\x00", "ab", "has become empty"},
		{"sub:c", "c", "<nil>"},
		{"# nobody", "", "<nil>"},
		{"\nCUTSHORT", "", "<nil>"},
	} {
		write(step.text)
		_, first := file.Poll(t.Context())
		_, second := file.Poll(t.Context())
		revoked := ""
		for _, subject := range []string{"a", "b", "c"} {
			if revokes(file.Get(), "id", subject) {
				revoked += subject
			}
		}
		if err := errors.Join(first, second); revoked != step.revoked || !strings.Contains(fmt.Sprint(err), step.report) {
			t.Errorf("%q: revoked %q, and reported %v", step.text, revoked, err)
		}
	}
	if all := logged.All(); len(all) != 1 || fmt.Sprint(all[0].ContextMap()["lines"]) != "[2]" {
		t.Errorf("the warnings are %v", all)
	}
}

func TestAnEmptiedFileOutlastsAReloadWithoutTheStorage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "revoked.txt")
	for _, text := range []string{"sub:a", ""} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		// The storage's directory is a file, so it can be neither read nor written.
		file := must(OpenRevocationFile(t.Context(), RevocationOptions{Path: path, Storage: folder.Folder(path), Logger: zap.NewNop()}))
		if _, err := file.Poll(t.Context()); err != nil || !revokes(file.Get(), "id", "a") {
			t.Errorf("%q restored the grant: %v", text, err)
		}
	}
}

func FuzzSubjectsCanBeRevoked(f *testing.F) {
	for _, subject := range []string{"Café Corp", `"a" b`, "a, b;", `'a' -- b`, "a sub:b"} {
		f.Add(subject)
	}
	f.Fuzz(func(t *testing.T, subject string) {
		r, err := ParseRevocations([]byte("sub:" + strconv.Quote(plainPunctuation.Replace(subject))))
		if revocable(subject) && (err != nil || !revokes(r, "id", subject)) {
			t.Errorf("a grant for %q could be issued but not revoked: %v", subject, err)
		}
	})
}
