package view

import (
	"bytes"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

// hides reports whether an attribute keeps its element from sight.
func hides(name, value []byte) bool {
	switch {
	case equalFold(name, "hidden"):
		return !equalFold(value, "until-found") // a reader can open that
	case equalFold(name, "style"):
		return styleHides(parseStyle("", value))
	case equalFold(name, "display"), equalFold(name, "visibility"), equalFold(name, "opacity"), equalFold(name, "font-size"):
		return styleHides(parseStyle(string(name)+":", value)) // as SVG has them
	}
	return false
}

// offScreen is how far left or up, in any unit, counts as out of the window.
const offScreen = -999

func styleHides(style map[string]string) bool {
	zero := func(property string) bool { n, ok := length(style[property]); return ok && n == 0 }
	far := func(property string) bool { n, _ := length(style[property]); return n <= offScreen }
	positioned := style["position"] != "" && style["position"] != "static"
	return style["display"] == "none" || style["visibility"] == "hidden" || style["visibility"] == "collapse" ||
		style["content-visibility"] == "hidden" || style["transform"] == "scale(0)" ||
		style["color"] == "transparent" && style["background-clip"] == "" && style["-webkit-background-clip"] == "" ||
		zero("opacity") || zero("font-size") || far("text-indent") || far("margin-left") ||
		positioned && (far("left") || far("top")) ||
		style["overflow"] == "hidden" && (zero("height") || zero("width") || zero("max-height") || zero("max-width"))
}

const (
	// maxDeclarations bounds the properties kept from one style attribute.
	maxDeclarations = 1024
	// maxStyleWord is longer than any property or value that hides.
	maxStyleWord = 128
)

// parseStyle reads the declarations in prefix and an attribute's value. A value
// can be the whole document, so it is read in parts, which end with a semicolon
// if they have one: that cuts no character reference.
func parseStyle(prefix string, value []byte) map[string]string {
	style, unfinished, inComment := make(map[string]string), []byte(prefix), false
	for len(value) > 0 {
		end := min(len(value), windowSize)
		if i := bytes.LastIndexByte(value[:end], ';'); i >= 0 && end < len(value) {
			end = i + 1
		}
		for css := html.UnescapeString(string(value[:end])); css != ""; {
			text, found := "", false
			if inComment {
				_, css, found = strings.Cut(css, "*/")
			} else {
				text, css, found = strings.Cut(css, "/*")
			}
			unfinished, inComment = append(unfinished, text...), inComment != found
		}
		value = value[end:]
		if finished := bytes.LastIndexByte(unfinished, ';') + 1; len(value) > 0 {
			declare(style, unfinished[:finished])
			unfinished = bytes.Join(bytes.Fields(unfinished[finished:]), []byte(" "))
			unfinished = unfinished[:min(len(unfinished), windowSize)]
		}
	}
	declare(style, unfinished)
	return style
}

func declare(style map[string]string, css []byte) {
	c := cursor{codec: cssEscapes, src: css}
	c.next()
	css, _ = c.appendUnescaped(nil, 0, len(css))
	word := func(b []byte) string {
		b = bytes.TrimSpace(b)
		return strings.ToLower(string(b[:min(len(b), maxStyleWord)]))
	}
	for declaration := range bytes.SplitSeq(css, []byte(";")) {
		if property, value, ok := bytes.Cut(declaration, []byte(":")); ok && len(style) < maxDeclarations {
			value, _, _ = bytes.Cut(value, []byte("!"))
			style[word(property)] = word(value)
		}
	}
}

// length reads a CSS number, whatever its unit.
func length(value string) (float64, bool) {
	if value == "" {
		return 0, false
	}
	n, err := strconv.ParseFloat(strings.TrimRight(value, "abcdefghijklmnopqrstuvwxyz%"), 64)
	return n, err == nil
}
