package pii

import (
	"slices"

	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"
)

// The lengths of a payment card number (ISO/IEC 7812).
const minCard, maxCard = 12, 19

// issuer is a range of first four digits, with the lengths in use there.
type issuer struct{ low, high, shortest, longest int }

var issuers = []issuer{
	{4000, 4999, 16, 16}, {4000, 4999, 13, 13}, {4000, 4999, 19, 19}, // Visa
	{5100, 5599, 16, 16}, {2221, 2720, 16, 16}, // Mastercard
	{3400, 3499, 15, 15}, {3700, 3799, 15, 15}, // American Express
	{3000, 3059, 14, 16}, {3095, 3095, 14, 16}, {3600, 3699, 14, 16}, {3800, 3999, 14, 16}, // Diners Club
	{3500, 3599, 16, 16}, {3528, 3589, 17, 19}, {1800, 1800, 15, 15}, {2131, 2131, 15, 15}, // JCB
	{6000, 6999, 16, 16}, {8100, 8299, 16, 16}, // Discover, UnionPay, RuPay and others
	{6011, 6011, 19, 19}, {6200, 6299, 17, 19}, {6440, 6599, 19, 19},
	{2200, 2205, 16, 19}, {9792, 9792, 16, 16}, // Mir, Troy
	{5000, 5099, 16, 16}, // Dankort, Elo, Verve
	// Maestro
	{5018, 5018, 12, 19}, {5020, 5020, 12, 19}, {5038, 5038, 12, 19}, {5600, 5899, 12, 12}, {5600, 5899, 16, 16}, {5600, 5899, 19, 19},
	{6304, 6304, 12, 19}, {6390, 6390, 12, 19}, {6759, 6759, 12, 19}, {6761, 6763, 12, 19}, {604, 604, 12, 19},
}

// isCard accepts a number that passes Luhn's check if it is labelled as a card,
// or if it has an issuer's prefix and length and is written as cards are.
func (s *search) isCard() bool {
	if s.digits < minCard || s.plus || !s.isGroupedAsCard() {
		return false
	}
	var buffer [maxCard]byte
	digits := s.appendDigits(buffer[:0])
	usualLength := s.digits == 15 || s.digits == 16
	valid := passesLuhn(digits)
	issued := valid && isIssued(digits)
	if !valid || !issued && (digits[0] < '2' || s.isBeforeFigure()) {
		// What the text calls a credit card number needs no check. Mistyped, it is still nearly all there.
		return usualLength && digits[0] != '0' && s.label().is(certain)
	}
	label := s.label()
	isHexDump := s.count > 1 && s.groups[0].size() == 8
	switch {
	case label.topic == cardTopic:
		return issued || label.is(direct)
	case !issued, s.attached, isHexDump, s.separators == space && s.isInRow():
		return false
	case s.count == 1 && !usualLength && (s.isInArray() || s.isAmongIntegers() || isBarcode(digits)):
		return false
	case s.count == 1 || s.digits < 14:
		return !s.isLabelledOtherThanCard(label, usualLength)
	}
	return true
}

// isLabelledOtherThanCard reports whether a label outweighs a card's prefix, length and check digit.
func (s *search) isLabelledOtherThanCard(l label, usualLength bool) bool {
	switch {
	case l.topic.speaksAgainst(), l.namesPhone() && s.digits < maxPhone:
		return true
	case usualLength:
		// A bank statement calls a card an account, so only the rarer lengths give way to that word.
		return false
	}
	return l.is(otherName) || l.topic == bankTopic && (l.is(named) || l.is(direct) && s.digits == minCard)
}

// isIssued reports whether some issuer's cards have the prefix and the length of a number.
func isIssued(digits []byte) bool {
	prefix := atoi(digits[:4])
	return slices.ContainsFunc(issuers, func(i issuer) bool {
		return i.low <= prefix && prefix <= i.high && i.shortest <= len(digits) && len(digits) <= i.longest
	})
}

// isGroupedAsCard accepts 4-4-4-4, 4-6-5 and the like, with one kind of separator.
func (s *search) isGroupedAsCard() bool {
	if s.count == 1 {
		return true
	}
	if s.separators&(bracket|slash) != 0 || s.separators&dot != 0 && s.count < 3 {
		return false
	}
	for k, g := range s.groups[1:s.count] {
		if g.separator != s.groups[1].separator || g.size() < 4 && k+2 < s.count {
			return false
		}
	}
	first := s.groups[0].size()
	return first == 4 && s.count > 2 || (first == 6 || first == 8) && s.digits >= 16
}

// isInRow reports whether the groups are some of a longer row of four-digit figures.
func (s *search) isInRow() bool {
	if s.afterFigure && s.start >= 5 && scan.Digit.All(s.text[s.start-5:s.start-1]) {
		return true
	}
	return s.isBeforeFigure() && (s.digits < 15 || s.groups[s.count].size() == 4 && s.groupsRead == s.count+1)
}

// isInArray reports whether the number follows another and a comma, as in a program's table.
func (s *search) isInArray() bool {
	comma := whiteSpace.SkipBack(s.text, s.start, s.start-maxWord) - 1
	return comma < s.start-1 && comma != int(s.last.End) && scan.Byte(s.text, comma) == ',' &&
		scan.Digit.SkipBack(s.text, comma, comma-minCard) == comma-minCard
}

// isAmongIntegers reports whether the number is as long as a 64-bit integer, and
// two such numbers nearby are no cards. One random integer in a hundred reads as a card.
func (s *search) isAmongIntegers() bool {
	const long, reach = 17, 256
	if s.digits < long {
		return false
	}
	others := 0
	i := scan.Digit.SkipBack(s.text, max(s.start-reach, 0), s.start-reach-maxCard)
	for limit := min(s.end()+reach, len(s.text)); i < limit && others < 2; i++ {
		start := i
		i = scan.Digit.Skip(s.text, i, limit+maxCard+1)
		if size := i - start; size >= long && size <= maxCard+1 && !passesLuhn(s.text[start:i]) {
			others++
		}
	}
	return others == 2
}

// isBarcode reports whether digits are an EAN-13, which are far more common than cards of that length.
func isBarcode(digits []byte) bool {
	sum := 0
	for i, b := range digits {
		sum += int(b-'0') * (1 + i%2*2)
	}
	return len(digits) == 13 && sum%10 == 0
}

func passesLuhn(digits []byte) bool {
	const doubled = "0246813579" // the sum of the digits of twice each digit
	sum := 0
	i := len(digits) - 1
	for ; i > 0; i -= 2 {
		sum += int(digits[i]-'0') + int(doubled[digits[i-1]-'0']-'0')
	}
	if i == 0 {
		sum += int(digits[0] - '0')
	}
	return sum%10 == 0
}
