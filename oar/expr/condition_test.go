package expr

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"
)

// world is a Scope and a Source over a fixed table.
type world struct {
	reads int
}

type twoMaps struct{}

func (twoMaps) Len() int      { return 2 }
func (twoMaps) At(i int) Keys { return []Keys{KeysOf[int]{"a": 1}, noKeys}[i] }

type declared struct {
	name       string
	param, typ Type
	value      Value
}

var table = []declared{
	{"s", 0, String, StringValue("héllo")}, {"n", 0, Int, IntValue(7)}, {"d", 0, Double, DoubleValue(0.5)},
	{"yes", 0, Bool, BoolValue(true)}, {"not_found", 0, Bool, BoolValue(true)}, {"insize", 0, Int, IntValue(1)},
	{"list", 0, StringList, StringListValue([]string{"a", "b"})},
	{"h.labels", 0, StringMap, StringMapValue(map[string]string{"k": "v"})},
	{"args", 0, Map, MapValue(KeysOf[int]{"k": 1})}, {"maps", 0, MapList, MapListValue(twoMaps{})},
	{"no.s", 0, String, Value{}}, {"no.d", 0, Double, Value{}}, {"no.list", 0, StringList, Value{}}, {"no.n", 0, Int, Value{}},
	{"no.labels", 0, StringMap, Value{}}, {"no.maps", 0, MapList, Value{}}, {"minus_zero", 0, Double, DoubleValue(math.Copysign(0, -1))},
	{"broken", 0, Int, Value{}},
	{"echo_s", String, String, Value{}}, {"echo_n", Int, Int, Value{}}, {"echo_d", Double, Double, Value{}}, {"echo_b", Bool, Bool, Value{}},
	{"count_of", String, Int, IntValue(3)},
}

var errBroken = errors.New("broken")

func (*world) Lookup(name string) (Symbol, error) {
	i := slices.IndexFunc(table, func(d declared) bool { return d.name == name })
	if i < 0 {
		return Symbol{}, &Error{Message: "unknown " + name, Clauses: []string{"OAR-FACT-3"}}
	}
	return Symbol{Slot: i, Type: table[i].typ, Param: table[i].param, LiteralOnly: name == "count_of"}, nil
}

func (w *world) Bind(function, _ string) (int, error) {
	symbol, err := w.Lookup(function)
	return symbol.Slot, err
}

func (w *world) Fact(slot int) (*Value, error) {
	w.reads++
	if table[slot].name == "broken" {
		return nil, errBroken
	}
	return &table[slot].value, nil
}

// Call returns its argument, as each echo function does.
func (*world) Call(_ int, argument Value) (*Value, error) { return &argument, nil }

func mustCompile(tb testing.TB, source string) (*Condition, *Env) {
	tb.Helper()
	w := &world{}
	c, err := Compile(source, w, 256)
	if err != nil {
		tb.Fatalf("%s: %v", source, err)
	}
	return c, NewEnv(w, len(table))
}

var truths = []string{
	`true`, `!false`, `!(!yes)`, "\tyes\r\n&& yes ", `yes || false && false`, `yes == true`, `(n > 1) != false`,
	`1 + 2 * 3 == 7`, `10 - 3 - 2 == 5`, `100 / 10 / 5 == 2`, `-7 / 2 == -3`, `-7 % 2 == -1`, `7 % -2 == 1`, `1 - -1 == 2`, `007 == n`,
	`-9223372036854775808 < -9223372036854775807`, `-9223372036854775808 % -1 == 0`, `9007199254740993 != 9007199254740992`,
	`n == 7.0`, `7.5 > n`, `d < 1`, `d >= 0.5`, `-d == -0.5`, `d + d * 2.0 - 1.0 / 4.0 == 1.25`, `minus_zero == 0.0`,
	`9007199254740993 == 9007199254740992.0`, `n <= 7 && n >= 7 && n != 8 && n < 8 && n > 6`,
	`s != "hello"`, `s > "hz"`, `"Z" < "a"`, `"\uFFFF" < "🙂"`, `"\uD83D\uDE42" == '🙂'`, `"\uD800" < "\uD801"`, `size("\uD800한") == 2`,
	`'\'\"\\\n\r\t\u00e9' == "'" + '"' + "\u005C\u000A\u000d\u0009é"`, `"//" != "#"`,
	`size(s) == 5`, `size("e\u0301") == 2`, `"e\u0301" != "é"`, `starts_with(s, "hé")`, `!starts_with(s, "H")`,
	`ends_with(s + "!", "o" + "!")`, `contains(s, "")`, `!contains("", s)`, `s + (yes ? s + s : "") + s == "héllohéllohéllohéllo"`,
	`"a" in list`, `!("c" in list)`, `"k" in h.labels`, `"k" in args`, `"a" in maps[0]`, `!("a" in maps[1])`, `"a"in["a"]`,
	`"i" in ["a","b","c","d","e","f","g","h","i"]`, `!("j" in ["a","b","c","d","e","f","g","h","i"])`, `s in ["x", [s, "y"][0] + ""]`,
	`list[1] == "b"`, `h.labels["k"] == "v"`, `size([args, maps[0]]) == 2`, `"k" in [args, maps[0]][0]`, `size(maps[0]) == 1`,
	`size(list) + size(maps) + size(args) + size(h.labels) == 6`, `insize == 1`,
	`false ? false : true ? true : false`, `(yes ? 1 : 1 / 0) == 1`, `(yes ? d : 1.0) == d`, `(yes ? list : ["z"])[0] == "a"`,
	`size(yes ? maps : [args]) == 2`, `"k" in (!yes ? maps[0] : args)`, `yes || broken == 1`, `!(false && broken == 1)`,
	`no.s == "" && no.d == 0 && size(no.list) + size(no.labels) + size(no.maps) == 0 && !("k" in no.labels)`,
	`echo_s(s) == s && echo_n(n) == 7 && echo_d(d) == d && echo_b(yes)`, `count_of("X") == 3`,
}

func TestConditionsHold(t *testing.T) {
	for _, source := range truths {
		for text, want := range map[string]bool{source: true, "!(" + source + ")": false} {
			c, env := mustCompile(t, text)
			if got, err := c.Eval(env); got != want || err != nil {
				t.Errorf("%s = %v, %v", text, got, err)
			}
		}
	}
}

func TestConditionsRaise(t *testing.T) {
	huge := strings.Repeat("9", 308) + ".0"
	for source, want := range map[string]error{
		`1 / 0 == 0`: errDivision, `1 % 0 == 0`: errDivision, `0.0 / 0.0 == 0`: errDivision, `1.0 / minus_zero < 0`: errDivision,
		`-(-9223372036854775808) > 0`: errIntOverflow, `-9223372036854775808 / -1 > 0`: errIntOverflow,
		huge + ` + ` + huge + ` > 0`: errDoubleOverflow, huge + ` / 0.1 > 0`: errDoubleOverflow,
		`list[2] == ""`: errIndex, `list[-1] == ""`: errIndex, `size(maps[2]) == 0`: errIndex, `size(no.maps[0]) == 0`: errIndex,
		`h.labels["x"] == ""`: errKey, `no.labels["x"] == ""`: errKey, `broken == 0 || true`: errBroken, `broken / 0 == 0`: errBroken,
	} {
		c, env := mustCompile(t, source)
		if got, err := c.Eval(env); got || !errors.Is(err, want) {
			t.Errorf("%s = %v, %v; want %v", source, got, err, want)
		}
		if next, _ := mustCompile(t, "yes"); !must(next.Eval(env)) {
			t.Errorf("%s leaves its failure behind", source)
		}
	}
}

func must(b bool, err error) bool { return b && err == nil }

func TestFactsAreReadOnceAndNotAfterAFailure(t *testing.T) {
	for source, want := range map[string]int{`n + n == 14 || s == ""`: 1, `1 / 0 == 0 && n == 7`: 0} {
		c, env := mustCompile(t, source)
		_, _ = c.Eval(env)
		if got := env.source.(*world).reads; got != want {
			t.Errorf("%s read %d facts, want %d", source, got, want)
		}
	}
}

func TestIntArithmeticAgreesWithBigInts(t *testing.T) {
	edges := []int64{0, 1, -1, 2, -2, 7, 1 << 31, 1 << 32, -1 << 32, 3037000500, 1 << 62, -1 << 62, math.MaxInt64, math.MinInt64, math.MinInt64 + 1}
	exact := map[string]func(z, a, b *big.Int) *big.Int{
		"+": (*big.Int).Add, "-": (*big.Int).Sub, "*": (*big.Int).Mul, "/": (*big.Int).Quo, "%": (*big.Int).Rem,
	}
	for operator := range exact {
		for _, a := range edges {
			for _, b := range edges {
				if b == 0 && (operator == "/" || operator == "%") {
					continue
				}
				want := exact[operator](new(big.Int), big.NewInt(a), big.NewInt(b))
				if got, fits := intArithmetic(operator, a, b); fits != want.IsInt64() || fits && got != want.Int64() {
					t.Errorf("%d %s %d = %d, %v; want %s", a, operator, b, got, fits, want)
				}
			}
		}
	}
}

var rejections = map[string][]string{
	"OAR-EXPR-1": {``, ` `, `!!yes`, `--1 == 1`, `+1 == 1`, `n = 1`, `yes & yes`, `(yes`, `yes)`, `yes ? yes`, `"a`, "'a\rb' == s", `1e3 > 0`, `0x1 == 1`,
		`1u == 1`, `s in ["a",]`, `size(s,) > 0`, `s inlist`, `é`, `{}`, `yes yes`, `r"a" == s`, `(size)(s) > 0`, `true(1)`},
	"OAR-EXPR-2":  {`1. > 0`, `.5 > 0`, `"a".size() > 0`, `h . labels`, `maps[0].a`},
	"OAR-EXPR-3":  {`"\a" == s`, `"\u12" == s`, `"\u+123" == s`, `"\U0001F642" == s`, `"\0" == s`, `"\`},
	"OAR-EXPR-4":  {`1 < 2 < 3`, `yes == yes != yes`, `s in list == true`},
	"OAR-EXPR-6":  {`yes // c`, `/* c */ yes`, `yes # c`},
	"OAR-EXPR-8":  {`!n`, `n && yes`, `yes || s`, `n ? yes : yes`, `(yes ? 1 : 1.0) > 0`, `!n == 1`},
	"OAR-EXPR-9":  {`n + d > 0`, `d % d > 0`, `s - s == s`, `-s == s`, `size(list + list) > 0`, `yes + yes`},
	"OAR-EXPR-10": {`yes < yes`, `s < 1`, `list < list`},
	"OAR-EXPR-11": {`s == 1`, `yes != 1`},
	"OAR-EXPR-12": {`n in list`, `s in s`, `s in maps`},
	"OAR-EXPR-13": {`s[0] == s`, `list["a"] == s`, `list[0.0] == s`, `h.labels[0] == s`},
	"OAR-EXPR-16": {`size(n) > 0`, `size() > 0`, `size(s, s) > 0`, `contains(list, s)`, `starts_with(s)`, `size > 0`},
	"OAR-EXPR-19": {`args["k"] == s`, `maps[0]["a"] == s`},
	"OAR-EXPR-21": {`list == list`, `args != args`, `s in []`, `size([1]) > 0`, `size([list]) > 0`, `size([s, args]) > 0`,
		`-9223372036854775809 < 0`, `0 - 9223372036854775808 < 0`, `-(9223372036854775808) < 0`, strings.Repeat("9", 309) + `.0 > 0`},
	"OAR-EXPR-24": {`in`, `in(s)`},
	"OAR-FACT-2":  {`echo_b`, `yes(1)`},
	"OAR-FACT-3":  {`ghost`, `null == s`, `matches(s, s)`, `True`},
	"OAR-FACT-4":  {`n`, `list`, `echo_d(1) > 0`, `echo_n() > 0`, `echo_n(1, 2) > 0`},
	"OAR-FIRE-11": {`count_of(s) > 0`, `count_of("A" + "B") > 0`, `count_of(1) > 0`, `count_of() > 0`},
}

func TestRejectionsCiteTheirClause(t *testing.T) {
	for clause, sources := range rejections {
		for _, source := range sources {
			_, err := Compile(source, &world{}, 256)
			if e := new(Error); !errors.As(err, &e) || !slices.Contains(e.Clauses, clause) {
				t.Errorf("%s: got %#v, want %s", source, err, clause)
			}
		}
	}
}

func TestOffsetCountsCodePoints(t *testing.T) {
	if _, err := Compile(`"🙂" == ghost`, &world{}, 256); fmt.Sprint(err) != "unknown ghost, at offset 7" {
		t.Error(err)
	}
}

func TestNodesAreCountedAsWritten(t *testing.T) {
	for source, nodes := range map[string]int{
		`(((yes)))`: 1, `!yes`: 2, `-1 < 0`: 4, `-9223372036854775808 < 0`: 4, `size(s) > 0`: 4, `count_of("X") > 0`: 4,
		`s in ["a", "b"]`: 5, `list[0] == s`: 5, `yes ? yes : yes`: 4, `yes && yes && yes`: 5,
	} {
		if _, err := Compile(source, &world{}, nodes); err != nil {
			t.Errorf("%s at %d nodes: %v", source, nodes, err)
		}
		if _, err := Compile(source, &world{}, nodes-1); !strings.Contains(fmt.Sprint(err), "expression_nodes_max") {
			t.Errorf("%s at %d nodes: %v", source, nodes-1, err)
		}
	}
}

func TestQuotedTextIsCut(t *testing.T) {
	for _, format := range []string{"yes '%s'", "yes _%s", "%s > 0", "{{%s}}"} {
		for _, length := range []int{maxQuoted - 1, maxQuoted + 1} {
			text := strings.Repeat("9", length)
			_, err := Compile(fmt.Sprintf(format, text), &world{}, 256)
			if format[0] == '{' {
				_, err = renderText(fmt.Sprintf(format, text))
			}
			if err == nil || strings.Contains(err.Error(), text) != (length < maxQuoted) {
				t.Errorf("%s with %d characters: %v", format, length, err)
			}
		}
	}
}

func TestDepthLimit(t *testing.T) {
	nested := func(levels int) string { return strings.Repeat("(", levels) + "yes" + strings.Repeat(")", levels) }
	mustCompile(t, nested(MaxDepth))
	if _, err := Compile(nested(MaxDepth+1), &world{}, 256); !strings.Contains(fmt.Sprint(err), "levels deep") {
		t.Error(err)
	}
}

// FuzzCondition checks that an accepted condition means the same in another
// context, and that a rejected one is pointed into.
func FuzzCondition(f *testing.F) {
	for _, source := range truths {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		w := &world{}
		c, err := Compile(source, w, 200)
		if err != nil {
			if e := new(Error); !errors.As(err, &e) || e.Offset > len(source) || len(e.Clauses) == 0 {
				t.Fatalf("%q: %#v", source, err)
			}
			return
		}
		negated, env := mustCompile(t, "("+source+") ? false : true")
		a, errA := c.Eval(env)
		b, errB := negated.Eval(env)
		if !errors.Is(errA, errB) || errA == nil && a == b {
			t.Fatalf("%q is %v, %v, and its negation %v, %v", source, a, errA, b, errB)
		}
	})
}

func BenchmarkFourTerms(b *testing.B) {
	c, env := mustCompile(b, `s == "héllo" && n > 3 && d < 0.8 && starts_with(s, "hé")`)
	b.ReportAllocs()
	for b.Loop() {
		if !must(c.Eval(env)) {
			b.Fatal("false")
		}
	}
}
