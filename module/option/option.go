// Package option reads the lines of a Caddyfile block, for the directives and
// for the modules that parse their own.
package option

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
	"github.com/dustin/go-humanize"
)

// Reader reads the rest of one line, and its block if it has one.
type Reader func(d *caddyfile.Dispenser) error

// Block maps the words that start a block's lines to their readers.
type Block map[string]Reader

// Parse reads the block that follows, if there is one. No argument may be left before it.
func (b Block) Parse(d *caddyfile.Dispenser) error {
	refuse := func() error {
		return d.Errf("unknown option %q (the options, each on a line of a block, are %s)", d.Val(), strings.Join(slices.Sorted(maps.Keys(b)), ", "))
	}
	if d.NextArg() {
		return refuse()
	}
	for nesting := d.Nesting(); d.NextBlock(nesting); {
		read, known := b[d.Val()]
		if !known {
			return refuse()
		}
		if err := read(d); err != nil {
			return err
		}
	}
	return nil
}

// Unmarshal reads a module's name and then its block.
func (b Block) Unmarshal(d *caddyfile.Dispenser) error {
	d.Next()
	return b.Parse(d)
}

// With adds more options to the block, and returns it.
func (b Block) With(more Block) Block {
	maps.Copy(b, more)
	return b
}

// Named reads a line that has one argument and then a block.
func Named(d *caddyfile.Dispenser, name *string, block Block) error {
	if err := Word(name)(d); err != nil {
		return err
	}
	return block.Parse(d)
}

// Value reads an option that takes one argument and is given once.
func Value[T comparable](target *T, parse func(string) (T, error)) Reader {
	return func(d *caddyfile.Dispenser) (err error) {
		var unset T
		name := d.Val()
		args := d.RemainingArgs()
		if *target != unset || len(args) != 1 {
			return d.Errf("%s takes one argument and is given once", name)
		}
		*target, err = parse(args[0])
		if err != nil {
			return d.Errf("%s: %v", name, err)
		}
		return nil
	}
}

// Word is Value for text. With choices, the argument must be one of them.
func Word[T ~string](target *T, choices ...string) Reader {
	return Value(target, func(text string) (T, error) {
		if len(choices) > 0 && !slices.Contains(choices, text) {
			return "", fmt.Errorf("must be %s, not %q", strings.Join(choices, " or "), text)
		}
		return T(text), nil
	})
}

// Size is Value for a number of bytes, such as 32MiB.
func Size(target *int64) Reader {
	return Value(target, func(text string) (int64, error) {
		n, err := humanize.ParseBytes(text)
		if err != nil || n == 0 || n > math.MaxInt64 {
			return 0, fmt.Errorf("must be a size such as 32MiB, not %q", text)
		}
		return int64(n), nil
	})
}

// Words reads an option that takes one or more arguments and may be repeated.
func Words[T ~string](target *[]T) Reader {
	return func(d *caddyfile.Dispenser) error {
		if d.CountRemainingArgs() == 0 {
			return d.Errf("%s takes one or more arguments", d.Val())
		}
		for d.NextArg() {
			*target = append(*target, T(d.Val()))
		}
		return nil
	}
}

// Flag reads an option that takes no argument.
func Flag(target *bool) Reader {
	return func(d *caddyfile.Dispenser) error {
		if d.CountRemainingArgs() > 0 {
			return d.Errf("%s takes no argument", d.Val())
		}
		*target = true
		return nil
	}
}
