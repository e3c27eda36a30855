package pii

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/net/publicsuffix"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"
)

// maxDomain is the length of the longest domain name (RFC 1035 §2.3.4).
const maxDomain = 255

var (
	// RFC 5322 also allows "=", "&", "/" and more, but in running text those
	// nearly always come before an address, as in "?to=a@b.org".
	localByte     = scan.NewSet("0-9A-Za-z._%+'-")
	localTrim     = scan.NewSet(".'%+-")
	domainByte    = scan.NewSet("0-9A-Za-z.-")
	userinfo      = scan.NewSet("0-9A-Za-z._~%!$*+=:-")
	unescapedByte = scan.NewSet("!#-&(-;=?-~")
	pathStart     = scan.NewSet("A-Za-z/~")
)

// findEmails reports the address around each "@" that has one.
func (d *Detector) findEmails(c *detect.Content, report func(detect.Span)) {
	// floor is the end of the last address, before which the next cannot start.
	floor := 0
	for at := 0; ; at++ {
		n := bytes.IndexByte(c.Text[at:], '@')
		if n < 0 {
			return
		}
		at += n
		start := localStart(c, at, floor)
		if start == at {
			continue
		}
		end := domainEnd(c, at+1)
		if end < 0 || isLogin(c.Text, start, at, end) || isMessageID(c.Text, start, at) || !d.wantsDomain(c, at+1, end) {
			continue
		}
		report(scan.Span(start, end, Email))
		floor = end
		at = end - 1
	}
}

// localStart returns where the local part that ends at the "@" starts.
func localStart(c *detect.Content, at, floor int) int {
	start := at
	for start > floor {
		r, size := utf8.DecodeLastRune(c.Text[floor:start])
		isEllipsis := r == '.' && scan.HasAt(c.Text, start, "..")
		if isEllipsis || !localByte[c.Text[start-1]] && !continuesWord(r, c.Text[start:at]) {
			break
		}
		start -= size
	}
	if start < at && scan.AfterEscape(c.Text, start+1) && start+1 < at {
		start++
	}
	// A quote after a letter or two opens a literal, as in u'a@b.org'; in
	// o'neil@b.org it does not.
	if quote := bytes.IndexByte(c.Text[start:at], '\''); quote >= 0 && closesQuote(c.Text, at) && scan.Byte(c.Text, start-1) != '\'' {
		start += quote
	}
	start = localTrim.Skip(c.Text, start, at)
	for invisibleAt(c.Text, start) > 0 {
		start += invisibleAt(c.Text, start)
	}
	for i := start + 1; i < min(at, start+maxWord); i++ {
		if c.SeamAt(i) && scan.Alnum[c.Text[i]] && isEmailLabel(c.Text[start:i]) {
			return i
		}
	}
	return start
}

// closesQuote reports whether a single quotation mark follows the domain after an "@".
func closesQuote(text []byte, at int) bool {
	end := domainByte.Skip(text, at+1, at+maxDomain)
	return scan.Byte(text, end) == '\'' && !scan.Letter.At(text, end+1)
}

// continuesWord reports whether r, which is not ASCII, belongs to the same word
// as its neighbour. Scripts written without spaces end where Latin text begins.
func continuesWord(r rune, neighbour []byte) bool {
	if r < utf8.RuneSelf || !scan.IsWordRune(r) {
		return isInvisible(r)
	}
	return !scan.Alnum.At(neighbour, 0) || !scan.IsUnspaced(r)
}

// isInvisible recognises the soft hyphen and the zero-width characters, with which typesetting breaks a long word.
func isInvisible(r rune) bool {
	return r == '\u00ad' || r >= '\u200b' && r <= '\u200d' || r == '\u2060'
}

// invisibleAt returns the size of the invisible character at an offset, or 0.
func invisibleAt(text []byte, i int) int {
	if r, size := utf8.DecodeRune(text[i:]); isInvisible(r) {
		return size
	}
	return 0
}

// domainEnd returns the end of the longest domain name at start, or -1.
func domainEnd(c *detect.Content, start int) int {
	text := c.Text
	end := start
	for limit := min(len(text), start+maxDomain); end < limit; {
		end = domainByte.Skip(text, end, limit)
		r, size := utf8.DecodeRune(text[end:])
		if !continuesWord(r, text[end-1:end]) {
			break
		}
		end += size
	}
	if n := bytes.Index(text[start:end], []byte("..")); n >= 0 {
		end = start + n
	}
	if start == end || text[start] == '.' || text[start] == '-' || isVersionOrScale(text[start:end]) {
		return -1
	}
	for {
		dot := start + bytes.LastIndexByte(text[start:end], '.')
		if dot <= start {
			return -1
		}
		if n := topLevelEnd(c, dot+1, end); n > 0 && !startsSentence(text[start:n], dot-start) {
			return n
		}
		end = dot
	}
}

// topLevelEnd returns the end of the top-level domain that the label at
// [start, end) is, or begins with up to a seam or a hyphen; otherwise -1.
func topLevelEnd(c *detect.Content, start, end int) int {
	start += invisibleAt(c.Text[:end], start)
	for i := min(end, start+63); i >= start+2; i-- {
		if (i == end || c.Text[i] == '-' || c.SeamAt(i) || invisibleAt(c.Text, i) > 0) && isTopLevel(c.Text[start:i]) {
			return i
		}
	}
	return -1
}

// startsSentence recognises a missing space, as in "a@b.com.Click here".
func startsSentence(domain []byte, dot int) bool {
	previous := bytes.LastIndexByte(domain[:dot], '.')
	return previous > 0 && scan.Upper[domain[dot+1]] && scan.Lower[domain[dot+2]] &&
		scan.Lower.All(domain[previous+1:dot]) && isTopLevel(domain[previous+1:dot])
}

// isTopLevel reports whether a label is a top-level domain that exists or is reserved.
func isTopLevel(label []byte) bool {
	if len(label) < 2 {
		return false
	}
	if label[0] >= utf8.RuneSelf {
		return utf8.RuneCount(label) >= 2 && utf8.Valid(label)
	}
	var buffer [maxWord]byte
	name := scan.AppendLower(buffer[:0], label)
	switch string(name) {
	case "example", "test", "invalid", "local", "internal", "lan", "corp":
		return true
	case "za":
		// The public suffix list has only the second level of this domain.
		return true
	}
	_, delegated := publicsuffix.PublicSuffix("x." + string(name))
	return delegated
}

// isVersionOrScale recognises what follows the "@" of pkg@v1.2.3.zip and logo@2x.mov.
func isVersionOrScale(domain []byte) bool {
	domain = bytes.TrimPrefix(domain, []byte("v"))
	n := scan.Digit.Skip(domain, 0, len(domain))
	return n > 0 && (scan.Byte(domain, n) == '.' && scan.Digit.At(domain, n+1) || n == 1 && scan.HasAt(domain, n, "x."))
}

// isLogin recognises a user at a host: in a URL, in git@host:path or in user:password@host.
func isLogin(text []byte, start, at, end int) bool {
	if string(text[start:at]) == "git" && scan.Byte(text, end) == ':' && pathStart.At(text, end+1) {
		return true
	}
	if scan.HasAt(text, start-1, ":password@") {
		return true
	}
	user := userinfo.SkipBack(text, start, start-maxDomain)
	return scan.HasAt(text, user-3, "://") && !scan.HasFoldAt(text, user-9, "mailto") || endsPassword(text, start)
}

// endsPassword reports whether an offset lies in the password of a URL that
// was not escaped. Were its tail taken for an address, the finding would
// overlap the secret's, and the response would be withheld (OAR-OPS-16).
func endsPassword(text []byte, i int) bool {
	before := text[unescapedByte.SkipBack(text, i, i-maxWord*4):i]
	scheme, rest, _ := bytes.Cut(before, []byte("://"))
	user, password, found := bytes.Cut(rest, []byte(":"))
	port := scan.Digit.Skip(password, 0, 5)
	_, afterHost, _ := bytes.Cut(password, []byte("@"))
	switch {
	case !found, bytes.ContainsAny(user, "/?,;|"), port > 0 && !scan.Alnum.At(password, port), bytes.ContainsAny(afterHost, "/?,;|"):
		return false
	default:
		return bytes.IndexByte(password, '/') < 0 || !bytes.Contains(scheme, []byte("http"))
	}
}

// isMessageID recognises the name of a message (RFC 5322 §3.6.4) by its header,
// or by the time stamp, dot and serial number that mail programs make it of.
func isMessageID(text []byte, start, at int) bool {
	for _, header := range [...]string{"message-id: <", "in-reply-to: <", "references: <"} {
		if scan.HasFoldAt(text, start-len(header), header) {
			return true
		}
	}
	stamp := scan.Hex.Skip(text, start, at)
	return stamp-start >= 8 && text[stamp] == '.' && scan.Digit.Count(text[start:stamp]) >= 4 && scan.Lower.Count(text[start:at]) == 0
}

// wantsDomain reports whether the domain at [start, end), or the part of it
// before a seam, is one that the detector was narrowed to.
func (d *Detector) wantsDomain(c *detect.Content, start, end int) bool {
	if len(d.emailDomains) == 0 {
		return true
	}
	for i := end; i > start; i-- {
		if (i == end || c.SeamAt(i)) && d.emailDomains.covers(foldAddress(c.Text[start:i])) {
			return true
		}
	}
	return false
}

// isEmailLabel reports whether word is a caption that markup may set right
// against an address. Any other word might be the start of the address.
func isEmailLabel(word []byte) bool {
	var buffer [maxWord]byte
	switch string(scan.AppendLower(buffer[:0], word)) {
	case "email", "e-mail", "mail", "contact", "address", "author", "from", "to", "cc", "key", "value", "label", "user", "username", "login":
		return true
	}
	return false
}
