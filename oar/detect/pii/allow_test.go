package pii_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/testkit/fake"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/detecttest"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/pii"
)

func allowing(t *testing.T, entries ...string) *pii.Detector {
	t.Helper()
	d, err := pii.New(pii.Options{Types: []string{pii.Email, pii.Phone, pii.Card, pii.IBAN, pii.SSN, pii.IP}, Allow: entries})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestAllowAddressesAndDomains(t *testing.T) {
	detecttest.Check(t, allowing(t, "Info@Shop.example", "jörg@bücher.de", "Corp.com.", "203.0.113.7", "2001:DB8:0:0::1:2"), "",
		"info@shop.example INFO@SHOP.EXAMPLE mailto:info@shop.example?x", "Write¦info@shop.example", "in\u00adfo@shop.example",
		"«ann@shop.example» «xinfo@shop.example» «info@eu.shop.example» «info@shop.example.org»",
		"JÖRG@bücher.de jörg@xn--bcher-kva.de", "a@corp.com b@eu.CORP.com «c@notcorp.com» «d@corp.com.au» «corp.com@b.org»",
		"203.0.113.7 «203.0.113.8» 2001:db8::1:2",
	)
}

// Each form of a number, given as the entry, allows all the others and no other number.
func TestAllowPhoneInAnyForm(t *testing.T) {
	numbers := [][]string{
		{"+1 415 555 0123", "(415) 555-0123", "415.555.0123", "1-415-555-0123", "+14155550123", "4155550123", "001-415-555-0123"},
		{"+44 20 7946 0958", "020 7946 0958", "+44 (0)20 7946\u00a00958", "0044 20 7946 0958", "011 44 20 7946 0958", "(+44) 20-7946-0958"},
		{"+1 207 946 0958"},
		{"+44 113 496 0000", "0113 496 0000"},
		{"+39 06 6988 4857", "06 6988 4857"},
		{"+7 495 123-45-67", "8 (495) 123-45-67"},
		{"+1 415 556 0123", "415-556-0123"},
	}
	for i, forms := range numbers {
		for _, entry := range forms {
			d := allowing(t, entry)
			detecttest.Check(t, d, pii.Phone, "Tel: "+entry+" ext. 12")
			for j, others := range numbers {
				for _, other := range others {
					if i != j {
						other = found(other)
					}
					detecttest.Check(t, d, pii.Phone, "Tel: "+other)
				}
			}
		}
	}
}

func TestAllowedPhoneBeforeAnotherFigure(t *testing.T) {
	detecttest.Check(t, allowing(t, "+14155550123", "+44 20 7946 0958", "555 0199"), pii.Phone,
		"Call (415) 555-0123 24/7", "Tel 020 7946 0958 24 hours", "Tel +44 20 7946 0958 / «020 7946 0959»", "Tel «555 0199 123»",
	)
}

func TestAllowOtherNumbers(t *testing.T) {
	card, iban := fake.Card(), fake.IBANOf("GB", "WEST12345698765432")
	detecttest.Check(t, allowing(t, inFours(card, "-"), strings.ToLower(inFours(iban, " ")), "219099999"), "",
		card, inFours(card, " "), iban, "219-09-9999", found(fake.Card()), found(fake.IBAN()), "«219-09-9998»",
	)
}

func TestBadAllowEntry(t *testing.T) {
	for entry, want := range map[string]string{
		"": "an entry is", "Acme": "an entry is", "com": "an entry is", "*.example.org": "an entry is", "https://example.org/": "an entry is",
		"tel:+14155550123": "an entry is", "a.org,b.org": "an entry is", "+44": "in quotes", "7946": "in quotes", strings.Repeat("1", 20): "more than 19",
		"@example.org": "domain alone", "*@example.org": "domain alone", "mailto:a@b.org": "not an address", "a@b@c.org": "not an address", "a@": "not an address",
	} {
		_, err := pii.New(pii.Options{Allow: []string{entry}})
		if message := fmt.Sprint(err); !strings.Contains(message, fmt.Sprintf("allow %q", entry)) || !strings.Contains(message, want) {
			t.Errorf("%q: error = %v, want %q", entry, err, want)
		}
	}
}
