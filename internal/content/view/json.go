package view

// json reads src[i:end] as a sequence of tokens. It checks no grammar, so JSON
// Lines and malformed JSON are read too.
func (s *scanner) json(i, end int) {
	b, w := s.src[:end], s.out
	var keys *keySet
	if s.rec != nil {
		keys = newKeySet(b, i)
		defer keys.free(s.rec)
	}
	var members *memberFinder
	if h := s.headings; h != nil && h.search != nil {
		members = &memberFinder{headings: h, from: w.len()}
	}
	s.owner.hasKeys = true
	for i < end && !s.done {
		c := b[i]
		switch {
		case c == '"':
			j := findSpecial(b, i+1, '"')
			if j == end || b[j] != '"' || b[i+1]|0x20 == '{' || !s.put(w, i+1, j) {
				j = stringEnd(b, j)
				s.jsonString(b, i+1, j, keys)
			}
			i = j + 1
		case jsonPunctuation[c]:
			i++
			for i+8 <= end && word(b, i) == lowBits*' ' {
				i += 8
			}
			continue
		default:
			i = s.jsonBareToken(b, i)
		}
		if s.separate(w); members != nil {
			members.token(w, b, i)
		}
	}
}

// jsonPunctuation includes the record separator of RFC 7464.
var jsonPunctuation = setOf(whitespace + "{}[],:\x1e")

// stringEnd finds the closing quote at or after i, which is not in an escape.
func stringEnd(b []byte, i int) int {
	for {
		quote := findByte(b, i, '"')
		backslashes := 0
		for quote-backslashes > i && b[quote-backslashes-1] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 || quote == len(b) {
			return quote
		}
		i = quote + 1
	}
}

func isKey(b []byte, quote int) bool {
	return quote < len(b) && hasPrefix(b[skipSpace(b, quote+1):], ":")
}

func (s *scanner) jsonString(b []byte, i, j int, keys *keySet) {
	g := guard{quote: quoteJSON}
	if keys != nil && isKey(b, j) {
		g.wrap = keys.wrap
	}
	s.guarded(i, j, g, func(s *scanner, i, j int) { s.unescape(scriptEscapes, i, j, (*scanner).embedded) })
}

var scalarGuard = guard{
	quote: quoteJSON,
	wrap:  func(*recorder, editedToken) (string, string) { return `"`, `"` },
}

// jsonBareToken reads a number or a literal. Anything else is not JSON, and
// the rest of its line is read as a script, which covers JSONP and comments.
func (s *scanner) jsonBareToken(b []byte, i int) int {
	end, ok := scalarEnd(b, i)
	switch {
	case !ok:
		end = lineEnds.find(b, i)
		s.script(i, end)
	case !s.put(s.out, i, end):
		s.guarded(i, end, scalarGuard, (*scanner).literal)
	}
	return end
}

var (
	numberBytes    = setOf("0123456789+-.eE")
	followsAScalar = setOf(",]}\r\n\x1e")
	jsonLiterals   = [...]string{"true", "false", "null"}
)

// scalarEnd returns the end of the number or literal at i, and whether it is
// one and ends as a value does.
func scalarEnd(b []byte, i int) (end int, ok bool) {
	for end = i; end < len(b) && numberBytes[b[end]]; {
		end++
	}
	if end == i {
		for _, literal := range jsonLiterals {
			if hasPrefix(b[i:], literal) {
				end += len(literal)
			}
		}
	}
	next := end
	for next < len(b) && (b[next] == ' ' || b[next] == '\t') {
		next++
	}
	return end, end > i && (next == len(b) || followsAScalar[b[next]])
}
