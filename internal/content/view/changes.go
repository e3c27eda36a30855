package view

import (
	"strconv"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/gamma"
)

// A change replaces the bytes [start, end) of some source with text.
type change struct {
	start, end int
	text       string
}

// A position is a place between two changes, in the source and in the output.
type position struct {
	source int
	out    int64
}

const (
	// blockChanges is how many changes a read may have to skip.
	blockChanges = 512
	// blockHeader is about what a list spends on a block besides its numbers.
	blockHeader = 64
)

// A changeBlock holds up to blockChanges changes. For each it has the bytes kept
// before it, the bytes removed, the index of its template, and if that is
// numbered, the difference from the block's last number.
type changeBlock struct {
	position
	numbers gamma.List
}

// A changeList packs ordered changes. It grows by blocks, so it is never copied.
type changeList struct {
	blocks []changeBlock
	at     position
	// The last block has count changes, and number is its latest.
	count, number int
	// size is the memory of the other blocks.
	size int
}

func (l *changeList) add(c change, texts *templates) {
	if c.start == c.end && c.text == "" {
		return
	}
	switch n := len(l.blocks); {
	case n == 0:
		l.blocks = append(l.blocks, changeBlock{})
	case l.count == blockChanges:
		full := l.blocks[n-1].numbers
		l.blocks[n-1].numbers = full.Clone()
		l.size += blockHeader + l.blocks[n-1].numbers.Cap()
		l.blocks, l.count, l.number = append(l.blocks, changeBlock{l.at, full.Emptied()}), 0, 0
	}
	numbers, kept := &l.blocks[len(l.blocks)-1].numbers, c.start-l.at.source
	index, number := texts.intern(c.text)
	numbers.Append(uint64(kept))
	numbers.Append(uint64(c.end - c.start))
	numbers.Append(uint64(index))
	if number > 0 {
		numbers.AppendSigned(int64(number - l.number))
		l.number = number
	}
	l.at, l.count = position{c.end, l.at.out + int64(kept+len(c.text))}, l.count+1
}

// emptied returns an empty list, which reuses the memory of a small one.
func (l *changeList) emptied() changeList {
	if len(l.blocks) != 1 {
		return changeList{}
	}
	l.blocks[0].numbers = l.blocks[0].numbers.Emptied()
	return changeList{blocks: l.blocks}
}

// patch returns the changes as a patch to a source of the given length.
func (l *changeList) patch(texts *templates, sourceLen int) Patch {
	return Patch{blocks: l.blocks, texts: texts.list, length: l.at.out + int64(sourceLen-l.at.source)}
}

// A template is a replacement. A numbered one stands for all that differ only in
// a number, as those of colliding keys do.
type template struct {
	before, after string
	// stride is the distance between the number's digits, which UTF-16 and
	// UTF-32 set apart with zero bytes. It is 0 if there is no number.
	stride int
}

// appendNumbered appends the replacement that has the given number.
func (t *template) appendNumbered(b []byte, number int) []byte {
	b = append(b, t.before...)
	for i, digit := range strconv.AppendInt(make([]byte, 0, maxDigits), int64(number), 10) {
		if i > 0 {
			b = append(b, digitGap[:t.stride-1]...)
		}
		b = append(b, digit)
	}
	return append(b, t.after...)
}

const (
	maxDigits = 9
	digitGap  = "\x00\x00\x00"
)

// cutNumber takes the last number above zero out of a text, if it has one.
func cutNumber(text string) (t template, number int) {
	last := strings.LastIndexAny(text, "0123456789")
	stride := 1
	for stride <= len(digitGap) && last >= stride && text[last-stride] == 0 {
		stride++
	}
	t = template{before: text}
	for i, weight := last, 1; i >= 0 && isDigit(text[i]) && last-i < maxDigits*stride; i, weight = i-stride, weight*10 {
		if text[i] != '0' {
			t, number = template{text[:i], text[last+1:], stride}, number+weight*int(text[i]-'0')
		}
		if !strings.HasSuffix(text[:i], digitGap[:stride-1]) {
			break
		}
	}
	return t, number
}

// templates stores each replacement of a splice once.
type templates struct {
	list  []storedText
	index map[template]int
	size  int
}

type storedText struct {
	template
	// bytes is the whole of one that is not numbered.
	bytes []byte
}

const (
	// wholeTexts is how many replacements are stored before numbers are looked for.
	wholeTexts = 16
	// textHeader is about what a list and a map spend on a template.
	textHeader = 192
)

// intern returns the index of a text's template, and its number or 0.
func (s *templates) intern(text string) (index, number int) {
	if len(s.list) > 0 && s.list[0].before == text {
		return 0, 0 // most splices have only one
	}
	t := template{before: text}
	index, known := s.index[t]
	if !known && len(s.list) >= wholeTexts {
		t, number = cutNumber(text)
		index, known = s.index[t]
	}
	if !known {
		if s.index == nil {
			s.index = map[template]int{}
		}
		index, s.index[t] = len(s.list), len(s.list)
		s.list, s.size = append(s.list, storedText{t, []byte(t.before)}), s.size+textHeader+2*len(text)
	}
	return index, number
}
