package registry

import "strings"

// tokenBytes maps each byte of a token to lower case, and any other to zero.
var tokenBytes = func() (table [256]byte) {
	for _, b := range []byte("abcdefghijklmnopqrstuvwxyz0123456789-_") {
		table[b] = b
		table[strings.ToUpper(string(b))[0]] = b
	}
	return table
}()

func tokenEnd(s string, i int) int {
	for i < len(s) && tokenBytes[s[i]] != 0 {
		i++
	}
	return i
}

// Match returns the first crawler that userAgent names at or after an offset,
// and the offset from which to look for another. It returns nil when there is none.
func (r *Registry) Match(userAgent string, from int) (crawler *Crawler, next int) {
	for start := from; start < len(userAgent); start++ {
		first := tokenBytes[userAgent[start]]
		if first == 0 {
			continue
		}
		end := tokenEnd(userAgent, start)
		if r.lengths[first]>>uint(end-start)&1 != 0 {
			var lower [maxTokenLength]byte
			for i := start; i < end; i++ {
				lower[i-start] = tokenBytes[userAgent[i]]
			}
			if c := r.byToken[string(lower[:end-start])]; c != nil && c.claimedBetween(userAgent[:start], userAgent[end:]) {
				return c, end
			}
		}
		start = end
	}
	return nil, len(userAgent)
}

// claimedBetween tells a client's own name from a mention of the token: feed
// readers say that they are "like Googlebot", and Bing's link previews and
// advert checks point at bingbot.htm.
func (c *Crawler) claimedBetween(before, after string) bool {
	const like = "like "
	switch {
	case len(before) >= len(like) && strings.EqualFold(before[len(before)-len(like):], like):
		return false
	case strings.HasPrefix(after, "/") && len(after) > 1 && after[1]-'0' < 10:
		return true
	case c.CommonWord:
		return before == ""
	}
	inAddress := strings.HasSuffix(before, "/") || strings.HasSuffix(before, ".") || strings.HasSuffix(before, "@") ||
		strings.HasPrefix(after, "@")
	return !inAddress
}
