package ipproof

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

const (
	// maxPrefixes bounds a list. The longest real ones have a few thousand.
	maxPrefixes = 100_000
	// No operator holds a wider block than these, so a list with one is broken.
	minBitsV4 = 8
	minBitsV6 = 19
)

// ranges is sorted, and no prefix in it contains another.
type ranges []netip.Prefix

func (r ranges) contains(addr netip.Addr) bool {
	i, found := slices.BinarySearchFunc(r, addr, func(p netip.Prefix, a netip.Addr) int { return p.Addr().Compare(a) })
	return found || i > 0 && r[i-1].Contains(addr)
}

// parseList reads the JSON prefix format, a web page that shows it (as
// Amazon's do), or one address or prefix to a line.
func parseList(data []byte) (ranges, error) {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF")))
	read := plainEntries
	if bytes.HasPrefix(data, []byte("{")) {
		read = jsonEntries
	} else if bytes.HasPrefix(data, []byte("<")) {
		read = pageEntries
	}
	entries, err := read(data)
	if err != nil {
		return nil, err
	}
	return newRanges(entries)
}

func plainEntries(data []byte) (entries []string, _ error) {
	for line := range strings.Lines(string(data)) {
		line, _, _ = strings.Cut(line, "#")
		entries = append(entries, strings.Fields(line)...)
	}
	return entries, nil
}

// jsonEntries ignores what follows the object, which on a page is more text.
func jsonEntries(data []byte) (entries []string, _ error) {
	var file struct {
		Prefixes []struct {
			V4    string `json:"ipv4Prefix"`
			V6    string `json:"ipv6Prefix"`
			AWSV4 string `json:"ip_prefix"`
			AWSV6 string `json:"ipv6_prefix"`
		} `json:"prefixes"`
	}
	if err := json.NewDecoder(bytes.NewReader(data)).Decode(&file); err != nil {
		return nil, fmt.Errorf("not a JSON list of prefixes: %w", err)
	}
	for _, p := range file.Prefixes {
		entries = append(entries, strings.Fields(p.V4+" "+p.V6+" "+p.AWSV4+" "+p.AWSV6)...)
	}
	return entries, nil
}

// pageEntries finds the JSON format in the text of a web page.
func pageEntries(data []byte) ([]string, error) {
	var text []byte
	page := html.NewTokenizer(bytes.NewReader(data))
	for kind := page.Next(); kind != html.ErrorToken; kind = page.Next() {
		if kind == html.TextToken {
			text = append(text, page.Text()...)
		}
	}
	start := bytes.Index(text, []byte(`"prefixes"`))
	if start < 0 {
		return nil, errors.New("a web page with no list of prefixes")
	}
	return jsonEntries(append([]byte("{"), bytes.ReplaceAll(text[start:], []byte("\u00A0"), []byte(" "))...))
}

func newRanges(entries []string) (ranges, error) {
	if len(entries) == 0 || len(entries) > maxPrefixes {
		return nil, fmt.Errorf("the list has %d entries, want 1 to %d", len(entries), maxPrefixes)
	}
	all := make(ranges, len(entries))
	for i, entry := range entries {
		prefix, err := parsePrefix(entry)
		if err != nil {
			return nil, fmt.Errorf("entry %d, %.64q: %w", i+1, entry, err)
		}
		all[i] = prefix
	}
	slices.SortFunc(all, func(a, b netip.Prefix) int { return cmp.Or(a.Addr().Compare(b.Addr()), a.Bits()-b.Bits()) })
	outermost := all[:1]
	for _, p := range all[1:] {
		if !outermost[len(outermost)-1].Contains(p.Addr()) {
			outermost = append(outermost, p)
		}
	}
	return outermost, nil
}

func parsePrefix(entry string) (netip.Prefix, error) {
	if addr, err := netip.ParseAddr(entry); err == nil {
		addr = addr.Unmap()
		return addr.Prefix(addr.BitLen())
	}
	prefix, err := netip.ParsePrefix(entry)
	if err != nil {
		return prefix, errors.New("not an address or prefix")
	}
	if prefix.Bits() < minBitsV4 || prefix.Addr().Is6() && prefix.Bits() < minBitsV6 {
		return prefix, errors.New("too wide to be one operator's")
	}
	return prefix.Masked(), nil
}
