package pii

import (
	"bytes"
	"strings"
)

// phoneNumber is one reading of a phone number, for comparing two ways of writing it.
type phoneNumber struct {
	// country is the calling code, or "" for a number in national form.
	country string
	// national holds the other digits, without a leading zero.
	national string
	// leadingZero is set for a national form that starts with one.
	leadingZero bool
}

// trunkPrefixes holds, by calling code, the digits other than 0 that come before a national number.
var trunkPrefixes = map[string]string{"1": "1", "7": "8", "36": "6", "370": "8", "375": "80"}

// readPhone returns the readings of a phone number. There can be two, since 011
// starts both a call abroad from America and a number in Leeds.
func readPhone(text []byte) []phoneNumber {
	digits := withoutPunctuation(text)
	if bytes.IndexByte(text, '+') >= 0 {
		return []phoneNumber{internationalNumber(digits)}
	}
	readings := []phoneNumber{{national: strings.TrimPrefix(digits, "0"), leadingZero: strings.HasPrefix(digits, "0")}}
	for _, exitCode := range []string{"00", "011"} {
		if rest, found := strings.CutPrefix(digits, exitCode); found {
			readings = append(readings, internationalNumber(rest))
		}
	}
	return readings
}

// internationalNumber reads digits that start with a calling code, which "(0)" may follow.
func internationalNumber(digits string) phoneNumber {
	_, size := callingCode([]byte(digits))
	return phoneNumber{country: digits[:size], national: strings.TrimPrefix(digits[size:], "0")}
}

// isSameAs reports whether two readings can be one number. A national form does
// not say which country it is in, so it matches its digits after any calling code.
func (p phoneNumber) isSameAs(other phoneNumber) bool {
	if p.country == "" {
		p, other = other, p
	}
	switch {
	case other.country != "":
		return p == other
	case p.country == "":
		return p.national == other.national || "1"+p.national == other.national || p.national == "1"+other.national
	case p.country == "1" && other.leadingZero:
		return false // 020 7946 0958 is in London, and +1 207 946 0958 in Maine.
	}
	return other.national == p.national || other.national == p.country+p.national || other.national == trunkPrefixes[p.country]+p.national
}
