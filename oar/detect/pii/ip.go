package pii

import (
	"bytes"
	"net/netip"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"
)

var (
	addressByte = scan.NewSet("0-9A-Fa-f.:")
	dottedByte  = scan.NewSet("0-9.")
)

// maxAddress is the length of the longest IPv6 address in text.
const maxAddress = 45

// findAddresses reports the IP addresses of a content.
func findAddresses(c *detect.Content, report func(detect.Span)) {
	findRuns(c, report, '.', dottedByte, isIPv4)
	findRuns(c, report, ':', addressByte, isIPv6)
}

// findRuns reports the addresses among the runs of an alphabet that hold a mark.
func findRuns(c *detect.Content, report func(detect.Span), mark byte, alphabet *scan.Set, accept func(text []byte, start, end int) bool) {
	for end := 0; ; {
		n := bytes.IndexByte(c.Text[end:], mark)
		if n < 0 {
			return
		}
		start := alphabet.SkipBack(c.Text, end+n, end)
		end = alphabet.Skip(c.Text, end+n, len(c.Text))
		if end-start < len("1.1.1.1") || end-start > 2*maxAddress {
			continue
		}
		if span, ok := addressIn(c, start, end, accept); ok {
			report(span)
		}
	}
}

// addressIn returns the longest address in a run, less the punctuation and the
// neighbours across a seam at either end.
func addressIn(c *detect.Content, start, end int, accept func(text []byte, start, end int) bool) (detect.Span, bool) {
	text := c.Text
	// In "source:2001:db8::1" the run starts inside the label.
	label := scan.Hex.Skip(text, start, end)
	if scan.StartsWord(c, start) && label > start {
		label = -1
	}
	for from, starts := start, 0; from < end && starts < maxCuts; from++ {
		if from > start && from != label+1 && !c.SeamAt(from) || !scan.StartsWord(c, from) {
			continue
		}
		starts++
		for to, ends := end, 0; to > from && ends < maxCuts; to-- {
			if !mayEndAddress(c, to, end) {
				continue
			}
			ends++
			if accept(text, from, to) {
				return scan.Span(from, to, IP), true
			}
		}
	}
	return detect.Span{}, false
}

// mayEndAddress reports whether an address can end at an offset within a run:
// at a seam, or before a few bytes that are punctuation or start the next word.
func mayEndAddress(c *detect.Content, at, runEnd int) bool {
	isTail := runEnd-at <= 3 && (scan.Hex.Count(c.Text[at:runEnd]) == 0 || scan.Letter.At(c.Text, runEnd))
	return (isTail || c.SeamAt(at)) && scan.EndsWord(c, at)
}

// isIPv4 tells an address from a version, a section's number and a mask.
func isIPv4(text []byte, start, end int) bool {
	if bytes.Count(text[start:end], []byte(".")) != 3 || scan.Byte(text, start-1) == '.' {
		return false
	}
	for _, before := range [...]string{"version ", "version: ", "version\n", "version=", "section ", "§", "§ ", "@", "=="} {
		if scan.HasFoldAt(text, start-len(before), before) && (before != "@" || text[start+1] == '.') {
			return false
		}
	}
	// A product's version follows its name and a slash: Chrome/120.0.0.0.
	product := scan.Byte(text, start-1) == '/' && scan.Letter.At(text, start-2)
	return !product && !scan.HasAt(text, start, "255.") && isHost(text[start:end])
}

// isIPv6 wants three groups, which a[1::2] and Face::add do not have; eight
// pairs of digits are a hardware address.
func isIPv6(text []byte, start, end int) bool {
	address := text[start:end]
	colons := bytes.Count(address, []byte(":"))
	if bytes.Contains(address, []byte("::")) {
		return colons >= 3 && scan.Digit.Count(address) > 0 && isHost(address)
	}
	return colons == 7 && len(address) != len("00:11:22:33:44:55:66:77") && isHost(address)
}

// isHost reports whether text is an address that can tell one machine from another.
func isHost(text []byte) bool {
	address, err := netip.ParseAddr(string(text))
	return err == nil && !address.IsLoopback() && !address.IsUnspecified() && !address.IsMulticast()
}
