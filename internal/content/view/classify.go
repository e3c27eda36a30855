package view

import (
	"bytes"
	"net/http"
	"strings"
)

// Format is a way of reading a body.
type Format uint8

// The formats. All but Binary and EventStream are read whole by [New].
const (
	Binary      Format = iota // no content
	EventStream               // read by [Splitter] and [Open]
	Plain
	HTML
	XML
	SVG
	JSON // JSON Lines too
	Script
	CSS
	CSV
	TSV
	Form // application/x-www-form-urlencoded
)

// Type says how to read a body. It is comparable, and belongs in the key of
// anything cached about a body.
type Type struct {
	Format Format
	// Charset is the header's label in lower case, or empty.
	Charset string
}

// SniffLen is how much of the start of a body Classify looks at.
const SniffLen = 1024

// NeedsHead reports whether Classify must see the start of the body, because
// the Content-Type is missing, generic or unknown.
func NeedsHead(contentType string) bool {
	_, known := declaredFormat(contentType)
	return !known
}

// Classify chooses the format for a Content-Type value. head is the body from
// byte 0, whole or at least SniffLen long; it may be nil unless NeedsHead.
func Classify(contentType string, head []byte) Type {
	contentType = strings.ToLower(contentType)
	format, known := declaredFormat(contentType)
	if !known {
		format = sniff(head[:min(len(head), SniffLen)])
	}
	if format == Binary {
		return Type{}
	}
	return Type{Format: format, Charset: charsetParameter(contentType)}
}

var formatsBySubtype = map[string]Format{
	"html": HTML, "event-stream": EventStream, "xml": XML, "svg+xml": SVG, "xsl": XML, "css": CSS,
	"json": JSON, "ndjson": JSON, "jsonl": JSON, "jsonlines": JSON, "json-seq": JSON, "ldjson": JSON,
	"javascript": Script, "ecmascript": Script, "jscript": Script, "typescript": Script, "json5": Script,
	"csv": CSV, "comma-separated-values": CSV, "tab-separated-values": TSV, "tsv": TSV,
	"www-form-urlencoded": Form,
	"yaml":                Plain, "toml": Plain, "sql": Plain, "sh": Plain, "shellscript": Plain, "graphql": Plain,
	"httpd-php": Plain, "pem-file": Plain, "mpegurl": Plain, "vnd.apple.mpegurl": Plain,
	"pdf": Binary, "zip": Binary, "gzip": Binary, "zstd": Binary, "tar": Binary, "bzip2": Binary, "xz": Binary,
	"7z-compressed": Binary, "rar-compressed": Binary, "vnd.rar": Binary, "wasm": Binary, "ogg": Binary,
	"font-woff": Binary, "vnd.ms-fontobject": Binary, "protobuf": Binary, "grpc": Binary, "grpc+proto": Binary,
	"git-upload-pack-result": Binary, "git-receive-pack-result": Binary,
	"git-upload-pack-advertisement": Binary, "git-receive-pack-advertisement": Binary,
}

var formatsBySuffix = map[string]Format{
	"json": JSON, "json-seq": JSON, "xml": XML, "yaml": Plain, "zip": Binary, "gzip": Binary,
}

// declaredFormat is lenient, since clients are: mime.ParseMediaType would
// refuse values that they accept.
func declaredFormat(contentType string) (format Format, known bool) {
	essence := strings.TrimLeft(contentType, " \t\"'")
	if i := strings.IndexAny(essence, ";, \t\"'"); i >= 0 {
		essence = essence[:i]
	}
	top, subtype, _ := strings.Cut(strings.ToLower(essence), "/")
	if format, known = formatsBySubtype[strings.TrimPrefix(subtype, "x-")]; known {
		return format, true
	}
	if i := strings.LastIndexByte(subtype, '+'); i >= 0 {
		if format, known = formatsBySuffix[subtype[i+1:]]; known {
			return format, true
		}
	}
	switch top {
	case "text":
		return Plain, true
	case "image", "audio", "video", "font":
		return Binary, true
	case "multipart":
		// A camera feed never ends.
		return Binary, subtype == "x-mixed-replace"
	}
	return Binary, false
}

// charsetParameter finds the label in a lower-case header value or meta tag.
func charsetParameter(s string) string {
	_, s, _ = strings.Cut(s, "charset")
	s, ok := strings.CutPrefix(strings.TrimLeft(s, " \t"), "=")
	if !ok {
		return ""
	}
	s = strings.TrimLeft(s, " \t\"'")
	if i := strings.IndexAny(s, ";, \t\r\n\"'/>"); i >= 0 {
		s = s[:i]
	}
	return s
}

func sniff(head []byte) Format {
	if wide := wideEncoding(head); wide != nil {
		head, _ = wide.NewDecoder().Bytes(head)
	}
	head = bytes.TrimPrefix(head, utf8BOM)
	detected := http.DetectContentType(head)
	// A signature can be two letters, as "BM" is, so it does not settle the
	// matter. These two formats may begin with nothing but text.
	if detected == "application/pdf" || detected == "application/postscript" || !looksLikeText(head) {
		return Binary
	}
	head = head[skipSpace(head, 0):]
	switch {
	case strings.HasPrefix(detected, "text/html"), hasPrefixFold(head, "<meta"):
		return HTML
	case hasPrefixFold(head, "<svg"):
		return SVG
	case len(head) > 1 && head[0] == '<' && (head[1] == '?' || head[1] == '!' || isLetter(head[1])):
		return XML
	case looksLikeJSON(head):
		return JSON
	}
	return Plain
}

// looksLikeText allows a few control bytes, as a log has. In compressed or
// random data one byte in ten is one.
func looksLikeText(head []byte) bool {
	controls, high := 0, 0
	for _, c := range head {
		switch {
		case c >= 0x80:
			high++
		case c < ' ' && c != 0x1b && (c < '\t' || c > '\r'):
			controls++
		}
	}
	return controls <= len(head)/32 || controls == 1 && high == 0
}

// looksLikeJSON tells an object or array from "[section]" and "{{ template }}".
func looksLikeJSON(b []byte) bool {
	if len(b) == 0 || b[0] != '{' && b[0] != '[' {
		return false
	}
	i := 0
	for i < len(b) && b[i] == '[' {
		i = skipSpace(b, i+1)
	}
	if i < len(b) && b[i] == '{' {
		i = skipSpace(b, i+1)
		return i < len(b) && (b[i] == '"' || b[i] == '}')
	}
	if i < len(b) && b[i] == '"' {
		return true
	}
	end, ok := scalarEnd(b, i)
	end = skipSpace(b, end)
	return ok && end < len(b) && (b[end] == ',' || b[end] == ']' && skipSpace(b, end+1) == len(b))
}
