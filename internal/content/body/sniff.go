package body

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
)

// ErrNeedMore is returned by Sniff when the start of a body does not tell enough.
var ErrNeedMore = errors.New("more of the body is needed")

// errNotInCoding is returned by peel for data that only seemed to be compressed.
var errNotInCoding = errors.New("the data is not in that coding")

// Layout says how to get from a body's bytes to its text.
type Layout struct {
	// Transport lists the content codings that the body really is in. File lists
	// those of a compressed file inside them. Both are outermost first.
	Transport, File []Coding
	// Type is the type of what the codings hold.
	Type media.Type
	// GuessedType is the Content-Type that a browser would guess, if there is none.
	GuessedType string
}

// Compressed reports whether there is any coding to undo.
func (l Layout) Compressed() bool { return len(l.Transport)+len(l.File) > 0 }

// Codings returns all the codings, outermost first.
func (l Layout) Codings() []Coding { return slices.Concat(l.Transport, l.File) }

// Sniff finds out from the start of a body how it is compressed, and whether it
// is text. The labels are believed only where the bytes agree with them. Unless
// final says that no more bytes will come, it may return ErrNeedMore.
func (l *Lease) Sniff(labels Labels, data []byte, final bool) (Layout, error) {
	var layout Layout
	declared, unknown, err := labels.Codings()
	if err != nil {
		return layout, err
	}
	for _, coding := range declared {
		inner, err := l.peel(coding, data, final)
		switch {
		case errors.Is(err, errNotInCoding):
			unknown = string(coding)
		case err != nil:
			return layout, err
		default:
			layout.Transport = append(layout.Transport, coding)
			data = inner
		}
	}
	if labels.ContentType == "" && len(data) > 0 {
		layout.GuessedType = http.DetectContentType(data)
	}

	layout.File, data, err = l.peelFile(data, labels.suggestBrotli(), final)
	if err != nil {
		return layout, err
	}
	contentType := labels.ContentType
	if len(layout.File) > 0 {
		contentType = cmp.Or(labels.InnerType(), contentType)
		unknown = "" // the file's own coding accounts for the bytes
	}

	// A known binary format is certain early, once the bytes cannot be the start of a coding's magic number.
	isCertain := len(data) >= media.HeadLen ||
		len(data) >= 4 && media.Declared(contentType).Format == media.Binary && media.KnownBinary(contentType, data)
	if !final && !isCertain {
		return layout, ErrNeedMore
	}
	if unknown != "" && mayHideText(unknown, contentType, data) {
		return layout, fmt.Errorf("%w: the body is not text, and cannot be decoded as %.32q", ErrCoding, unknown)
	}
	if labels.suggestLog() && bytes.HasPrefix(data, make([]byte, media.MagicLen)) {
		// A log that was rotated by truncating it begins with a hole of zeros, of any length.
		data = bytes.TrimLeft(data, "\x00")
	}
	layout.Type = media.Classify(contentType, data)
	return layout, nil
}

// mayHideText reports whether data, which is said to be in a coding that cannot
// be undone, is neither readable as it is nor known to be binary.
func mayHideText(coding, contentType string, data []byte) bool {
	switch {
	case media.IsText(data):
		return false
	case media.Declared(contentType).Format != media.Binary:
		return true
	}
	return !compressesNothing(coding) && !media.NamesBinary(contentType) && !media.KnownBinary(contentType, data)
}

// peelFile undoes the compression of a file, which no header declares.
func (l *Lease) peelFile(data []byte, tryBrotli, final bool) (codings []Coding, inner []byte, err error) {
	for {
		coding := codingByMagic(data)
		if coding == "" && tryBrotli && len(codings) == 0 {
			coding = Brotli
		}
		if coding == "" {
			return codings, data, nil
		}
		inner, err := l.peel(coding, data, final)
		switch {
		case errors.Is(err, errNotInCoding):
			return codings, data, nil
		case err != nil:
			return nil, nil, err
		case len(codings) == maxCodings:
			return nil, nil, fmt.Errorf("%w: the file is compressed more than %d times", ErrCoding, maxCodings)
		}
		codings = append(codings, coding)
		data = inner
	}
}

// peel returns the start of what data holds in a coding. That is enough to
// classify it, or to peel another coding off it.
func (l *Lease) peel(coding Coding, data []byte, final bool) ([]byte, error) {
	if media.IsCleanText(data) {
		return nil, errNotInCoding
	}
	inner, err := l.decodeStart(data, []Coding{coding}, len(data)+media.HeadLen)
	switch {
	case errors.Is(err, ErrBudget), errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return nil, err
	case errors.Is(err, ErrTooLarge):
		return inner, nil
	case len(inner) == 0 && !final:
		return nil, ErrNeedMore
	case err != nil && media.IsText(data) && (len(inner) == 0 || !media.IsText(inner)):
		// Deflate and Brotli have no magic number, and can make noise out of text.
		return nil, errNotInCoding
	case len(inner) > 0 || err == nil:
		return inner, nil // an error further on is met when all of the body is decoded
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, err
	}
	return nil, errNotInCoding
}
