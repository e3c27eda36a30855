package oar

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/odexa-gateway/caddy-odexa/oar/expr"
)

// ProvideTool fills in the tool profile from a call's name, which is empty when
// there is no call, and its arguments as decoded JSON. The facts about
// validation and permission report nothing. Entries already set are kept.
func (p *Providers[S]) ProvideTool(name func(S) string, arguments func(S) map[string]any) {
	p.provide("tool", func(s S) (Value, error) { return String(name(s)), nil })
	p.provide("tool_args", func(s S) (Value, error) { return Map(arguments(s)), nil })
	p.provide("tool_args_fingerprint", func(s S) (Value, error) {
		fingerprint, err := Fingerprint(name(s), arguments(s))
		return String(fingerprint), err
	})
	for _, silent := range []string{"arg_validation_errors", "arg_validation_reason", "arg_validation_field", "permission_profile", "policy_denied"} {
		p.provide(silent, nil)
	}
	for function, read := range map[string]func(any) Value{
		"tool_arg_string": func(x any) Value {
			s, _ := x.(string)
			return String(s)
		},
		"tool_arg_int": func(x any) Value {
			n, _ := Integer(x)
			return Int(n)
		},
		"tool_arg_bool": func(x any) Value { return Bool(x == true) },
	} {
		p.Functions = withDefault(p.Functions, function, func(s S, key Value) (Value, error) {
			return read(arguments(s)[key.Text()]), nil
		})
	}
}

// Fingerprint returns tool_args_fingerprint (OAR-FACT-28), which is empty when
// tool is. Arguments hold what encoding/json decodes, or int and int64. It fails
// for a number that binary64 cannot hold, and for text that is not UTF-8.
func Fingerprint(tool string, arguments map[string]any) (string, error) {
	if tool == "" {
		return "", nil
	}
	c := canonicalJSON{out: []byte("oar-tool-1.0\x00")}
	c.value([]any{tool, arguments}, 0)
	if c.err != nil {
		return "", fmt.Errorf("%w (OAR-FACT-28)", c.err)
	}
	sum := sha256.Sum256(c.out)
	return hex.EncodeToString(sum[:]), nil
}

// maxArgumentDepth is as deep as encoding/json decodes.
const maxArgumentDepth = 10000

// canonicalJSON writes the JSON form of OAR-FACT-28. No library writes it, since
// it differs even from RFC 8785: 1 is written 1.0, a newline is \u000a, and keys
// are sorted by code point.
type canonicalJSON struct {
	out []byte
	err error
}

func (c *canonicalJSON) value(x any, depth int) {
	if depth > maxArgumentDepth {
		c.err = fmt.Errorf("the arguments nest more than %d levels deep", maxArgumentDepth)
	}
	if c.err != nil {
		return
	}
	switch v := x.(type) {
	case nil:
		c.out = append(c.out, "null"...)
	case bool:
		c.out = strconv.AppendBool(c.out, v)
	case string:
		c.string(v)
	case int, int64, float64, json.Number:
		c.number(fmt.Sprint(v))
	case []any:
		c.sequence('[', ']', len(v), func(i int) { c.value(v[i], depth+1) })
	case map[string]any:
		keys := slices.Sorted(maps.Keys(v))
		c.sequence('{', '}', len(keys), func(i int) {
			c.string(keys[i])
			c.out = append(c.out, ':')
			c.value(v[keys[i]], depth+1)
		})
	default:
		c.err = fmt.Errorf("an argument of type %T is not JSON", x)
	}
}

func (c *canonicalJSON) sequence(opener, closer byte, length int, member func(int)) {
	c.out = append(c.out, opener)
	for i := range length {
		if i > 0 {
			c.out = append(c.out, ',')
		}
		member(i)
	}
	c.out = append(c.out, closer)
}

func (c *canonicalJSON) string(s string) {
	if !utf8.ValidString(s) {
		c.err = errors.New("an argument is not valid UTF-8")
	}
	c.out = append(c.out, '"')
	for _, b := range []byte(s) {
		switch {
		case b == '"' || b == '\\':
			c.out = append(c.out, '\\', b)
		case b < 0x20:
			c.out = fmt.Appendf(c.out, `\u%04x`, b)
		default:
			c.out = append(c.out, b)
		}
	}
	c.out = append(c.out, '"')
}

// number writes a number that is given as text. An integer must convert exactly.
func (c *canonicalJSON) number(text string) {
	f, err := strconv.ParseFloat(text, 64)
	inexactInteger := !strings.ContainsAny(text, ".eE") && f != 0 && strconv.FormatFloat(f, 'f', 0, 64) != text
	if err != nil || inexactInteger || math.IsInf(f, 0) || math.IsNaN(f) {
		c.err = errors.New("an argument is a number that binary64 cannot hold")
	}
	c.out = append(c.out, expr.FormatDouble(f)...)
}
