package secrets

import (
	"bytes"
	"iter"
	"slices"

	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"
)

// isWordEdge reports whether a word starts or ends at an offset. A word is a run
// of letters, which a capital also splits: "myAPIKey" has three.
func isWordEdge(text []byte, i int) bool {
	if !scan.Letter.At(text, i-1) || !scan.Letter.At(text, i) {
		return true
	}
	return scan.Upper[text[i]] && (scan.Lower[text[i-1]] || scan.Lower.At(text, i+1))
}

// wordStart returns the nearest edge of a word at or before an offset.
func wordStart(text []byte, i int) int {
	for !isWordEdge(text, i) {
		i--
	}
	return i
}

// wordEnd returns the nearest edge of a word at or after an offset.
func wordEnd(text []byte, i int) int {
	for !isWordEdge(text, i) {
		i++
	}
	return i
}

// words yields the range [start, end) of each word in a text.
func words(text []byte) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for start := 0; start < len(text); {
			end := wordEnd(text, start+1)
			if scan.Letter[text[start]] && !yield(start, end) {
				return
			}
			start = end
		}
	}
}

// occurrences yields the range of the whole words around each occurrence of a
// part: "Fireplace" for "replace".
func occurrences(text []byte, part string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for end := 0; ; {
			n := bytes.Index(text[end:], []byte(part))
			if n < 0 {
				return
			}
			start := wordStart(text, end+n)
			end = wordEnd(text, end+n+len(part))
			if !yield(start, end) {
				return
			}
		}
	}
}

// hasWord reports whether a text has one of some words, which are in lower case, in any case.
func hasWord(text []byte, list []string) bool {
	for start, end := range words(text) {
		if isOneOf(text[start:end], list) {
			return true
		}
	}
	return false
}

// isOneOf reports whether a word, in any case, is on a list of words in lower case.
func isOneOf(word []byte, list []string) bool {
	return slices.ContainsFunc(list, func(other string) bool { return len(word) == len(other) && scan.HasFoldAt(word, 0, other) })
}

// endsWithOneOf reports whether a text, in any case, has one of some endings in lower case.
func endsWithOneOf(text []byte, endings ...string) bool {
	last := scan.ToLower(scan.Byte(text, len(text)-1))
	for _, ending := range endings {
		if ending[len(ending)-1] == last && scan.HasFoldAt(text, len(text)-len(ending), ending) {
			return true
		}
	}
	return false
}

// isMadeOf reports whether a text is words of a vocabulary and nothing else, in
// any case. The vocabulary must list each word before those that it starts with.
func isMadeOf(text []byte, vocabulary []string) bool {
	for len(text) > 0 {
		i := slices.IndexFunc(vocabulary, func(word string) bool { return scan.HasFoldAt(text, 0, word) })
		if i < 0 {
			return false
		}
		text = text[len(vocabulary[i]):]
	}
	return true
}
