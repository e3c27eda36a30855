package oar

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/base/strictjson"
)

// Limits on one Source.
const (
	// MaxSourceBytes leaves room for tens of thousands of rules in one file.
	MaxSourceBytes = 16 << 20
	// MaxNesting bounds containers inside containers. Rules need three levels;
	// the rest is for x- extensions.
	MaxNesting = 64
	// MaxAliasBytes bounds what YAML aliases may expand to, with each node
	// counted as its text plus aliasNodeBytes.
	MaxAliasBytes = 16 << 20
)

// Source is the content of one file. It is read as JSON when Name ends in
// .json, and otherwise as a YAML stream. Errors quote Name.
type Source struct {
	Name string
	Data []byte
}

// parse returns the source's documents, leaving out empty ones.
func (s Source) parse(faults *Errors) ([]*document, bool) {
	roots, err := s.trees()
	if err != nil {
		fault := &Error{File: s.Name, Message: err.Error(), Clauses: []string{"OAR-DOC-1"}}
		if syntax, ok := errors.AsType[*strictjson.Error](err); ok {
			fault.Line = syntax.Pos.Line
			fault.Column = syntax.Pos.Column
			fault.Message = syntax.Msg
		}
		*faults = append(*faults, fault)
		return nil, false
	}
	docs := make([]*document, len(roots))
	for i := range roots {
		docs[i] = &document{file: s.Name, root: &roots[i], faults: faults}
	}
	return docs, true
}

func (s Source) trees() ([]strictjson.Value, error) {
	if len(s.Data) > MaxSourceBytes {
		return nil, fmt.Errorf("the file is larger than %d bytes", MaxSourceBytes)
	}
	data := bytes.TrimPrefix(s.Data, []byte("\uFEFF"))
	if !strings.EqualFold(path.Ext(s.Name), ".json") {
		return parseYAML(data)
	}
	root, err := strictjson.Parse(data, MaxNesting)
	return []strictjson.Value{root}, err
}
