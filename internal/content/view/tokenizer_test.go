package view

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
)

var markupFragments = strings.Split(`<|>|</|/>|<!|<?|<!--|-->|--!>|-|--|<![CDATA[|]]>|<!doctype | |=|"|'|/|z|zz |x|&|&amp|&amp;|&#122;|&notit;|&#x80`+
	`|<p>|</p>|<b>|<a |<a x="| y='| k=|<br/>|<svg>|</svg>|<math>|<svg/>|<script>|</script>|<script |</script |<SCRIPT/>|<style>|</style>`+
	`|<title>|</title>|<textarea>|</TEXTAREA>|<xmp>|</xmp>|<plaintext>|<iframe>|</iframe>|some long words of text`, "|")

// tokenized is what x/net/html's tokenizer makes of a document.
type tokenized struct {
	// markup is its tags and comments, running the text between them, and all
	// every text, value and comment.
	markup, running, all string
	// comparable is false if the view reads more into the text than it does.
	comparable bool
}

// misreadScript finds where x/net/html may depart from the standard: it forgets a
// script's "<!--" at a "<" that begins no tag.
var misreadScript = regexp.MustCompile(`(?is)<script.*<!--.*<[^a-z/].*<script`)

func tokenize(doc string) tokenized {
	out := tokenized{comparable: !strings.ContainsAny(doc, "%\r\x00") && !misreadScript.MatchString(doc)}
	z, inForeign, raw := html.NewTokenizer(strings.NewReader(doc)), 0, ""
	for z.Next() != html.ErrorToken {
		token := z.Token()
		if token.Type == html.TextToken {
			if raw != "script" && raw != "style" {
				out.running += token.Data
			}
			out.all += token.Data
			continue
		}
		raw = ""
		out.markup += token.Type.String()
		if token.Type == html.CommentToken || token.Type == html.DoctypeToken {
			out.all += token.Data
			continue
		}
		out.markup += strings.Repeat("+", len(token.Attr))
		for _, a := range token.Attr {
			out.all += a.Val
			out.comparable = out.comparable && a.Key != "srcdoc"
		}
		isForeign := token.Data == "svg" || token.Data == "math"
		if slices.Contains([]string{"iframe", "noembed", "noframes", "noscript", "xmp", "plaintext"}, token.Data) {
			out.comparable = false
		}
		switch {
		case isForeign && token.Type == html.StartTagToken:
			inForeign++
		case isForeign && token.Type == html.EndTagToken:
			inForeign = max(inForeign-1, 0)
		case token.Type == html.EndTagToken:
		case inForeign > 0 && (token.Type == html.SelfClosingTagToken || token.Data == "title"):
			z.NextIsNotRawText()
		default:
			raw = token.Data
		}
		z.AllowCDATA(inForeign > 0)
	}
	for _, nested := range [...]string{"CDATA", "html", "tmpl", "template", "{", `["`} {
		out.comparable = out.comparable && !strings.Contains(doc, nested)
	}
	return out
}

// checkAgainstTokenizer requires the text to begin with the same running text, and that editing every
// "z" of the view leaves the tokenizer the same markup and no "z".
func checkAgainstTokenizer(t *testing.T, doc string) {
	t.Helper()
	before := tokenize(doc)
	v, err := New(media.Type{Format: media.HTML, Charset: "utf-8"}, []byte(doc))
	if err != nil {
		return
	}
	defer v.Release()
	if string(v.document.Source) != doc {
		return
	}
	text := v.Content().Text
	unspaced := strings.NewReplacer("\n", "", " ", "", "\t", "", "\f", "").Replace
	got := unspaced(string(text))
	if want := unspaced(before.running); before.comparable && !strings.HasPrefix(got, want) {
		t.Fatalf("%q\n got %q\nwant %q", doc, got, want)
	}
	patch, err := v.Splice(editsOf(v, "z", "[Q]"))
	if err != nil {
		return
	}
	out := string(patch.Append(nil, v.decoded.Body))
	after := tokenize(out)
	if strings.Contains(out, "_Q_") && len(after.markup) > len(before.markup) {
		// A parser drops an attribute that repeats a name, but not once that name is edited.
		before.markup, after.markup = strings.ReplaceAll(before.markup, "+", ""), strings.ReplaceAll(after.markup, "+", "")
	}
	if before.comparable && (after.markup != before.markup || strings.Contains(after.all, "z")) {
		t.Fatalf("%q\n-> %q\n%+v\n%+v", doc, out, before, after)
	}
}

func randomMarkup(rng *rand.Rand) string {
	var b strings.Builder
	for range rng.IntN(24) {
		b.WriteString(markupFragments[rng.IntN(len(markupFragments))])
	}
	return b.String()
}

func TestScannerAgreesWithTokenizer(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 30000 {
		doc := randomMarkup(rng)
		checkAgainstTokenizer(t, doc)
		checkAnyInput(t, media.HTML, doc, rng)
	}
}

func FuzzTokenizer(f *testing.F) {
	for seed := range uint64(40) {
		f.Add(randomMarkup(rand.New(rand.NewPCG(seed, 0))))
	}
	f.Fuzz(checkAgainstTokenizer)
}
