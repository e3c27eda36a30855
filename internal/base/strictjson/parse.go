package strictjson

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Parse reads exactly one JSON value. It refuses anything but UTF-8 without a
// byte-order mark, duplicate members, lone surrogates, and containers nested
// more than maxDepth deep. Its error is an *Error.
func Parse(data []byte, maxDepth int) (Value, error) {
	p := parser{
		data:     data,
		dec:      jsontext.NewDecoder(bytes.NewBuffer(data)),
		maxDepth: maxDepth,
		at:       Pos{Line: 1, Column: 1},
	}
	if cause := wrongStart(data); cause != "" {
		return Value{}, &Error{p.at, cause}
	}
	root, err := p.value()
	if err != nil {
		return Value{}, err
	}
	if rest := bytes.TrimLeft(data[p.dec.InputOffset():], whitespace); len(rest) > 0 {
		return Value{}, &Error{p.seek(len(data) - len(rest)), "unexpected text after the end of the document"}
	}
	return root, nil
}

const whitespace = " \t\r\n"

// wrongStart explains the faults that the decoder would report only as an unexpected byte.
func wrongStart(data []byte) string {
	switch {
	case len(bytes.TrimLeft(data, whitespace)) == 0:
		return "the document is empty"
	case bytes.HasPrefix(data, []byte("\xef\xbb\xbf")):
		return "the document starts with a byte-order mark; save it as UTF-8 without one"
	case bytes.HasPrefix(data, []byte("\xff\xfe")), bytes.HasPrefix(data, []byte("\xfe\xff")):
		return "the document is UTF-16; save it as UTF-8 without a byte-order mark"
	}
	return ""
}

type parser struct {
	data     []byte
	dec      *jsontext.Decoder
	maxDepth int
	at       Pos // the position that seek last returned; it only moves forwards
}

// seek advances to an offset, and returns its line and column.
func (p *parser) seek(offset int) Pos {
	for _, b := range p.data[p.at.Offset:max(offset, p.at.Offset)] {
		switch {
		case b == '\n':
			p.at.Line++
			p.at.Column = 1
		case utf8.RuneStart(b):
			p.at.Column++
		}
		p.at.Offset++
	}
	return p.at
}

func (p *parser) token() (jsontext.Token, Pos, error) {
	rest := bytes.TrimLeft(p.data[p.dec.InputOffset():], whitespace+",:")
	tok, err := p.dec.ReadToken()
	if err != nil {
		return tok, Pos{}, p.explain(err)
	}
	return tok, p.seek(len(p.data) - len(rest)), nil
}

// explain turns the decoder's error into an *Error.
func (p *parser) explain(err error) error {
	var syntax *jsontext.SyntacticError
	if !errors.As(err, &syntax) || errors.Is(err, io.ErrUnexpectedEOF) {
		return &Error{p.seek(len(p.data)), "the document ends too early"}
	}
	pos := p.seek(min(int(syntax.ByteOffset), len(p.data)))
	switch rest := p.data[pos.Offset:]; {
	case errors.Is(err, jsontext.ErrDuplicateName):
		return &Error{pos, fmt.Sprintf("duplicate member %q", syntax.JSONPointer.LastToken())}
	case bytes.HasPrefix(rest, []byte("//")), bytes.HasPrefix(rest, []byte("/*")):
		return &Error{pos, "JSON has no comments"}
	}
	return &Error{pos, syntax.Err.Error()}
}

func (p *parser) value() (Value, error) {
	tok, pos, err := p.token()
	if err != nil {
		return Value{}, err
	}
	v := Value{Pos: pos, End: int(p.dec.InputOffset())}
	if p.dec.StackDepth() > p.maxDepth {
		return v, &Error{pos, fmt.Sprintf("nested more than %d levels deep", p.maxDepth)}
	}
	switch tok.Kind() {
	case '{':
		v.Kind = Object
		v.Members, err = p.members()
	case '[':
		v.Kind = Array
		v.Items, err = p.items()
	case '"':
		v.Kind, v.Text = String, tok.String()
	case '0':
		v.Kind, v.Text = Number, tok.String()
	case 't', 'f':
		v.Kind, v.Text = Bool, tok.String()
	}
	return v, err
}

func (p *parser) members() ([]Member, error) {
	var members []Member
	for {
		tok, pos, err := p.token()
		if err != nil || tok.Kind() == '}' {
			return members, err
		}
		member := Member{Name: tok.String(), Pos: pos}
		member.Value, err = p.value()
		if err != nil {
			return nil, err
		}
		members = append(members, member)
	}
}

func (p *parser) items() ([]Value, error) {
	var items []Value
	for p.dec.PeekKind() != ']' {
		item, err := p.value()
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	_, _, err := p.token()
	return items, err
}
