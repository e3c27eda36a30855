package view

import (
	"bytes"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/japanese"
)

// An encoder turns changes to a source's text, in order, into changes to its
// body.
type encoder struct {
	source  source
	decoder *encoding.Decoder
	writer  *encoding.Encoder
	scratch []byte
	// textAt and bodyAt are the same place in the text and the body.
	textAt, bodyAt int
	// shift is the escape sequence of ISO-2022-JP that is in force at bodyAt.
	shift string
	// written is the latest replacement, wrote, in the charset. Most repeat it.
	wrote, written string
}

const shiftToASCII = "\x1b(B"

func (src source) encoder() encoder {
	e := encoder{source: src, bodyAt: src.bom, shift: shiftToASCII}
	if src.charset != nil {
		e.writer = src.charset.NewEncoder()
	}
	if src.transcoded {
		e.decoder, e.scratch = src.charset.NewDecoder(), make([]byte, 4096)
	}
	return e
}

// canWrite reports whether the body's charset has r.
func (e *encoder) canWrite(r rune) bool {
	if e.writer == nil {
		return true
	}
	_, err := e.writer.String(string(r))
	return err == nil
}

func (e *encoder) encode(c change) change {
	start := e.locate(c.start)
	shifted := e.shift != shiftToASCII
	end, text := e.locate(c.end), c.text
	if e.writer != nil {
		if text != e.wrote {
			e.wrote, e.written = text, e.write(text)
		}
		text = e.written
	}
	if shifted {
		text = shiftToASCII + text
	}
	if e.shift != shiftToASCII {
		text += e.shift
	}
	return change{start, end, text}
}

func (e *encoder) write(text string) string {
	if written, err := e.writer.String(text); err == nil {
		return written
	}
	written, _ := e.writer.String(strings.Map(func(r rune) rune {
		if e.canWrite(r) {
			return r
		}
		return '?'
	}, text))
	return written
}

// locate decodes the body again, into just enough room to stop at offset.
func (e *encoder) locate(offset int) int {
	if e.decoder == nil {
		return e.source.bom + offset
	}
	for e.textAt < offset {
		rest := e.source.body[e.bodyAt:]
		n, used, _ := e.decoder.Transform(e.scratch[:min(offset-e.textAt, len(e.scratch))], rest, true)
		if used == 0 {
			offset++ // it was inside a character
			if offset > len(e.source.text)+len(e.scratch) {
				break
			}
		}
		if e.source.charset == japanese.ISO2022JP {
			if i := bytes.LastIndexByte(rest[:used], 0x1b); i >= 0 && i+len(shiftToASCII) <= used {
				e.shift = string(rest[i : i+len(shiftToASCII)])
			}
		}
		e.textAt, e.bodyAt = e.textAt+n, e.bodyAt+used
	}
	return e.bodyAt
}
