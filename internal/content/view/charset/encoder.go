package charset

import (
	"bytes"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/japanese"
)

// ISO-2022-JP switches between character sets with three-byte sequences.
const (
	shiftToKanji = "\x1b$B"
	shiftToASCII = "\x1b(B"
)

// An Encoder converts changes to a body's UTF-8 into changes to the body. It
// never encodes the text between them, so those bytes stay as they are.
type Encoder struct {
	source Decoded
	// encoder is nil for UTF-8, and decoder is nil unless the body was converted.
	encoder *encoding.Encoder
	decoder *encoding.Decoder
	scratch []byte
	// textOffset and bodyOffset are the same place in the UTF-8 and in the body.
	textOffset, bodyOffset int
	// shift is the sequence of ISO-2022-JP that is in force at bodyOffset.
	shift string
	// padder is nil unless the body mixes charsets.
	padder *padder
}

// NewEncoder returns an encoder for one list of changes.
func (d Decoded) NewEncoder() *Encoder {
	e := &Encoder{source: d, bodyOffset: d.bomLen, shift: shiftToASCII}
	if d.unpadded != nil {
		e.source.Body = d.unpadded
		e.padder = &padder{body: d.Body}
	}
	if d.writeAs != nil {
		e.encoder = d.writeAs.NewEncoder()
	}
	if d.readAs != nil {
		e.decoder = d.readAs.NewDecoder()
		e.scratch = make([]byte, 4096)
	}
	return e
}

// CanWrite reports whether the body's charset has the character r.
func (e *Encoder) CanWrite(r rune) bool {
	if e.encoder == nil {
		return true
	}
	_, err := e.encoder.String(string(r))
	return err == nil
}

// Encode converts the replacement of UTF8[start:end] with text. It must be given
// the changes in order. A character that the charset lacks becomes "?".
func (e *Encoder) Encode(start, end int, text string) (bodyStart, bodyEnd int, encoded string) {
	encoded = e.encodeText(text)
	bodyStart = e.seek(start)
	if e.shift != shiftToASCII {
		encoded = shiftToASCII + encoded
	}
	bodyEnd = e.seek(end)
	if e.shift != shiftToASCII {
		encoded += e.shift
	}
	if e.padder != nil {
		return e.padder.pad(bodyStart, bodyEnd, encoded)
	}
	return bodyStart, bodyEnd, encoded
}

func (e *Encoder) encodeText(text string) string {
	if e.encoder == nil {
		return text
	}
	if encoded, err := e.encoder.String(text); err == nil {
		return encoded
	}
	writable := strings.Map(func(r rune) rune {
		if e.CanWrite(r) {
			return r
		}
		return '?'
	}, text)
	encoded, _ := e.encoder.String(writable) // every character is now in the charset
	return encoded
}

// seek returns the offset in the body that matches an offset in the UTF-8. It
// decodes the body again, and gives the decoder only enough room to get that far.
func (e *Encoder) seek(offset int) int {
	if e.decoder == nil {
		return e.source.bomLen + offset
	}
	for e.textOffset < offset && offset <= len(e.source.UTF8)+len(e.scratch) {
		rest := e.source.Body[e.bodyOffset:]
		room := e.scratch[:min(offset-e.textOffset, len(e.scratch))]
		written, read, _ := e.decoder.Transform(room, rest, true) // it is meant to run out of room
		if read == 0 {
			offset++ // the offset was inside a character
		}
		if e.source.readAs == japanese.ISO2022JP {
			e.followShifts(rest[:read])
		}
		e.textOffset += written
		e.bodyOffset += read
	}
	return e.bodyOffset
}

func (e *Encoder) followShifts(read []byte) {
	i := max(bytes.LastIndex(read, []byte("\x1b(")), bytes.LastIndex(read, []byte("\x1b$")))
	if i >= 0 && i+len(shiftToASCII) <= len(read) {
		e.shift = string(read[i : i+len(shiftToASCII)])
	}
}
