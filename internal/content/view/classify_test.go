package view

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
)

func TestCharsets(t *testing.T) {
	tests := []struct {
		name       string
		typ        Type
		charset    encoding.Encoding
		body, want string
	}{
		{"header", Type{Plain, "iso-8859-1"}, charmap.Windows1252, "€é a@b.org é", "€é [é?] é"},
		{"meta", Type{Format: HTML}, charmap.KOI8R, `<!-- <meta charset=gbk> --><meta content="text/html; charset=koi8-r">я a&#64;b.org`,
			`<!-- <meta charset=gbk> --><meta content="text/html; charset=koi8-r">я [&#233;&#26085;]`},
		{"declaration", Type{Format: XML}, simplifiedchinese.GBK, `<?xml version="1.0" encoding="GBK"?><r>中a@b.org文</r>`,
			`<?xml version="1.0" encoding="GBK"?><r>中[é日]文</r>`},
		{"trail byte is a backslash", Type{JSON, "shift_jis"}, japanese.ShiftJIS, `["表","a@b.org"]`, `["表","[\u00e9日]"]`},
		{"mark beats label", Type{HTML, "utf-8"}, unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "😀<b>a</b>@b.org", "😀<b>[é日]</b>"},
		{"no mark, no label", Type{Format: Plain}, utf16LE, "to a@b.org", "to [é日]"},
		{"wrong byte order", Type{Plain, "utf-16le"}, utf16BE, "to a@b.org", "to [é日]"},
		{"mostly ideographs", Type{Plain, "utf-16be"}, utf16BE, strings.Repeat("日本語です", 9) + "a@b.org", strings.Repeat("日本語です", 9) + "[é日]"},
		{"UTF-32", Type{Format: Plain}, utf32LE, "\uFEFFa@b.org.", "\uFEFF[é日]."},
		{"ASCII labelled UTF-16", Type{Plain, "utf-16"}, unicode.UTF8, "to a@b.org", "to [é日]"},
	}
	for _, tt := range tests {
		body, _ := tt.charset.NewEncoder().String(tt.body)
		want, _ := tt.charset.NewEncoder().String(tt.want)
		v := mustView(t, tt.typ, body)
		if got := splice(t, v, editsOf(v, "a@b.org", "[é日]")); got != want || want == "" {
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
		{"iso-2022-jp", "\x1b$BF|K\\8l\x1b(B.", "本", "\x1b$BF|\x1b(BX\x1b$B8l\x1b(B."},
	}
	for _, tt := range tests {
		v := mustView(t, Type{Plain, tt.charset}, tt.body)
		if got := splice(t, v, editsOf(v, tt.needle, "X")); got != tt.want {
			t.Errorf("%q in %s: got %q, want %q", tt.body, tt.charset, got, tt.want)
		}
	}
}

func TestUnreadableCharsets(t *testing.T) {
	tests := []struct{ charset, body string }{
		{"utf-7", "a+AEA-b.org"},
		{"iso-2022-kr", "a@b.org"},
		{"utf-16", "a@b.org\x00"},
		{"utf-16", "a\x00b\x00 and then a long run of single-byte text with a@b.org"},
	}
	for _, tt := range tests {
		if _, err := New(Type{Plain, tt.charset}, []byte(tt.body)); !errors.Is(err, errCharset) {
			t.Errorf("%q in %s: got %v", tt.body, tt.charset, err)
		}
	}
}

// FuzzCharset requires that an edit through a charset changes the text there
// and nowhere else.
func FuzzCharset(f *testing.F) {
	labels := []string{"latin1", "shift_jis", "euc-jp", "iso-2022-jp", "gb18030", "big5", "euc-kr", "utf-16le", "utf-16be"}
	for i := range labels {
		f.Add("\xa4\xa2 @ \x1b$BF|\x1b(B@\x00\x00@", uint8(i))
	}
	f.Fuzz(func(t *testing.T, body string, label uint8) {
		v, err := New(Type{Plain, labels[int(label)%len(labels)]}, []byte(body))
		if err != nil {
			return
		}
		defer v.Release()
		out := splice(t, v, editsOf(v, "@", "@"))
		if v.source.transcoded {
			out, _ = v.source.charset.NewDecoder().String(out[v.source.bom:])
			if want := string(v.Content().Text); out != want && !strings.Contains(want, "\uFFFD") {
				t.Fatalf("%q: got %q, want %q", body, out, want)
			}
		}
	})
}
