package view

// rawElement reads the content of an element in which tags are not tags. It
// returns the offset of the end tag, or one past len(b) if there is none.
func (s *scanner) rawElement(b []byte, i int, t *tag, kind elementKind) int {
	raw, end := guard{quote: quoteRaw}, len(b)
	switch {
	case kind&script != 0:
		end = new(scriptState).end(b, i, len(b))
		if s.rec != nil && findString(b[:end], i, "<!--") < end {
			raw.wrap = keepScriptEnd
		}
	case !equalFold(t.name, "plaintext"):
		end = rawTextEnd(b, i, t.name)
	}
	switch {
	case kind&script != 0:
		s.aside(i, end, raw, scriptReader(t.scriptType))
	case kind&style != 0:
		s.aside(i, end, raw, (*scanner).css)
	case kind&fallback != 0:
		s.guarded(i, end, raw, (*scanner).nestedHTML)
	default:
		s.guarded(i, end, guard{quote: quoteText}, (*scanner).referencedText)
	}
	if end == len(b) {
		return end + 1
	}
	return end
}

func scriptReader(scriptType []byte) reader {
	for i := range scriptType {
		switch rest := scriptType[i:]; {
		case hasPrefixFold(rest, "json"), hasPrefixFold(rest, "importmap"):
			return (*scanner).json
		case hasPrefixFold(rest, "html"), hasPrefixFold(rest, "template"), hasPrefixFold(rest, "tmpl"):
			return (*scanner).nestedHTML
		}
	}
	return (*scanner).script
}

// namedAt reports whether the tag name at i is name, which is all letters.
func namedAt(b []byte, i int, name []byte) bool {
	if i+len(name) >= len(b) || !tagNameEnds[b[i+len(name)]] {
		return false
	}
	for k, c := range name {
		if b[i+k]|0x20 != c|0x20 {
			return false
		}
	}
	return true
}

func rawTextEnd(b []byte, i int, name []byte) int {
	for i = findString(b, i, "</"); i < len(b) && !namedAt(b, i+2, name); {
		i = findString(b, i+2, "</")
	}
	return i
}

var scriptName = []byte("script")

// scriptState is how far into "<!--<script" a script is. Between "<!--" and
// "-->", a "<script" claims the next "</script" for itself.
type scriptState struct{ escaped, nested bool }

var escapedScriptStops = setOf("<-")

// end returns the offset of the script's end tag if it begins in b[i:stop], or else stop.
func (s *scriptState) end(b []byte, i, stop int) int {
	for ; i < stop; i++ {
		if s.escaped {
			i = escapedScriptStops.find(b[:stop], i)
		} else {
			i = findByte(b[:stop], i, '<')
		}
		switch rest := b[i:]; {
		case i == stop:
		case hasPrefix(rest, "-->"):
			*s = scriptState{}
		case hasPrefix(rest, "</") && namedAt(b, i+2, scriptName):
			if !s.nested {
				return i
			}
			s.nested = false
		case s.escaped:
			s.nested = s.nested || b[i] == '<' && namedAt(b, i+1, scriptName)
		default:
			s.escaped = hasPrefix(rest, "<!--")
		}
	}
	return stop
}

// keepScriptEnd refuses an edit that would move the end of a script.
func keepScriptEnd(r *recorder, t editedToken) (prefix, suffix string) {
	var old, edited scriptState
	old.end(t.body, 0, len(t.body))
	for at := int64(0); at < t.Len(); {
		part, stop := r.window(t.Output, at)
		if at += int64(stop); edited.end(part, 0, stop) < stop {
			r.err = errStructure
		}
	}
	if edited.nested && !old.nested {
		r.err = errStructure
	}
	return "", ""
}
