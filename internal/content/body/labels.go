package body

import (
	"fmt"
	"mime"
	"path"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
)

// maxCodings is how many codings Content-Encoding may list, and also how many
// times a file may itself be compressed.
const maxCodings = 2

// Labels is what a response claims about its body. Any of it may be wrong.
type Labels struct {
	ContentType     string
	ContentEncoding []string
	// FileName is the last segment of the path, or the name of a download.
	FileName string
}

// Codings returns the codings in Content-Encoding that can be undone, outermost
// first. Like a browser, it passes over any other name. It returns one of those
// as unknown, since the body may be compressed in a way that cannot be read.
func (l Labels) Codings() (codings []Coding, unknown string, err error) {
	for _, line := range l.ContentEncoding {
		for name := range strings.SplitSeq(strings.ToLower(line), ",") {
			switch coding := Coding(strings.TrimSpace(name)); coding {
			case "", "identity":
			case "x-gzip":
				codings = append(codings, Gzip)
			case Gzip, Deflate, Brotli, Zstd:
				codings = append(codings, coding)
			default:
				if unknown == "" || compressesNothing(unknown) {
					unknown = string(coding)
				}
			}
		}
	}
	if len(codings) > maxCodings {
		return nil, "", fmt.Errorf("%w: more than %d are stacked", ErrCoding, maxCodings)
	}
	slices.Reverse(codings)
	return codings, unknown, nil
}

// compressesNothing reports whether a name is one that servers are known to put
// in Content-Encoding for bytes that they leave as they are.
func compressesNothing(name string) bool {
	return slices.Contains([]string{"none", "binary", "8bit", "chunked", "aws-chunked", "utf-8", "utf8"}, name)
}

// InnerType returns the text type that the name of a compressed file gives to its
// contents, such as text/html for page.html.gz. It returns "" for any other name.
func (l Labels) InnerType() string {
	name := strings.ToLower(l.FileName)
	switch extension := path.Ext(name); extension {
	case ".svgz":
		return "image/svg+xml"
	case ".gz", ".br", ".zst":
		// The table's charset is a guess, which must not overrule the file's own.
		inner := media.Essence(mime.TypeByExtension(path.Ext(strings.TrimSuffix(name, extension))))
		if media.Declared(inner).Format != media.Binary {
			return inner
		}
	}
	return ""
}

// suggestLog reports whether the name is one like access.log, access.log.1 or access.log-20270101.gz.
func (l Labels) suggestLog() bool {
	name := l.FileName + "."
	return strings.Contains(name, ".log.") || strings.Contains(name, ".log-")
}

// suggestBrotli reports whether the body may be a Brotli file, which has no magic number.
func (l Labels) suggestBrotli() bool {
	contentType := media.Essence(l.ContentType)
	return strings.EqualFold(path.Ext(l.FileName), ".br") || strings.HasSuffix(contentType, "brotli") || contentType == "application/x-br"
}
