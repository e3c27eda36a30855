package view

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
)

func mustView(t testing.TB, typ Type, body string) *View {
	t.Helper()
	v, err := Open(unlimited{}, typ, []byte(body))
	if err != nil {
		t.Fatalf("%q: %v", body, err)
	}
	t.Cleanup(v.Release)
	return v
}

// editsOf replaces each occurrence of needle in the view's text.
func editsOf(v *View, needle, replacement string) []Edit {
	var edits []Edit
	text := v.Content().Text
	for i := findString(text, 0, needle); i < len(text); i = findString(text, i+len(needle), needle) {
		edits = append(edits, Edit{Start: i, End: i + len(needle), Text: replacement})
	}
	return edits
}

func splice(t testing.TB, v *View, edits []Edit) string {
	t.Helper()
	patch, err := v.Splice(slices.Values(edits))
	if err != nil {
		t.Fatalf("%q: %v", v.source.body, err)
	}
	return written(t, v, patch)
}

// written returns the patched body.
func written(t testing.TB, v *View, patch Patch) string {
	t.Helper()
	var out bytes.Buffer
	patched := patch.Apply(v.source.body)
	if n, err := patched.WriteTo(&out); err != nil || n != patched.Len() {
		t.Fatalf("%q: wrote %d of %d bytes: %v", v.source.body, n, patched.Len(), err)
	}
	return out.String()
}

func TestRedaction(t *testing.T) {
	const email, card = "a@b.org", "4111111111111111"
	tests := []struct {
		format             Format
		body, needle, want string
	}{
		{Plain, "to a@b.org\xff &#64;", email, "to [R]\xff &#64;"},
		{Plain, "[m](mailto:a%40b.org) 5%41 /x%20y a@b.org\n", email, "[m](mailto:[R]) 5%41 /x%20y [R]\n"},
		{HTML, `<i data-a@b.org=1 data-a@b.org.=2 a@b.org>`, email, `<i data-_R_=1 data-_R_.-2=2 x-_R_-3>`},
		{XML, `<r n` + card + `="1" n` + card + `x="2"/>`, card, `<r x-n_R_="1" x-n_R_x-2="2"/>`},
		{XML, `<n` + card + `><n` + card + `/><a><n` + card + `x>b</n` + card + `x></a></n` + card + `>`, card, `<x-n_R_><x-n_R_/><a><x-n_R_x>b</x-n_R_x></a></x-n_R_>`},
		{Script, `x={"a@b.org":1, 'to a@b.org' :c?"a@b.org":2}`, email, `x={"[R]":1, 'to [R] (2)' :c?"[R]":2}`},
		{Script, `f("{\"a@b.org\":1,\"a@b.org\":2}")`, email, `f("{\"[R]\":1,\"[R] (2)\":2}")`},
		{HTML, `<p>a&#64;b.org, a&commat;b&period;org, a&#x40b.org, a&#64b.org`, email, `<p>[R], [R], a&#x40b.org, [R]`},
		{HTML, `<a href="mailto:a%40b.org?x=1&copy=2">`, email, `<a href="mailto:[R]?x=1&copy=2">`},
		{HTML, `<a href="/r?u=%2Fs%3Fe%3Da%2540b.org">`, email, `<a href="/r?u=%2Fs%3Fe%3D[R]">`},
		{HTML, `<a href="db://u:p%2Fq@h/">`, "p%2Fq", `<a href="db://u:[R]@h/">`},
		{HTML, `<mark>a</mark>@b<!-- c -->.org`, email, `<mark>[R]</mark><!-- c -->`},
		{HTML, `a<a href="x" title=a@b.org>@b.org</a>`, email, `[R]<a href="x" title=[R]></a>`},
		{HTML, `<p>a</p><p>@b.org</p>`, email, `<p>a</p><p>@b.org</p>`},
		{HTML, `<script>x={"e":"a\u0040b.org",n:'a\x40b.org'}</script>`, email, `<script>x={"e":"[R]",n:'[R]'}</script>`},
		{HTML, `<script type="application/ld+json">{"n":` + card + `}</script>`, card, `<script type="application/ld+json">{"n":"[R]"}</script>`},
		{HTML, `<i data-u="{&quot;n&quot;:` + card + `}">`, card, `<i data-u="{&quot;n&quot;:&#34;[R]&#34;}">`},
		{HTML, `<i onclick="f('a\u0040b&#46;org')">`, email, `<i onclick="f('[R]')">`},
		{HTML, `<iframe srcdoc="&lt;b&gt;a&lt;/b&gt;&amp;#64;b.org">`, email, `<iframe srcdoc="&lt;b&gt;[R]&lt;/b&gt;">`},
		{HTML, `<style>a::after{content:"a\40 b.org"}</style>`, email, `<style>a::after{content:"[R]"}</style>`},
		{HTML, `<noscript><b>a</b>@b.org</noscript><textarea>a&#64;b.org`, email, `<noscript><b>[R]</b></noscript><textarea>[R]`},
		{HTML, `Ann <a@b.org> <i a@b.org>`, email, `Ann <x-_R_> <i x-_R_>`},
		{HTML, `<!doctype a@b.org><?p a@b.org?><!--a&#64;b.org--><i x="a@b.org`, email, `<!doctype [R]><?p [R]?><!--[R]--><i x="[R]`},
		{XML, `<r e="a&#64;b.org"><![CDATA[a@b.org]]>a<![CDATA[@b]]>.org</r>`, email, `<r e="[R]"><![CDATA[[R]]]>[R]<![CDATA[]]></r>`},
		{XML, `<d>a&amp;#64;b.org</d><d>&lt;b&gt;a&lt;/b&gt;@b.org</d>`, email, `<d>[R]</d><d>&lt;b&gt;[R]&lt;/b&gt;</d>`},
		{XML, `<!DOCTYPE r [<!ENTITY e "a@b.org">]><r>&e;</r>`, email, `<!DOCTYPE r [<!ENTITY e "[R]">]><r>&e;</r>`},
		{XML, `<r><x>a</x><y>@b.org</y></r>`, email, `<r><x>a</x><y>@b.org</y></r>`},
		{SVG, `<svg><text>a<tspan>@b.org</tspan></text></svg>`, email, `<svg><text>[R]<tspan></tspan></text></svg>`},
		{JSON, `{"e":"a\u0040b.org","h":"a&amp;#64;b.org","l":"mailto:a%40b.org"}`, email, `{"e":"[R]","h":"[R]","l":"mailto:[R]"}`},
		{JSON, `["<b>a<\/b>@b.org","{\"e\":\"a\\u0040b.org\"}"]`, email, `["<b>[R]<\/b>","{\"e\":\"[R]\"}"]`},
		{JSON, "[-" + card + ".5]\n" + card + "\n", card, "[\"-[R].5\"]\n\"[R]\"\n"},
		{JSON, `{"a@b.org":1,"a\u0040b.org":{"a@b.org":2},"[R] (2)":3}`, email, `{"[R]":1,"[R] (3)":{"[R]":2},"[R] (2)":3}`},
		{JSON, `cb({e:'a\u0040b.org'}); "a@b.org`, email, `cb({e:'[R]'}); "[R]`},
		{Script, "f(`a@b.org${'a@b.org'}`,/a@b.org/)//a@b.org", email, "f(`[R]${'[R]'}`,/\\u005bR\\u005d/)//[R]"},
		{Script, `x={"n":-` + card + `,m:a()-` + card + `}`, card, `x={"n":"-[R]",m:a()-"[R]"}`},
		{Script, `k="AB"+"CD";`, `AB"+"CD`, `k="[R]""""";`},
		{CSS, `/* a@b.org */a{b:url(a@b.org)}`, email, `/* [R] */a{b:url(\5b R\5d )}`},
		{CSV, "a@b.org,\"x \"\"a@b.org\"\"\"\r\n", email, "[R],\"x \"\"[R]\"\"\"\r\n"},
		{CSV, "n;e\n1,5;a@b.org\n", email, "n;e\n1,5;[R]\n"},
		{Form, "e=a%40b.org&f=x+y", email, "e=[R]&f=x+y"},
		{EventStream, "id: a@b.org\r\ndata: {\r\ndata: \"e\":\"a\\u0040b.org\"}\r\n: a@b.org\r\n\r\n", email, "id: [R]\r\ndata: {\r\ndata: \"e\":\"[R]\"}\r\n: [R]\r\n\r\n"},
		{EventStream, "data: A\ndata: B\n\n", "A\nB", "data: [R]\n\n"},
	}
	for _, tt := range tests {
		v := mustView(t, Type{Format: tt.format}, tt.body)
		if got := splice(t, v, editsOf(v, tt.needle, "[R]")); got != tt.want {
			t.Errorf("%q, read as %q\n got %q\nwant %q", tt.body, v.Content().Text, got, tt.want)
		}
	}
}

// marked returns the text with a bar at each seam inside a line.
func marked(v *View) string {
	var b strings.Builder
	c := v.Content()
	for i, char := range c.Text {
		if c.SeamAt(i) && i > 0 && char != '\n' && c.Text[i-1] != '\n' {
			b.WriteByte('|')
		}
		b.WriteByte(char)
	}
	return b.String()
}

func TestContent(t *testing.T) {
	tests := []struct {
		format     Format
		body, want string
	}{
		{Plain, "\uFEFFa &amp; 5%41 /a%20b\r\n", "a &amp; 5%41 /a b\r\n"},
		{HTML, `<!DOCTYPE html><p>a<a href="x" id=y>@b</a><!--c-->.org</p><p><b>key</b><code>v</code>`, "a|@b|.org\nkey|v\nx\ny\nc"},
		{HTML, `&notit; &semi; &nvlt; &#128; &#0; &#xD800; &#99999999999; &bogus; 5%41`, "¬it; ; <\u20d2 € \uFFFD \uFFFD \uFFFD &bogus; 5%41"},
		{HTML, "", ""},
		{XML, `<r><name>a</name><mail k="v">b &own; c</mail></r>`, "a\nb &own; c\nv"},
		{JSON, `{"k": ["\ud83d\ude00", "", -1e5, null], "l": {}}`, "k\n😀\n-1e5\nnull\nl"},
		{JSON, "oops: card 4111 1111, \"x\"\n", `oops: card 4111 1111, "x"`},
		{Script, `a="\101\x42\u0043\u{44}\/\` + "\n" + `E"`, `a="ABCD/E"`},
		{TSV, "a,b\tc\n", "a,b\nc"},
		{EventStream, "\uFEFFevent: e\ndata: a\rdata:b\n\n", "a\nb\ne"},
	}
	for _, tt := range tests {
		if got := marked(mustView(t, Type{Format: tt.format}, tt.body)); got != tt.want {
			t.Errorf("%q\n got %q\nwant %q", tt.body, got, tt.want)
		}
	}
}

func TestReplacementStaysText(t *testing.T) {
	tests := []struct {
		format                  Format
		body, replacement, want string
	}{
		{HTML, `<p>@</p>`, `<b>"&"</b>`, `<p>&lt;b&gt;"&amp;"&lt;/b&gt;</p>`},
		{HTML, `1 <@`, `img src=x`, `1 <&#105;mg src=x`},
		{HTML, `<a b=@ c>`, ``, `<a b=_ c>`},
		{HTML, `<a href=@>`, `javascript:x`, `<a href=#javascript:x>`},
		{HTML, `<script>"<@/script>"</script>`, ``, `<script>"<_/script>"</script>`},
		{HTML, `<a onclick="f('@')">`, `');x('`, `<a onclick="f('\u0027\u0029\u003bx\u0028\u0027')">`},
		{XML, `<r><![CDATA[@]]></r>`, `]]><x>`, `<r><![CDATA[]]>]]&gt;&lt;x&gt;<![CDATA[]]></r>`},
		{JSON, `"@"`, "\"\\\n", `"\"\\\u000a"`},
		{Script, `/* *@/ */`, ``, `/* *_/ */`},
		{CSV, "@,x\n", `=A1&"x",`, `"'=A1&""x"",",x` + "\n"},
		{CSV, "\"@=1\"\n", ``, "\"'=1\"\n"},
		{EventStream, "data: @\nid: @\n\n", "a\n\nb", "data: a\ndata: \ndata: b\nid: a  b\n\n"},
	}
	for _, tt := range tests {
		v := mustView(t, Type{Format: tt.format}, tt.body)
		if got := splice(t, v, editsOf(v, "@", tt.replacement)); got != tt.want {
			t.Errorf("%q\n got %q\nwant %q", tt.body, got, tt.want)
		}
	}
}

func TestWholeContent(t *testing.T) {
	tests := []struct {
		format                    Format
		body, annotated, replaced string // annotated is empty if the note has no place
	}{
		{Plain, "a", "a<n>", "<n>"},
		{Plain, "/a%20b", "/a%20b<n>", "<n>"},
		{HTML, `<body><script>"</body>"</script>a</BODY></html>`, `<body><script>"</body>"</script>a&lt;n&gt;</BODY></html>`,
			"<!DOCTYPE html>\n<html><head></head><body>&lt;n&gt;</body></html>\n"},
		{HTML, `a<script>b`, `a&lt;n&gt;<script>b`, ""},
		{HTML, `a<!-- b`, `a&lt;n&gt;<!-- b`, ""},
		{HTML, `a<i b="`, `a&lt;n&gt;<i b="`, ""},
		{HTML, `<p>`, `<p>&lt;n&gt;`, ""},
		{XML, `<r>a</r>`, "", "<content>&lt;n&gt;</content>\n"},
		{SVG, `<svg id="a"/>`, "", `<svg xmlns="http://www.w3.org/2000/svg"><text>&lt;n&gt;</text></svg>` + "\n"},
		{JSON, `[1]`, "", `"\u003cn\u003e"` + "\n"},
		{Script, `a`, "", `"\u003cn\u003e";` + "\n"},
		{CSS, `a{}`, "", `/* \3c n\3e  */` + "\n"},
		{CSV, "a,b", "", "<n>\r\n"},
		{EventStream, "data: a\nid: 1\n\n", "data: a<n>\nid: 1\n\n", "data: <n>\n\n"},
		{EventStream, "data: [1]\n\n", "", `data: "\u003cn\u003e"` + "\n\n"},
	}
	for _, tt := range tests {
		v := mustView(t, Type{Format: tt.format}, tt.body)
		n := len(v.Content().Text)
		note := []Edit{{Start: n, End: n, Text: "<n>", Whole: true}}
		want, wantNotes := tt.annotated, []string(nil)
		if want == "" {
			want, wantNotes = tt.body, []string{"<n>"}
		}
		patch, _ := v.Splice(slices.Values(note))
		if got := splice(t, v, note); got != want || !slices.Equal(patch.Notes(), wantNotes) {
			t.Errorf("%q annotated: got %q and %q", tt.body, got, patch.Notes())
		}
		if got := splice(t, v, []Edit{{End: n, Text: "<n>", Whole: true}}); tt.replaced != "" && got != tt.replaced {
			t.Errorf("%q replaced: got %q, want %q", tt.body, got, tt.replaced)
		}
	}
}

func TestAnnotationsFollowTheirSpans(t *testing.T) {
	v := mustView(t, Type{Format: HTML}, `<body><b title=t>a</b>b</body>c`)
	edits := []Edit{{0, 1, "R", false}, {1, 1, "1", false}, {3, 4, "C", false}, {6, 6, "2", false}, {6, 6, "N", true}}
	if got, want := splice(t, v, edits), `<body><b title=t2>R1</b>bN</body>C`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRefusedEdits(t *testing.T) {
	tests := []struct {
		format       Format
		body, needle string
	}{
		{XML, `<n:key0123456789/>`, "key0123456789"},
		{XML, `<key0123456789 a="b"></key0123456789>`, "9\nb"},      // the start tag alone
		{XML, `<key0123456789></key0123456789 a="b">`, "9\nb"},      // the end tag alone
		{XML, `<key0123456789></key0123456789>`, "456789\nkey0123"}, // both, but not alike
		{XML, `<?xml version="1.0"?><r/>`, "1.0"},
		{HTML, `<script><!--<script></script>x--></script>`, "script></"},
	}
	for _, tt := range tests {
		v := mustView(t, Type{Format: tt.format}, tt.body)
		if _, err := v.Splice(slices.Values(editsOf(v, tt.needle, "x"))); !errors.Is(err, errStructure) {
			t.Errorf("%q: got %v", tt.body, err)
		}
	}
	v := mustView(t, Type{Format: Plain}, "abc")
	for _, edits := range [][]Edit{{{Start: -1}}, {{End: 4}}, {{Start: 2, End: 1}}, {{End: 2}, {Start: 1, End: 3}}} {
		if _, err := v.Splice(slices.Values(edits)); err == nil {
			t.Errorf("%v was accepted", edits)
		}
	}
}

func TestHeadings(t *testing.T) {
	tests := []struct {
		format     Format
		body, want string // the heading of each 1234567
	}{
		{CSV, "a,\"b c\",d\r\n\r\n,1234567,\r\n1234567,x,1234567,1234567", "b c|a|d|"},
		{TSV, "a\n1234567\n1234567\n", "a|a"},
		{HTML, `<table><tr><th colspan=3>T<tr><th> <b>a</b> <th>b<th>c<tr><td colspan=2>1234567<td><p>1234567</table>1234567`, "a|c|"},
		{HTML, `<table><tr><td>a</td><td>b</td></tr><tr><td></td><td id=1234567>1234567</td></tr></table>` + strings.Repeat(" ", 32), "b|"},
		{XML, `<r k="1234567"><ssn>1234567</ssn>1234567<x:tel> 1234567</x:tel></r>`, "ssn||x:tel|k"},
		{JSON, `["<table><tr><th>a<th>b<tr><td>x<td>1234567</table>",1234567]`, "b|"},
	}
	for _, tt := range tests {
		v := mustView(t, Type{Format: tt.format}, tt.body)
		var got []string
		for _, e := range editsOf(v, "1234567", "") {
			got = append(got, v.Content().Heading(e.Start))
		}
		if strings.Join(got, "|") != tt.want {
			t.Errorf("%q: got %q, want %q", tt.body, got, tt.want)
		}
	}
}

// A long escaped document is read in parts, and no cut may turn a tag into text.
func TestLongEmbeddedHTMLIsCutBetweenTags(t *testing.T) {
	const tail = `<b id=x>a</b>@b.org</p>`
	for _, tt := range []struct {
		format                 Format
		opener, closer, lt, gt string
	}{
		{JSON, `"\n`, `"`, "<", ">"},
		{JSON, `"\n`, `"`, `\u003c`, `\u003e`},
		{XML, "<r>", "</r>", "&lt;", "&gt;"},
	} {
		escape := strings.NewReplacer("<", tt.lt, ">", tt.gt).Replace
		for back := range len(escape("</p>" + tail)) {
			body := tt.opener + escape("</p>") + strings.Repeat("-", chunkSize-back-len(escape("</p>"))) + escape(tail) + tt.closer
			if text := string(mustView(t, Type{Format: tt.format}, body).Content().Text); !strings.Contains(text, "-a@b.org") {
				t.Errorf("%s, %d bytes before the cut: the text ends in %q", tt.lt, back, text[len(text)-30:])
			}
		}
	}
}

func TestHidden(t *testing.T) {
	tests := []struct {
		body string
		want []string
	}{
		{`a<span hidden>b<span>c</span>d</span>e`, []string{"bcd"}},
		{`<div style="color:red; DISPLAY : none !important"><p>a<p>b</div>c`, []string{"a\nb"}},
		{`<i style="d\69splay:/**/n&#111;ne">a</i>b<i style="visibility:hidden">c`, []string{"a", "c"}},
		{`<p hidden>a<p>b<ul><li hidden>c<ul><li>d</ul><li>e</ul>`, []string{"a", "c\nd"}},
		{`<i style="font-size:0px">a</i> <i style="position:absolute;left:-9999px">b</i> <i style="opacity:.0">c</i>`, []string{"a", "b", "c"}},
		{`<input hidden>a<i style="font-size:0.8em;opacity:0.5" aria-hidden="true">b</i><i hidden=until-found>c`, nil},
		{`<svg><g display="none"/><text>a</text><text display="none">b</text></svg>`, []string{"b"}},
		{strings.Repeat("<div>", maxOpenElements+1) + "a<b hidden>b<i>c</i></b>d", []string{"bc"}},
	}
	for _, tt := range tests {
		c := mustView(t, Type{Format: HTML}, tt.body).Content()
		var got []string
		for _, r := range c.Hidden() {
			got = append(got, string(c.Text[r.Start:r.End]))
		}
		if !slices.Equal(got, tt.want) {
			t.Errorf("%.80q: got %q, want %q", tt.body, got, tt.want)
		}
	}
}
