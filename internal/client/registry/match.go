package registry

import "strings"

func isTokenByte(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || isDigit(b) || b == '-' || b == '_'
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

// tokenEnd returns the offset at which the token that starts at i ends.
func tokenEnd(s string, i int) int {
	for i < len(s) && isTokenByte(s[i]) {
		i++
	}
	return i
}

// Match returns the first crawler that userAgent names at or after an offset,
// and the offset from which to look for another. It returns nil when there is none.
func (r *Registry) Match(userAgent string, from int) (crawler *Crawler, next int) {
	for start := from; start < len(userAgent); {
		end := tokenEnd(userAgent, start)
		if c := r.Lookup(userAgent[start:end]); c != nil && c.claimedBetween(userAgent[:start], userAgent[end:]) {
			return c, end
		}
		start = end + 1
	}
	return nil, len(userAgent)
}

// claimedBetween reports whether the token, with this text before and after it, is
// the client's own name and not a mere mention. Feed readers say that they are
// "like Googlebot", and Bing's link previews and advert checks link to bingbot.htm.
func (c *Crawler) claimedBetween(before, after string) bool {
	const like = "like "
	switch {
	case len(before) >= len(like) && strings.EqualFold(before[len(before)-len(like):], like):
		return false
	case strings.HasPrefix(after, "/") && len(after) > 1 && isDigit(after[1]):
		return true // A version follows.
	case c.CommonWord:
		return before == ""
	}
	inAddress := strings.HasSuffix(before, "/") || strings.HasSuffix(before, ".") || strings.HasSuffix(before, "@") ||
		strings.HasPrefix(after, "@")
	return !inAddress
}
