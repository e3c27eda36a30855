package pii

import (
	"strings"

	"golang.org/x/net/idna"
)

// domainSet holds domain names in lower case, each in ASCII and in Unicode.
type domainSet map[string]bool

func (s domainSet) add(domain string) error {
	spellings, err := domainSpellings(domain)
	for _, spelling := range spellings {
		s[spelling] = true
	}
	return err
}

// covers reports whether a name in lower case is one of the domains or lies under one.
func (s domainSet) covers(name string) bool {
	for name != "" && !s[name] {
		_, name, _ = strings.Cut(name, ".")
	}
	return name != ""
}

// domainSpellings returns a domain in ASCII and in Unicode.
func domainSpellings(domain string) ([]string, error) {
	profile := idna.New(idna.MapForLookup(), idna.VerifyDNSLength(true))
	ascii, err := profile.ToASCII(strings.TrimSuffix(domain, "."))
	if err != nil {
		return nil, err
	}
	native, err := profile.ToUnicode(ascii)
	if err != nil {
		return nil, err
	}
	return []string{ascii, native}, nil
}

// foldAddress returns an address or a domain in lower case, without invisible characters.
func foldAddress(text []byte) string {
	return strings.Map(func(r rune) rune {
		if isInvisible(r) {
			return -1
		}
		return r
	}, strings.ToLower(string(text)))
}
