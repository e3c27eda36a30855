package formats

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"

	"github.com/odexa-gateway/caddy-odexa/internal/content/view/ascii"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view/escape"
)

// hides reports whether an attribute keeps its element from sight.
func hides(name, value []byte) bool {
	switch {
	case ascii.EqualFold(name, "hidden"):
		return !ascii.EqualFold(value, "until-found") // a reader can open such an element
	case ascii.EqualFold(name, "style"):
		return parseStyle(string(value)).hides()
	case ascii.EqualFold(name, "display", "visibility", "opacity", "font-size"): // attributes in SVG
		return parseStyle(string(name) + ":" + string(value)).hides()
	}
	return false
}

// MaxDeclarations is how many properties of one style attribute are looked at.
const MaxDeclarations = 1024

// inlineStyle maps the properties of a style attribute to their values, both in lower case.
type inlineStyle map[string]string

var cssComment = regexp.MustCompile(`(?s)/\*.*?(\*/|$)`)

// parseStyle reads the value of a style attribute as it is in the source.
func parseStyle(attribute string) inlineStyle {
	css := cssComment.ReplaceAll([]byte(html.UnescapeString(attribute)), nil)
	declarations := strings.ToLower(string(escape.CSS.Unescape(css)))
	style := inlineStyle{}
	for declaration := range strings.SplitSeq(declarations, ";") {
		if property, value, ok := strings.Cut(declaration, ":"); ok && len(style) < MaxDeclarations {
			value, _, _ = strings.Cut(value, "!") // as in "!important"
			style[strings.TrimSpace(property)] = strings.TrimSpace(value)
		}
	}
	return style
}

func (s inlineStyle) hides() bool {
	isPositioned := s["position"] != "" && s["position"] != "static"
	// Transparent text is seen if a background is clipped to it.
	hasClip := s["background-clip"] != "" || s["-webkit-background-clip"] != ""
	return s["display"] == "none" ||
		s["visibility"] == "hidden" || s["visibility"] == "collapse" || s["content-visibility"] == "hidden" ||
		s["transform"] == "scale(0)" ||
		s["color"] == "transparent" && !hasClip ||
		s.isZero("opacity", "font-size") ||
		s["overflow"] == "hidden" && s.isZero("height", "width", "max-height", "max-width") ||
		s.isOffScreen("text-indent", "margin-left") ||
		isPositioned && s.isOffScreen("left", "top")
}

// isZero reports whether any of the properties is zero.
func (s inlineStyle) isZero(properties ...string) bool {
	return slices.ContainsFunc(properties, func(property string) bool { return s.number(property) == 0 })
}

// offScreen is how far left or up, in any unit, counts as outside the window.
const offScreen = -999

// isOffScreen reports whether any of the properties is at or beyond offScreen.
func (s inlineStyle) isOffScreen(properties ...string) bool {
	return slices.ContainsFunc(properties, func(property string) bool { return s.number(property) <= offScreen })
}

// number returns the value of a property without its unit, or NaN if it is no number.
func (s inlineStyle) number(property string) float64 {
	digits := strings.TrimRight(s[property], ascii.Letters+"%")
	if digits == "" {
		return math.NaN()
	}
	n, err := strconv.ParseFloat(digits, 64)
	if err != nil {
		return math.NaN()
	}
	return n
}
