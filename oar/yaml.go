package oar

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/odexa-gateway/caddy-odexa/internal/base/strictjson"
)

// aliasNodeBytes is what each node under an alias costs, besides its text.
const aliasNodeBytes = 64

// parseYAML maps a YAML stream to JSON trees, and refuses what JSON cannot
// hold (OAR-DOC-1).
func parseYAML(data []byte) ([]strictjson.Value, error) {
	if !utf8.Valid(data) {
		return nil, errors.New("the file is not UTF-8; save it as UTF-8")
	}
	// A file caught half-saved must not load as one whose rules are gone.
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("the file is empty; if that is meant, put a # comment in it")
	}
	var roots []strictjson.Value
	converter := yamlConverter{bareTags: bareTags(data)}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for {
		var doc yaml.Node
		err := decoder.Decode(&doc)
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if err != nil {
			return nil, yamlSyntaxError(err, data)
		}
		content := doc.Content[0]
		if content.Tag == "!!null" && content.Value == "" {
			continue
		}
		root, err := converter.value(content, 1)
		if err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}
}

// parserProblem matches the errors for which the YAML library counts lines from zero.
var parserProblem = regexp.MustCompile(`^did not find expected (key|node content|'-' indicator|',' or|<document start>)`)

// yamlSyntaxError recovers the line, which the library gives only as text.
func yamlSyntaxError(err error, data []byte) error {
	fault := &strictjson.Error{Msg: strings.TrimPrefix(err.Error(), "yaml: ")}
	_, noLine := fmt.Sscanf(fault.Msg, "line %d:", &fault.Pos.Line)
	if noLine == nil {
		_, fault.Msg, _ = strings.Cut(fault.Msg, ": ")
		if parserProblem.MatchString(fault.Msg) {
			fault.Pos.Line++
		}
	}
	if strings.HasSuffix(fault.Msg, "cannot start any token") {
		fault.Msg += " (a tab as indentation, or an unquoted @, % or `)"
	}
	if bytes.ContainsRune(data, '\u00a0') {
		fault.Msg += " (the file has a no-break space, U+00A0, which YAML does not take for a space)"
	}
	fault.Msg = "invalid YAML: " + fault.Msg
	return fault
}

// bareTags returns the places of each "!" before a space. At the start of a
// value that is a tag which the library drops without trace, so that
// `when: ! x` would load as `when: x`.
func bareTags(data []byte) map[strictjson.Pos]bool {
	places := map[strictjson.Pos]bool{}
	pos := strictjson.Pos{Line: 1, Column: 1}
	var previous rune
	for _, r := range string(data) {
		if previous == '!' && unicode.IsSpace(r) {
			places[strictjson.Pos{Line: pos.Line, Column: pos.Column - 1}] = true
		}
		switch {
		case r == '\n' && previous == '\r':
		case r == '\n', r == '\r', r == '\u0085', r == '\u2028', r == '\u2029':
			pos = strictjson.Pos{Line: pos.Line + 1, Column: 1}
		default:
			pos.Column++
		}
		previous = r
	}
	return places
}

// yamlConverter turns the library's nodes into JSON values.
type yamlConverter struct {
	bareTags map[strictjson.Pos]bool
	// openAliases counts the aliases around the current node, and aliasBytes is
	// the size of all that aliases have expanded to so far.
	openAliases int
	aliasBytes  int
}

func yamlPos(n *yaml.Node) strictjson.Pos { return strictjson.Pos{Line: n.Line, Column: n.Column} }

func yamlError(n *yaml.Node, format string, args ...any) error {
	return &strictjson.Error{Pos: yamlPos(n), Msg: fmt.Sprintf(format, args...)}
}

func (c *yamlConverter) value(n *yaml.Node, depth int) (strictjson.Value, error) {
	v := strictjson.Value{Pos: yamlPos(n)}
	if c.openAliases > 0 {
		c.aliasBytes += aliasNodeBytes + len(n.Value)
	}
	var err error
	switch {
	case c.aliasBytes > MaxAliasBytes:
		err = yamlError(n, "aliases expand to more than %d bytes", MaxAliasBytes)
	case n.Kind == yaml.AliasNode:
		c.openAliases++
		v, err = c.value(n.Alias, depth)
		c.openAliases--
	case n.Kind == yaml.ScalarNode && c.bareTags[v.Pos]:
		err = yamlTagError(n, "!")
	case n.Kind == yaml.ScalarNode:
		v.Kind, v.Text, err = yamlScalar(n)
	case depth > MaxNesting:
		err = yamlError(n, "nested more than %d levels deep", MaxNesting)
	case n.Tag == "!!seq":
		v.Kind = strictjson.Array
		v.Items = make([]strictjson.Value, len(n.Content))
		for i := 0; i < len(n.Content) && err == nil; i++ {
			v.Items[i], err = c.value(n.Content[i], depth+1)
		}
	case n.Tag == "!!map" && n.Kind == yaml.MappingNode:
		v.Kind = strictjson.Object
		v.Members, err = c.members(n, depth)
	default:
		err = yamlTagError(n, n.Tag)
	}
	return v, err
}

func yamlTagError(n *yaml.Node, tag string) error {
	return yamlError(n, "the YAML tag %s has no JSON form: quote a value that begins with !", quote(tag))
}

func yamlScalar(n *yaml.Node) (strictjson.Kind, string, error) {
	switch n.Tag {
	case "!!str", "!!timestamp", "!!merge":
		return strictjson.String, n.Value, nil
	case "!!null":
		return strictjson.Null, "", nil
	case "!!bool":
		var b bool
		if n.Decode(&b) == nil {
			return strictjson.Bool, strconv.FormatBool(b), nil
		}
	case "!!int":
		var i int64
		if n.Decode(&i) == nil {
			return strictjson.Number, strconv.FormatInt(i, 10), nil
		}
		return strictjson.Number, n.Value, nil
	case "!!float":
		var f float64
		if n.Decode(&f) == nil && !math.IsInf(f, 0) && !math.IsNaN(f) {
			return strictjson.Number, n.Value, nil
		}
	default:
		return 0, "", yamlTagError(n, n.Tag)
	}
	return 0, "", yamlError(n, "%s has no JSON form", quote(n.Value))
}

// members converts a mapping. Its own keys win over merged (<<) ones.
func (c *yamlConverter) members(n *yaml.Node, depth int) ([]strictjson.Member, error) {
	var members, merged []strictjson.Member
	seen := map[string]bool{}
	for i := 0; i+1 < len(n.Content); i += 2 {
		keyNode := n.Content[i]
		key, err := c.value(keyNode, depth+1)
		if err != nil {
			return nil, err
		}
		value, err := c.value(n.Content[i+1], depth+1)
		switch {
		case err != nil:
			return nil, err
		case key.Kind >= strictjson.Array:
			return nil, yamlError(keyNode, "a key is %s: quote a value that begins with {{", key.Kind)
		case seen[key.Text]:
			return nil, yamlError(keyNode, "duplicate member %s: separate rules with a line of ---", quote(key.Text))
		case keyNode.Tag == "!!merge":
			merged, err = mergedMembers(keyNode, value)
			if err != nil {
				return nil, err
			}
		default:
			members = append(members, strictjson.Member{Name: key.Text, Pos: key.Pos, Value: value})
		}
		seen[key.Text] = true
	}
	for _, m := range merged {
		if !seen[m.Name] {
			seen[m.Name] = true
			members = append(members, m)
		}
	}
	return members, nil
}

func mergedMembers(key *yaml.Node, value strictjson.Value) ([]strictjson.Member, error) {
	sources := []strictjson.Value{value}
	if value.Kind == strictjson.Array {
		sources = value.Items
	}
	var members []strictjson.Member
	for _, source := range sources {
		if source.Kind != strictjson.Object {
			return nil, yamlError(key, "<< merges mappings, not %s", source.Kind)
		}
		members = append(members, source.Members...)
	}
	return members, nil
}
