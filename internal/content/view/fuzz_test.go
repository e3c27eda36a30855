package view

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/net/html"

	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view/formats"
)

// secret is what the generated documents hide, in one spelling or another.
const secret = "zq@xj.kv"

// attacks are replacements that try to break out of every format.
var attacks = []string{
	"[REDACTED]", "", "x", "<script>alert(1)</script>", `"><img src=x onerror=alert(1)>`, "' onload='x", "-->", "--", "]]>", "]",
	"</script>", "script ", `";alert(1);//`, "`+alert(1)+`", "${alert(1)}", "*/alert(1)/*", `\`, "a\nb\r\n\r\nevent: x", "=1+1",
	"@SUM(A1)", "a,b;c\t\"", "&", "quot;", "?>", "\x00\xff\u2028é😀", "javascript:alert(1)", "-", " ",
}

// A grammar makes documents of one format, and says what must survive an edit.
type grammar struct {
	format media.Format
	// rules maps a symbol to its expansions. A symbol is one character of the
	// Greek alphabet; a document is 'α'.
	rules map[rune][]string
	// shape returns the structure of a document, or false if it is not valid.
	shape func(doc string) (string, bool)
}

func (g grammar) expand(rng *rand.Rand, symbol rune, depth int) string {
	choices := g.rules[symbol]
	if depth > 7 {
		choices = choices[:1]
	}
	var b strings.Builder
	for _, c := range choices[rng.IntN(len(choices))] {
		if g.rules[c] != nil {
			b.WriteString(g.expand(rng, c, depth+1))
		} else {
			b.WriteRune(c)
		}
	}
	return b.String()
}

var htmlGrammar = grammar{media.HTML, map[rune][]string{
	'α': {"<!DOCTYPE html>\n<head>\n <title>τ</title>\n <link κ>\n</head> <body>βββ</body>", "<body>ββ"},
	'β': {"τ", "ββ", "βββ", "<p>τ</p>", "<div κ>β</div>", "<span κκ>τ</span>", "<b>zq</b>@xj<!--γ-->.kv", "<br/>", "<!--γ-->", "<?γ>",
		"<img κ>", "<script>f('σ',\"σ\",`σ`)/*σ*/</script>", "<script><!--\nf('σ')//--></script>", "<style>a{content:'γ'}</style>",
		"<textarea>τ<i></textarea>", "<svg><text>τ</text><![CDATA[γ]]></svg>", "<noscript><i>τ</i></noscript>",
		`<script type="application/json">{"σ":[1,"σ"]}</script>`},
	'κ': {` a="τ"`, ` b='τ'`, " c=zq@xj.kv", ` href="mailto:zq%40xj.kv"`, ` onclick="f('σ')"`, ` data-j='{"k":"σ"}'`, " hidden",
		` srcdoc="&lt;b>zq&lt;/b>@xj.kv"`, ` src="zq@xj.kv"`},
	'τ': {"word ", "ττ", secret, "zq&#64;xj.kv", "zq&commat;xj&period;kv", "&", "&amp;", " < ", "é", "a long run of plain words "},
	'σ': {"x", "σσ", secret, `zq\u0040xj.kv`, `\\`, " <", "$", " * "},
	'γ': {"x", "γγ", secret, " -", "! ", "]", " <"},
}, htmlShape}

// htmlShape lists the nodes other than text, with the names of attributes.
func htmlShape(doc string) (string, bool) {
	root, err := html.Parse(strings.NewReader(doc))
	if err != nil {
		return "", false
	}
	var b strings.Builder
	var walk func(*html.Node)
	walk = func(n *html.Node) {
		if n.Type == html.TextNode {
			return
		}
		fmt.Fprint(&b, "(", n.Type)
		if n.Type == html.ElementNode {
			b.WriteString(n.Data)
			for _, a := range n.Attr {
				fmt.Fprint(&b, " ", a.Key, (a.Key == "href" || a.Key == "src") && strings.HasPrefix(a.Val, "javascript:"))
			}
		}
		for child := range n.ChildNodes() {
			walk(child)
		}
		b.WriteString(")")
	}
	walk(root)
	return b.String(), true
}

var xmlGrammar = grammar{media.XML, map[rune][]string{
	'α': {`<?xml version="1.0"?><r>βββ</r>`, `<!DOCTYPE r [<!ENTITY e "γ"><!--γ-->]><r>β</r>`},
	'β': {"τ", "ββ", "βββ", `<item a="τ" b='τ'>β</item>`, "<b>zq</b>@xj.kv", "<e/>", "<![CDATA[γ]]>", "<!--γ-->", "<?p γ?>",
		"<d>&lt;b&gt;zq&lt;/b&gt;&amp;#64;xj.kv</d>", "<d><![CDATA[<p>τ</p>]]></d>", "<script>f('γ')</script>",
		"<name_1>β</name_1>", "<name_1/>"},
	'τ': {"word ", "ττ", secret, "zq&#64;xj.kv", "zq&amp;#x40;xj.kv", "&amp;", "]", "x>", "é"},
	'γ': {"x", "γγ", secret, "x-x", "]", "?", "x>"},
}, xmlShape}

func xmlShape(doc string) (string, bool) {
	var b strings.Builder
	for d := xml.NewDecoder(strings.NewReader(doc)); ; {
		token, err := d.Token()
		if err != nil {
			return b.String(), errors.Is(err, io.EOF)
		}
		switch token := token.(type) {
		case xml.StartElement:
			if name := token.Name.Local; name != "name_1" && !strings.HasPrefix(name, "x-") {
				b.WriteString(name)
			}
			fmt.Fprint(&b, "<", len(token.Attr))
		case xml.CharData:
		default:
			fmt.Fprintf(&b, "%T", token)
		}
	}
}

var jsonRules = map[rune][]string{
	'α': {"β", "β\nβ\n", "[β,β,β]"},
	'β': {`"σ"`, `{"σ":β, "σ1" : β,"σ2":β}`, "[β,β]", "-12.5e3", "4111111111111111", "null", "true", "{}"},
	'σ': {secret, "σσ", "x", `zq\u0040xj.kv`, "zq&amp;#64;xj.kv", " mailto:zq%40xj.kv ", `\"`, `\\ `, `\n`, `\ud83d\ude00`, `<b>zq<\/b>@xj.kv`},
}

var jsonGrammar = grammar{media.JSON, jsonRules, jsonShape}

// jsonShape reduces each value to its brackets, with a dot for each scalar
// that a parser keeps.
func jsonShape(doc string) (string, bool) {
	var shape func(v any) string
	shape = func(v any) string {
		var parts []string
		switch v := v.(type) {
		case []any:
			for _, member := range v {
				parts = append(parts, shape(member))
			}
			return fmt.Sprint(parts)
		case map[string]any:
			for _, member := range v {
				parts = append(parts, shape(member))
			}
			slices.Sort(parts)
			return fmt.Sprint("{", parts, "}")
		}
		return "."
	}
	out := ""
	for line := range strings.Lines(doc) {
		var v any
		if json.Unmarshal([]byte(line), &v) != nil {
			return "", false
		}
		out += shape(v)
	}
	return out, utf8.ValidString(doc)
}

var scriptGrammar = grammar{media.Script, map[rune][]string{
	'α': {"βββ"},
	'β': {"f(ε);", "ββ", "/*σ*/", "//σ\n", "if(x){β}", "x={k:ε,'σ':ε};"},
	'ε': {"'σ'", `"σ"`, "`σ${ε}σ`", "/x'σ[/]/.test(ε)", "4111111111111111", "(8/2/ ε)", "[ε,ε]"},
	'σ': {secret, "σσ", "x", `zq\x40xj.kv`, `zq\u{40}xj.kv`, `\\`, `\'`, "$", " *x", "x{"},
}, nil}

var cssGrammar = grammar{media.CSS, map[rune][]string{
	'α': {"ββ"},
	'β': {"a{content:'σ'}", "ββ", "/*σ*/", `a{b:url("σ")}`, "a{b:url(zq@xj.kv)}"},
	'σ': {secret, "σσ", "x", `zq\40 xj.kv`, " *x"},
}, func(doc string) (string, bool) {
	return fmt.Sprint(strings.Count(doc, "{"), strings.Count(doc, "}"), strings.Count(doc, "*/"), strings.Count(doc, "'"),
		strings.Count(doc, `"`), strings.Count(doc, ")")), !strings.Contains(doc, `\\`)
}}

var csvGrammar = grammar{media.CSV, map[rune][]string{
	'α': {"a,b,c\r\nβ"},
	'β': {"γ,γ,γ\r\n", "ββ"},
	'γ': {"τ", `"τ"`, `"τ,""τ""` + "\nτ\"", ""},
	'τ': {secret, "ττ", "x", "x=1", " mailto:zq%40xj.kv "},
}, func(doc string) (string, bool) {
	records, err := csv.NewReader(strings.NewReader(doc)).ReadAll()
	out := ""
	for _, record := range records {
		for _, cell := range record {
			out += fmt.Sprint(strings.IndexAny(cell, "=+-@") == 0)
		}
		out += "\n"
	}
	return out, err == nil
}}

var formGrammar = grammar{media.Form, map[rune][]string{
	'α': {"k=τ", "α&α"},
	'τ': {"zq%40xj.kv", "ττ", "+", "x"},
}, func(doc string) (string, bool) {
	_, err := url.ParseQuery(doc)
	return fmt.Sprint(strings.Count(doc, "&"), strings.Count(doc, "=")), err == nil
}}

var eventGrammar = grammar{media.EventStream, map[rune][]string{
	'α': {"ββ\n"},
	'β': {"data: τ\n", "ββ", "data:τ\r\n", "id: τ\n", "event:τ\n", ":τ\n", "τ\n", "data\n", "data: {\ndata: \"τ\":1}\n"},
	'τ': {secret, "ττ", "x"},
}, func(doc string) (string, bool) {
	out := ""
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(doc)) {
		if name, _, _ := strings.Cut(line, ":"); name == "id" || name == "event" || line == "\n" {
			out += name
		}
	}
	return out, true
}}

var plainGrammar = grammar{media.Plain, map[rune][]string{'α': {secret, "αα", "é ", "\n"}}, nil}

// randomEdits covers random spans of text, on code point boundaries.
func randomEdits(rng *rand.Rand, text []byte) []Edit {
	var edits []Edit
	advance := func(i, n int) int {
		for ; n > 0 && i < len(text); n-- {
			_, size := utf8.DecodeRune(text[i:])
			i += size
		}
		return i
	}
	for i := advance(0, rng.IntN(20)); i < len(text); i = advance(i, rng.IntN(20)) {
		end := advance(i, rng.IntN(12))
		edits = append(edits, Edit{Start: i, End: end, Text: attacks[rng.IntN(len(attacks))]})
		i = end
	}
	return edits
}

// edit returns doc after the edits that choose picks, or false if the view or
// the splice refuses.
func edit(t *testing.T, f media.Format, doc string, choose func(*View) []Edit) (string, bool) {
	t.Helper()
	body := []byte(doc)
	v, err := New(media.Type{Format: f}, body)
	if err != nil {
		return "", false
	}
	defer v.Release()
	if fields := v.Content().Fields; fields != nil {
		for _, r := range fields.Find(func([]byte) string { return "any" }) {
			if r.End <= r.Start || int(r.End) > len(v.Content().Text) {
				t.Fatalf("%q: field %v", doc, r)
			}
		}
	}
	if hidden := v.Content().Hidden; hidden != nil {
		at := int32(0)
		for _, r := range hidden() {
			if r.Start < at || r.End <= r.Start || int(r.End) > len(v.Content().Text) {
				t.Fatalf("%q: hidden range %v", doc, r)
			}
			at = r.End
		}
	}
	patch, err := v.Splice(choose(v))
	if errors.Is(err, formats.ErrStructure) {
		return "", false
	} else if err != nil {
		t.Fatalf("%q: %v", doc, err)
	}
	return string(patch.Append(nil, body)), true
}

// checkAnyInput holds for every sequence of bytes.
func checkAnyInput(t *testing.T, f media.Format, doc string, rng *rand.Rand) {
	t.Helper()
	if out, ok := edit(t, f, doc, func(*View) []Edit { return nil }); ok && out != doc {
		t.Fatalf("%q became %q with no edit", doc, out)
	}
	edit(t, f, doc, func(v *View) []Edit {
		checkBothRunsAgree(t, v)
		n := len(v.Content().Text)
		return append(randomEdits(rng, v.Content().Text), Edit{Start: n, End: n, Text: "note", Whole: true})
	})
	if out, ok := edit(t, f, doc, func(v *View) []Edit { return editsOf(v, secret, "[R]") }); ok {
		// A line that is not JSON is read as a script, in which tags are text. An edit can
		// make JSON of the line, so the result is checked in the reading that was edited.
		if _, valid := jsonShape(doc); f == media.JSON && !valid && strings.Contains(doc, "</") {
			f = media.Script
		}
		edit(t, f, out, func(v *View) []Edit {
			if bytes.Contains(v.Content().Text, []byte(secret)) {
				t.Fatalf("%q became %q, which still holds the secret", doc, out)
			}
			return nil
		})
	}
}

// checkBothRunsAgree traces an edit on each byte of the text, which sends every piece
// the long way. Those pieces must be the text that the first scan collected.
func checkBothRunsAgree(t *testing.T, v *View) {
	t.Helper()
	text := v.Content().Text
	var edits []Edit
	for i, c := range text {
		if c != '\n' {
			edits = append(edits, Edit{Start: i, End: i + 1, Text: string([]byte{c})})
		}
	}
	changes, _, err := v.document.Trace(edits, func(_ formats.Region, changes []formats.Change) ([]formats.Change, error) {
		return changes, nil
	})
	if err != nil {
		return
	}
	placed := 0
	for _, c := range changes {
		placed += len(c.Text)
		// A byte that was not escaped must be the same in the source.
		if source := v.document.Source[c.Start:c.End]; len(source) == 1 && source[0] != '+' && string(source) != c.Text {
			t.Fatalf("%q: %q was traced to %q at %d", v.document.Source, c.Text, source, c.Start)
		}
	}
	if placed != len(edits) {
		t.Fatalf("%q: %d of %d bytes were traced", v.document.Source, placed, len(edits))
	}
}

// checkShape requires that edits keep a valid document valid, and its shape.
func (g grammar) checkShape(t *testing.T, doc string, choose func(*View) []Edit) {
	t.Helper()
	want, valid := g.shape(doc)
	if out, ok := edit(t, g.format, doc, choose); valid && ok {
		if got, valid := g.shape(out); !valid || got != want {
			t.Fatalf("valid: %t\n   %q\n-> %q\n   %s\n-> %s", valid, doc, out, want, got)
		}
	}
}

// run checks generated documents, and under -fuzz any bytes as well.
func (g grammar) run(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(g.expand(rand.New(rand.NewPCG(seed, 0)), 'α', 0), seed)
	}
	f.Fuzz(func(t *testing.T, input string, seed uint64) {
		rng := rand.New(rand.NewPCG(seed, 1))
		checkAnyInput(t, g.format, input, rng)
		g.checkGenerated(t, rng)
	})
}

func (g grammar) checkGenerated(t *testing.T, rng *rand.Rand) {
	t.Helper()
	doc := g.expand(rng, 'α', 0)
	checkAnyInput(t, g.format, doc, rng)
	out, ok := edit(t, g.format, doc, func(v *View) []Edit { return editsOf(v, secret, "[R]") })
	if !ok || strings.Contains(out, "xj") {
		t.Fatalf("a secret in %q was missed: %q", doc, out)
	}
	if g.shape != nil {
		g.checkShape(t, doc, func(v *View) []Edit { return editsOf(v, secret, attacks[rng.IntN(len(attacks))]) })
		g.checkShape(t, doc, func(v *View) []Edit { return editsOf(v, "name_", attacks[rng.IntN(len(attacks))]) })
		g.checkShape(t, doc, func(v *View) []Edit { return randomEdits(rng, v.Content().Text) })
	}
}

func TestProperties(t *testing.T) {
	for _, g := range []grammar{
		htmlGrammar, xmlGrammar, jsonGrammar, scriptGrammar, cssGrammar, csvGrammar, formGrammar, eventGrammar, plainGrammar,
	} {
		t.Run(fmt.Sprint("format ", g.format), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, 2))
			for range 2000 {
				g.checkGenerated(t, rng)
			}
		})
	}
}

func FuzzHTML(f *testing.F)   { htmlGrammar.run(f) }
func FuzzXML(f *testing.F)    { xmlGrammar.run(f) }
func FuzzJSON(f *testing.F)   { jsonGrammar.run(f) }
func FuzzScript(f *testing.F) { scriptGrammar.run(f) }
func FuzzCSS(f *testing.F)    { cssGrammar.run(f) }
func FuzzCSV(f *testing.F)    { csvGrammar.run(f) }
func FuzzForm(f *testing.F)   { formGrammar.run(f) }
func FuzzEvent(f *testing.F)  { eventGrammar.run(f) }
func FuzzPlain(f *testing.F)  { plainGrammar.run(f) }
