package view

import "slices"

// The two streams share one buffer, each with free room after it:
//
//	main  ……  side  ……
//
// A long body in another charset is converted into the end of that buffer, and
// the streams take its place as it is read, so that its UTF-8 is held only once:
//
//	main  ……  side  ……  the source that is still needed

const (
	// margin is kept free after each stream, for a separator or a wide copy.
	margin = 64
	// overlayStep is the most that is copied at once from a source in the buffer.
	overlayStep = 8 << 10
)

// roomFor returns the size of the buffer for a source. The slack bounds how often makeRoom runs.
func roomFor(src []byte) int { return len(src) + len(src)/16 + 8*margin }

// An overlay is a source that lies in the scanner's own buffer.
type overlay struct {
	// lead is the source's offset in the buffer, or 0 if it is not there.
	lead int
	// passed is the offset in the source before which nothing is read again.
	passed int
	// pins counts the readers that will look back, and so keep passed where it is.
	pins int
}

// leadFor returns the room to leave before a source of some size, to overlay it.
func leadFor(size int) int { return size/32 + 2*overlayStep }

// pass lets the streams overwrite s.src[:i], if that is the source itself.
func (s *scanner) pass(i int) {
	if s.unescaping == 0 && s.overlay.pins == 0 {
		s.overlay.passed = i
	}
}

// name reads the name of a tag or attribute, and leaves it in place.
func (s *scanner) name(i, j int, g guard) {
	s.pass(i)
	s.overlay.pins++
	s.aside(i, j, g, (*scanner).loose)
	s.overlay.pins--
}

// startCollecting readies the buffer. If lead is above 0, it is given, and holds
// the source from that offset on.
func (s *scanner) startCollecting(src, buf []byte, lead int) {
	s.reset(src, false)
	if size := roomFor(src); lead == 0 {
		if !s.owner.take(size) {
			s.done = true
			return
		}
		if buf = s.buf[:0]; cap(buf) < size {
			buf = nil // growing it would add a quarter
		}
		buf = slices.Grow(buf, size)[:size]
	}
	s.buf, s.overlay = buf, overlay{lead: lead}
	s.main, s.side = stream{}, stream{}
	s.makeRoom(0)
}

// makeRoom moves the side stream so that the one being written can take need
// more bytes and the rest of the free space is shared. If the account refuses,
// it ends the scan and returns false.
func (s *scanner) makeRoom(need int) bool {
	side, ceiling := s.buf[s.side.start:s.side.n], len(s.buf)
	if s.overlay.lead > 0 {
		ceiling = s.overlay.lead + s.overlay.passed
	}
	used := s.main.n + len(side) + need + 4*margin
	if used+used/64 > ceiling {
		if ceiling = max(used+used/4, len(s.buf)); !s.grow(ceiling) {
			return false
		}
	}
	start := s.main.n + 2*margin + (ceiling-used)/2
	if s.out == &s.main {
		start += need
	}
	copy(s.buf[start:], side)
	shift := start - s.side.start
	s.side = stream{start: start, n: s.side.n + shift, lineStart: s.side.lineStart + shift, limit: ceiling - margin}
	s.main.limit = start - margin
	return true
}

// grow moves the main stream to a new buffer. Only a few character references
// are longer than their source, so real bodies never come here.
func (s *scanner) grow(size int) bool {
	if !s.owner.take(size) || len(s.seams) > 0 && !s.coverWithSeams(size) {
		s.done = true
		return false
	}
	grown := make([]byte, size)
	copy(grown, s.buf[:s.main.n])
	s.buf, s.overlay.lead = grown, 0
	return true
}

// beginMarkup makes room for seams, which other formats do without.
func (s *scanner) beginMarkup() {
	s.mayHide = true
	if !s.dry && len(s.seams) == 0 && !s.coverWithSeams(len(s.buf)) {
		s.done = true
	}
}

func (s *scanner) coverWithSeams(size int) bool {
	more := size>>6 + 1 - len(s.seams)
	if !s.owner.take(8 * more) {
		return false
	}
	s.seams = append(s.seams, make([]uint64, more)...)
	return true
}

// joinStreams returns the text, and the offset of the side stream in it.
func (s *scanner) joinStreams() (text []byte, mainLen int) {
	s.separate(&s.main)
	s.separate(&s.side)
	n := s.main.n + copy(s.buf[s.main.n:], s.buf[s.side.start:s.side.n])
	n = max(n-1, 0) // the last separator separates nothing
	return s.buf[:n:n], s.main.n
}

// A scratch holds the unescaped part that one layer of escapes is read from.
type scratch struct {
	text []byte
	// charged is what it has drawn on the account of the present view.
	charged int
}

// scratchFor returns the empty buffer of a layer, with room for size bytes. A
// refusal fails the view, but the scan goes on: chunkSize bounds the excess.
func (s *scanner) scratchFor(level, size int) []byte {
	if level == len(s.scratch) {
		s.scratch = append(s.scratch, scratch{})
	}
	b := &s.scratch[level]
	if size > b.charged {
		size = (size>>12 + 1) << 12
		s.owner.take(size - b.charged)
		if b.charged = size; cap(b.text) < size {
			b.text = make([]byte, 0, size)
		}
	}
	return b.text[:0]
}
