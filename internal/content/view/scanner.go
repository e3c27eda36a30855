package view

import (
	"math"
	"sync"

	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// A scanner walks a body in source order and reports its text piece by piece.
// It either collects the pieces or, in a dry run, only counts them. Both kinds
// of run must report the same pieces.
type scanner struct {
	// src is what offsets refer to: the body, or an unescaped part of it.
	src []byte
	// main is the running text. side takes what would interrupt it: attribute
	// values, comments and scripts. out is the one being written.
	main, side stream
	out        *stream
	// buf holds both streams, with a gap between them until joinStreams.
	buf     []byte
	overlay overlay
	// seams is empty until there is markup.
	seams []uint64
	dry   bool
	// done stops a scan: after the last edit, or when memory is refused.
	done bool
	// nesting counts the documents open inside the body.
	nesting int
	noteAt  int
	mayHide bool
	// kinds sums up the HTML elements that were met.
	kinds elementKind

	// scratch[:unescaping] hold the unescaped parts being read.
	scratch    []scratch
	unescaping int
	entities   entityCache

	rec      *recorder    // set while splicing
	hiding   *hiddenState // set while looking for hidden text
	headings *headings    // set while following names
	owner    *View
	// These serve the owner's Content, and are made once.
	hiddenFunc  func() []detect.Span
	headingFunc func(offset int) string

	declared nameSet
}

// A stream is one of the two parts of the text. Its offsets are into buf.
type stream struct {
	start, n int
	// limit is the offset from which a piece needs attention: the end of the
	// room, or in a dry run the next edit.
	limit int
	// lineStart is n just after the last separator.
	lineStart int
	// edit is the first one not yet passed, if editing, and placed says that its
	// text has been written. next yields the others.
	edit            Edit
	editing, placed bool
	next            func() (Edit, bool)
}

func (w *stream) len() int { return w.n - w.start }

// maxNesting bounds documents within documents, such as HTML in JSON in an
// attribute. Deeper ones are read as text.
const maxNesting = 4

var scanners = sync.Pool{New: func() any {
	s := new(scanner)
	s.hiddenFunc = func() []detect.Span { return s.owner.hidden() }
	s.headingFunc = func(offset int) string { return s.owner.heading(offset) }
	return s
}}

func newScanner(owner *View) *scanner {
	s := scanners.Get().(*scanner)
	s.owner, s.seams = owner, s.seams[:0]
	s.declared.reset()
	for i := range s.scratch {
		s.scratch[i].charged = 0
	}
	return s
}

func (s *scanner) startDryRun() {
	v := s.owner
	s.reset(v.source.text, true)
	s.main = stream{limit: math.MaxInt}
	s.side = stream{start: v.mainLen, n: v.mainLen, lineStart: v.mainLen, limit: math.MaxInt}
}

func (s *scanner) reset(src []byte, dry bool) {
	s.src, s.dry, s.out = src, dry, &s.main
	s.done, s.mayHide, s.noteAt, s.kinds = false, false, -1, 0
}

// document scans a whole body.
func (s *scanner) document(f Format) {
	if s.done {
		return
	}
	end := len(s.src)
	switch f {
	case HTML:
		s.noteAt = s.html(0, end)
	case XML, SVG:
		s.xml(0, end)
	case JSON:
		s.json(0, end)
	case Script:
		s.script(0, end)
	case CSS:
		s.css(0, end)
	case CSV:
		s.csv(sniffDelimiter(s.src))
	case TSV:
		s.csv('\t')
	case Form:
		s.form()
	case EventStream:
		s.event()
	default:
		s.prose(0, end)
		s.noteAt = end
	}
}

// put is the quick way to report src[i:j], which holds no escape. If it
// returns false, the piece must go the long way, through its layers to literal.
func (s *scanner) put(w *stream, i, j int) bool {
	end := w.n + j - i
	if end >= w.limit {
		return false
	}
	if !s.dry {
		copy(s.buf[w.n:end], s.src[i:j])
	}
	w.n = end
	return true
}

// literal reports src[i:j] as text.
func (s *scanner) literal(i, j int) {
	if i == j || s.put(s.out, i, j) {
		return
	}
	if s.dry {
		s.record(i, j)
		return
	}
	step := j - i
	if s.overlay.lead > 0 {
		step = overlayStep
	}
	for ; i < j; i += step {
		end := min(i+step, j)
		for s.pass(i); !s.put(s.out, i, end); {
			if !s.makeRoom(end - i) {
				return
			}
		}
	}
}

// separate ends a piece of text that cannot run on into the next.
func (s *scanner) separate(w *stream) {
	if w.n != w.lineStart {
		if !s.dry {
			s.buf[w.n] = '\n'
		}
		w.n++
		w.lineStart = w.n
	}
}

// seam marks a place in the running text where markup was left out.
func (s *scanner) seam() {
	if !s.dry {
		s.seamAt(s.main.n)
	}
}

func (s *scanner) seamAt(n int) { s.seams[n>>6] |= 1 << (n & 63) }

// A reader reports the text of s.src[i:j].
type reader func(s *scanner, i, j int)

// aside reads src[i:j] into the side stream.
func (s *scanner) aside(i, j int, g guard, read reader) {
	out := s.out
	s.out = &s.side
	s.guarded(i, j, g, read)
	s.separate(&s.side)
	s.out = out
}

// loose reads text that may hold the escapes of a format that nothing
// declares, as a JSON string may hold a link or a character reference.
func (s *scanner) loose(i, j int) { s.unescape(unicodeEscapes, i, j, (*scanner).referencedProse) }

func (s *scanner) referencedProse(i, j int) { s.unescape(looseReferences, i, j, (*scanner).prose) }

// prose reads text in which links may appear.
func (s *scanner) prose(i, j int) { s.unescape(percentInLinks, i, j, (*scanner).unescapedLink) }

// link reads a URL.
func (s *scanner) link(i, j int) { s.unescape(percentEscapes, i, j, (*scanner).unescapedLink) }

// unescapedLink undoes a second round of percent escapes, which a URL has when
// it is the parameter of another.
func (s *scanner) unescapedLink(i, j int) { s.unescape(percentInLinks, i, j, (*scanner).literal) }

// embedded reads an unescaped string that may be a document of its own.
func (s *scanner) embedded(i, j int) {
	b := s.src[:j]
	switch {
	case s.nesting < maxNesting && looksLikeJSON(b[i:]):
		s.nesting++
		s.json(i, j)
		s.nesting--
	case findString(b, i, "</") < j:
		s.nestedHTML(i, j)
	default:
		s.loose(i, j)
	}
}

// nestedHTML reads HTML that another document carries.
func (s *scanner) nestedHTML(i, j int) {
	if s.nesting >= maxNesting {
		s.guarded(i, j, guard{quote: quoteAttribute}, (*scanner).loose)
		return
	}
	out := s.out
	if out != &s.main {
		s.separate(&s.main)
	}
	s.out = &s.main
	s.nesting++
	s.html(i, j)
	s.nesting--
	if s.out = out; out != &s.main {
		s.separate(&s.main)
	}
}
