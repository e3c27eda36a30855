package view

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
)

func TestCharsets(t *testing.T) {
	tests := []struct {
		name       string
		typ        media.Type
		charset    encoding.Encoding
		body, want string
	}{
		{"header", media.Type{Format: media.Plain, Charset: "iso-8859-1"}, charmap.Windows1252, "€é a@b.org é", "€é [é?] é"},
		{"meta", media.Type{Format: media.HTML}, charmap.KOI8R, `<!-- <meta charset=gbk> --><meta http-equiv=content-type content="text/html; charset=koi8-r">я a&#64;b.org`,
			`<!-- <meta charset=gbk> --><meta http-equiv=content-type content="text/html; charset=koi8-r">я [&#233;&#26085;]`},
		{"declaration", media.Type{Format: media.XML}, simplifiedchinese.GBK, `<?xml version="1.0" encoding="GBK"?><r>中a@b.org文</r>`,
			`<?xml version="1.0" encoding="GBK"?><r>中[é日]文</r>`},
		{"trail byte is a backslash", media.Type{Format: media.JSON, Charset: "shift_jis"}, japanese.ShiftJIS, `["表","a@b.org"]`, `["表","[\u00e9日]"]`},
		{"mark beats label", media.Type{Format: media.HTML, Charset: "utf-8"}, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "😀<b>a</b>@b.org", "😀<b>[é日]</b>"},
		{"no mark, no label", media.Type{Format: media.Plain}, media.UTF16LE, "to a@b.org", "to [é日]"},
		{"wrong byte order", media.Type{Format: media.Plain, Charset: "utf-16le"}, media.UTF16BE, "to a@b.org", "to [é日]"},
		{"mostly ideographs", media.Type{Format: media.Plain, Charset: "utf-16be"}, media.UTF16BE, strings.Repeat("日本語です", 9) + "a@b.org", strings.Repeat("日本語です", 9) + "[é日]"},
		{"UTF-32", media.Type{Format: media.Plain}, media.UTF32LE, "\uFEFFa@b.org.", "\uFEFF[é日]."},
		{"ASCII labelled UTF-16", media.Type{Format: media.Plain, Charset: "utf-16"}, unicode.UTF8, "to a@b.org", "to [é日]"},
	}
	for _, tt := range tests {
		body, _ := tt.charset.NewEncoder().String(tt.body)
		want, _ := tt.charset.NewEncoder().String(tt.want)
		v := mustView(t, tt.typ, body)
		if got := spliced(t, v, editsOf(v, "a@b.org", "[é日]")); got != want || want == "" {
			t.Errorf("%s: got %q, want %q", tt.name, got, want)
		}
	}
}

func TestUntouchedBytesSurviveACharset(t *testing.T) {
	tests := []struct{ charset, body, needle, want string }{
		{"shift_jis", "\x93\xfa\xff a@b.org \x81", "a@b.org", "\x93\xfa\xff X \x81"},
		{"utf-8", "\xff\xfe to a@b.org \x80", "a@b.org", "\xff\xfe to X \x80"},
		{"shift_jis", "。a@b.org", "a@b.org", "。X"},
		{"utf-16le", "\x00\xd8a\x00@\x00b\x00.\x00!", "a@b", "\x00\xd8X\x00.\x00!"},
		{"iso-2022-jp", "\x1b$BF|K\\8lF|\x1b(B\x1b[1m a@b.org", "a@b.org", "\x1b$BF|K\\8lF|\x1b(B\x1b[1m X"},
		{"iso-2022-jp", "\x1b$BF|K\\8l\x1b(B.", "本", "\x1b$BF|\x1b(BX\x1b$B8l\x1b(B."},
	}
	for _, tt := range tests {
		v := mustView(t, media.Type{Format: media.Plain, Charset: tt.charset}, tt.body)
		if got := spliced(t, v, editsOf(v, tt.needle, "X")); got != tt.want {
			t.Errorf("%q in %s: got %q, want %q", tt.body, tt.charset, got, tt.want)
		}
	}
}

func encode(enc encoding.Encoding, text string) string {
	encoded, _ := enc.NewEncoder().String(text)
	return encoded
}

// Whatever the label says, the secret is redacted and no other byte changes.
func TestUnknownAndFalseLabels(t *testing.T) {
	labels := []string{"", "latin-1", "cp932", "uft-8", "utf-7", "none", "iso-2022-kr", "hz-gb-2312", "utf-16", "utf-16be", "utf-32", "shift_jis"}
	bodies := map[string]encoding.Encoding{
		"to a@b.org":               encoding.Nop,
		"caf\xe9 a@b.org \x93\xfa": encoding.Nop,
		"café 日本 a@b.org":          encoding.Nop,
		"\uFEFFcafé a@b.org":       encoding.Nop,
		"to a@b.org, not wide\x00": encoding.Nop,
		"write to a@b.org":         media.UTF16LE,
		"or write to a@b.org":      media.UTF16BE,
		"\uFEFFa@b.org":            media.UTF16LE,
		"\uFEFF日本 a@b.org":         media.UTF16BE,
		"\uFEFFഉപയോഗിച്ചുകൊണ്ടിരിക്കുകയായിരുന്നു" + strings.Repeat("…", 40) + " a@b.org": media.UTF16LE,
		"in four bytes: a@b.org": media.UTF32BE,
		"\uFEFF════════════════════════\n　　　　　　　　一、总则 a@b.org": media.UTF16LE,
	}
	for _, format := range []media.Format{media.Plain, media.HTML, media.CSV} {
		for _, label := range labels {
			for text, enc := range bodies {
				body := encode(enc, text)
				v := mustView(t, media.Type{Format: format, Charset: label}, body)
				want := encode(enc, strings.Replace(text, "a@b.org", "[R]", 1))
				if got := spliced(t, v, editsOf(v, "a@b.org", "[R]")); got != want {
					t.Errorf("%q labelled %q: got %q", body, label, got)
				}
			}
		}
	}
}

func TestTextWithoutAUsableLabel(t *testing.T) {
	padding := strings.Repeat(" ", 2*media.SniffLen)
	for body, want := range map[string]string{
		"caf\xe9":                              "café",
		padding + "café":                       "café",
		padding + "café \xff":                  "café \xff",
		"<meta charset=uft-8>" + padding + "é": "é",
		"<meta charset=utf-16>é":               "é",
		"<meta charset=koi8-r>\xd1" + padding + encode(media.UTF16LE, "Camera"): "я",
		"<meta charset=koi8-r>\xd1": "я",
	} {
		for _, label := range []string{"", "uft-8"} {
			v := mustView(t, media.Type{Format: media.HTML, Charset: label}, body)
			if got := v.Content().Text; !strings.HasPrefix(string(got), want) {
				t.Errorf("%.40q labelled %q: got %q, want %q", strings.TrimSpace(body), label, got, want)
			}
		}
	}
}

func TestMixedEncodings(t *testing.T) {
	narrow := strings.Repeat("a line of single-byte text\n", 100)
	wide := strings.Repeat(encode(media.UTF16LE, "a line of wide text\n"), 100)
	tests := []struct {
		before string
		enc    encoding.Encoding
		after  string
	}{
		{narrow, media.UTF16LE, narrow},
		{narrow + " ", media.UTF16LE, ""},
		{narrow, media.UTF16BE, ""},
		{narrow + " ", media.UTF32LE, ""},
		{narrow + wide, encoding.Nop, "\x00"},
		{"\xff\xfe" + wide + "and then single-byte text, in which to ", encoding.Nop, ""},
		{"\xff\xfe" + wide + "\n", media.UTF16LE, ""},
		{"\uFEFF", media.UTF16LE, ""},
		{encode(media.UTF16LE, strings.Repeat("日本語です", 400)), media.UTF16LE, ""}, // nothing at its start shows UTF-16
	}
	for i, tt := range tests {
		v := mustView(t, media.Type{Format: media.Plain}, tt.before+encode(tt.enc, "write to a@b.org")+tt.after)
		want := tt.before + encode(tt.enc, "write to [R]") + tt.after
		if got := spliced(t, v, editsOf(v, "write to a@b.org", "write to [R]")); got != want {
			t.Errorf("case %d: got %.80q", i, strings.TrimPrefix(got, tt.before))
		}
	}
}

// FuzzCharset requires that an edit through a charset changes the text there
// and nowhere else.
func FuzzCharset(f *testing.F) {
	labels := []string{"latin1", "shift_jis", "euc-jp", "iso-2022-jp", "gb18030", "big5", "euc-kr", "utf-16le", "utf-16be"}
	for i := range labels {
		f.Add("\xa4\xa2 @ \x1b$BF|\x1b(B@\x00\x00@", uint8(i))
		f.Add("some text @ and w\x00i\x00d\x00e\x00@\x00t\x00e\x00x\x00t\x00", uint8(i))
	}
	f.Fuzz(func(t *testing.T, body string, label uint8) {
		typ := media.Type{Format: media.Plain, Charset: labels[int(label)%len(labels)]}
		v, err := New(typ, []byte(body))
		if err != nil {
			return
		}
		defer v.Release()
		text := string(v.Content().Text)
		if strings.Contains(text, "\uFFFD") {
			return
		}
		out := spliced(t, v, editsOf(v, "@", "@"))
		again, err := New(typ, []byte(out))
		if err == nil && string(again.Content().Text) != text {
			t.Fatalf("%q became %q, which is read as %q and not %q", body, out, again.Content().Text, text)
		}
	})
}
