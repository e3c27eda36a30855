package table_test

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/odexa-gateway/caddy-odexa/internal/base/table"
)

// wantKey wants the columns whose heading is "key".
func wantKey(heading []byte) string {
	if string(heading) == "key" {
		return "key"
	}
	return ""
}

// readHTML feeds a document to a grid, and returns its text and the values that have a type.
func readHTML(document string) (text []byte, values []table.Value) {
	grid := table.NewGrid(wantKey, func(v table.Value) {
		if v.Type != "" {
			values = append(values, v)
		}
	})
	starts := map[string]func([]byte){"table": grid.StartTable, "tr": grid.StartRow, "thead": grid.EndGroup, "tbody": grid.EndGroup}
	ends := map[string]func([]byte){
		"table": grid.EndTable, "tr": grid.EndRow, "thead": grid.EndGroup, "tbody": grid.EndGroup, "td": grid.EndCell, "th": grid.EndCell,
	}
	tokens := html.NewTokenizer(strings.NewReader(document))
	for tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		switch {
		case token.Type == html.TextToken:
			text = append(text, token.Data+"\n"...)
		case token.Type == html.EndTagToken && ends[token.Data] != nil:
			ends[token.Data](text)
		case starts[token.Data] != nil:
			starts[token.Data](text)
		case token.Data == "td" || token.Data == "th":
			attributes := map[string][]byte{}
			for _, a := range token.Attr {
				attributes[a.Key] = []byte(a.Val)
			}
			grid.StartCell(text, table.HTMLCell(token.Data == "th", attributes["colspan"], attributes["rowspan"]))
		}
	}
	grid.Close(text)
	return text, values
}

func texts(text []byte, values []table.Value) (found []string) {
	for _, v := range values {
		found = append(found, string(text[v.Start:v.End]))
	}
	return found
}

func TestGrid(t *testing.T) {
	const head = "<table><tr><th>a<th>key<th>c"
	for name, test := range map[string]struct{ document, want string }{
		"plain":                   {head + "<tr><td>1<td> 2 <td>3</table>4", "2"},
		"short row":               {head + "<tr><td>1<tr><td>2<td>3", "3"},
		"colspan":                 {"<table><tr><th colspan=2>a<th>key<tr><td>1<td>2<td>3<tr><td colspan=' +2px'>4<td>5", "3 5"},
		"rowspan":                 {head + "<tr><td rowspan=2>1<td>2<td>3<tr><td>4<td>5<tr><td>6<td>7", "2 4 7"},
		"rowspan of the column":   {head + "<tr><td>1<td rowspan=2>2<td>3<tr><td>4<td>5<tr><td>6<td>7", "2 7"},
		"row without cells":       {head + "<tr><td rowspan=2>1<td rowspan=2>2</tr><tr></tr><tr><td>3<td>4", "2 4"},
		"rowspan to group's end":  {head + "<tbody><tr><td rowspan=0>1<td>2<tr><td>3<tr><td>4<tbody><tr><td>5<td>6", "2 3 4 6"},
		"rowspan past its group":  {"<table><thead><tr><th rowspan=5>a<th>key</thead><tr><td>1<td>2", "2"},
		"title":                   {"<table><tr><th colspan=2>key<tr><td>a<td>key<tr><td>1<td>2", "2"},
		"one column":              {"<table><tr><th>key<tr><td>1<tr><td>2", "1 2"},
		"two rows of headings":    {"<table><tr><th rowspan=2>a<th colspan=2>b<tr><th>c<th>key<tr><td>1<td>2<td>3", "3"},
		"two rows of td headings": {"<table><tr><td rowspan=2>a<td colspan=2>b<tr><td>c<td>key<tr><td>1<td>2<td>3", "3"},
		"span into the column":    {"<table><tr><th>a<th>b<th>key<tr><td>1<td colspan=2>2<tr><td colspan=3>title", "2"},
		"one lower heading":       {"<table><tr><th rowspan=2>a<th>b<tr><th>key<tr><td>1<td>2", "2"},
		"heading over two":        {"<table><tr><th colspan=2>key<th rowspan=2>a<tr><th>old<th>new<tr><td>1<td>2<td>3", "1 2"},
		"row headers":             {"<table><tr><th>key<th colspan=2>a<tr><th>1<td>2", "1"},
		"subtitles":               {head + "<tr><td>1<td>2<tr><th colspan=3>x<tr><th>y<th><tr><td>3<td>4", "2 4"},
		"new headings":            {head + "<tr><td>1<td>2<tr><th>key<th><tr><td>3<td>4", "2 3"},
		"nested beside":           {head + "<tr><td><table><tr><td>1<td>2<tr><td>3<td>4</table><td>5<tr><td>6<td>7", "5 7"},
		"nested inside":           {head + "<tr><td>1<td>2<table><tr><td>3</table>4<td>5", "2 3 4"},
		"nested with headings":    {head + "<tr><td>1<td><table><tr><th>x<th>key<tr><td>2<td>3</table>", "3"},
		"nested in a heading":     {"<table><tr><th><table><tr><td>a</table><th>key<tr><td>1<td>2", "2"},
		"table left open":         {head + "</tr><table><tr><td>1<td>2<tr><td>3<td>4", ""},
		"cells without a table":   {"</table><tr><th>a<th>key<tr><td>1<td>2", ""},
		"too deep":                {head + "<tr><td>" + strings.Repeat("<table><td>", 100) + strings.Repeat("</table>", 100) + "<td>1", "1"},
	} {
		if got := strings.Join(texts(readHTML(test.document)), " "); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

// readAll points a reader at each digit, as a detector of numbers would.
func readAll(text string, delimiter byte, visit func(table.Value)) {
	r := table.NewReader([]byte(text), delimiter, wantKey, visit)
	for at, b := range text {
		if b >= '0' && b <= '9' {
			r.ReadAround(at)
		}
	}
}

// readText returns the values under "key" in plain text, for any delimiter.
func readText(text string) (found []string) {
	for _, delimiter := range []byte(table.Delimiters) {
		readAll(text, delimiter, func(v table.Value) {
			if v.Type != "" {
				found = append(found, text[v.Start:v.End])
			}
		})
	}
	return found
}

func TestRead(t *testing.T) {
	const markdown = "| a | **key** | c |\n|---|:-:|---|\n"
	for name, test := range map[string]struct{ text, want string }{
		"Markdown":              {markdown + "| 1 | `2` | 3 |\n\n| 4 | 5 | 6 |", "2"},
		"escaped pipe":          {markdown + `| 1 \| 2 | 3\|4 | 5 |` + "\n| 6 | 7 | 8 |", `3\|4 7`},
		"escaped backslash":     {markdown + `| C:\\| 1 | 2 |`, "1"},
		"short and long rows":   {markdown + "| 1 |\n2\n| 3 | 4 |\n| 5 | 6 | 7 | 8 |", "4 6"},
		"optional borders":      {markdown + "1 | 2 | 3\n\na | key\n--|--\n| 4 | 5 |\n6 | 7", "2 5 7"},
		"quotes in Markdown":    {markdown + "| \" | 1 | \" |\n| 5\" | 2 | 3 |", "1 2"},
		"adjacent Markdown":     {markdown + "| 1 | 2 | 3 |\n| key | a | c |\n|---|---|---|\n| 4 | 5 | 6 |", "2 4"},
		"psql":                  {" a | key\n---+---\n   | 1\n 2 | 3\n(2 rows)", "1 3"},
		"mysql":                 {"+---+---+\n| a | key |\n+---+---+\n| 1 | 2 |\n+---+---+\n| 3 | 4 |\n+---+---+", "2 4"},
		"CSV":                   {"Staff, by name\r\na,key\r\n1,2\r\n\"3,\"\"4\",\"5\"\r\n", "2 5"},
		"word in a row of data": {"+-+-+\n| a | b |\n+-+-+\n| c | key |\n+-+-+\n| 1 | 2 |", ""},
		"block quote":           {"> | a | key |\n> |---|---|\n> | 1 | 2 |", "2"},
		"padded title":          {"key,,\n,,\na,b,key\n1,2,3", "3"},
		"quoted line breaks":    {"a,key\n\"1\n\nkey,2\n\",3\n4,5", "3 5"},
		"break in a heading":    {"\"a\nb\",key\n1,2", "2"},
		"stray quotation mark":  {"a,key\n\"1,2\n3\" x,4\n", "2 4"},
		"unclosed quotation":    {"a,key\n\"1,2\n3,4", "2 4"},
		"backslash and quote":   {"a,key\n\"1 \\\"2\\\" x,3\",4", "4"},
		"short rows":            {"a;key;c\n1\n2;3\n4;5;6\n7;8", "3 5 8"},
		"short row of one":      {"key\tb\n1\n2\t3\nThat was all.", "1 2"},
		"long row":              {"a,key\n1,2,3\n4,5,\n6,7", "2 5 7"},
		"spaced":                {"a, key, c\n1\n2, 3, 4", "3"},
		"prose after a table":   {"a,key,c\n1,2,3\nThanks, Ann\nSo, well, bye", "2"},
		"wider table follows":   {"a,key\n1,2\nkey,b,c\n3,4,5", "2 3"},
		"prose before a table":  {"The, key\nkey,a\n1,2", "1"},
		"prose":                 {"Take the lock, key\nand go.\nNow.\nThen, stop", ""},
	} {
		if got := strings.Join(readText(test.text), " "); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestLimits(t *testing.T) {
	inColumn := func(n int) string { return strings.Repeat("a,", n-1) + "key\n" + strings.Repeat("b,", n-1) + "1" }
	inHTMLColumn := func(n int) string {
		return "<table><tr>" + strings.Repeat("<th>a", n-1) + "<th>key<tr>" + strings.Repeat("<td>b", n-1) + "<td>1"
	}
	afterHeadings := func(n int) string { return strings.Repeat("a", n-len(",key")) + ",key\nb,1" }
	afterStrays := func(n int) string { return "a,key\n" + strings.Repeat("b\n", n) + "b,1" }
	for over, want := range []int{1, 0} {
		for name, got := range map[string][]string{
			"columns":      readText(inColumn(table.MaxColumns + over)),
			"HTML columns": texts(readHTML(inHTMLColumn(table.MaxColumns + over))),
			"heading row":  readText(afterHeadings(table.MaxHeadingRow + over)),
			"stray lines":  readText(afterStrays(table.MaxStrayLines + over)),
		} {
			if len(got) != want {
				t.Errorf("%s, %d over the limit: got %q", name, over, got)
			}
		}
	}
}

// Whatever encoding/csv writes beside the wanted column, and however short the rows, the column keeps its label.
func TestReadAgreesWithEncodingCSV(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	notes := []string{"", "x", "a,b", "one\ntwo", "\n\n", `say "hi"`, `"`, "a;b|c", " x", "key,a\nb,c", `C:\`}
	for range 500 {
		width := 2 + random.IntN(4)
		wanted := 1 + random.IntN(width-1)
		headings := slices.Repeat([]string{"a"}, width)
		headings[wanted] = "key"
		records := [][]string{headings}
		var want []string
		for i := range 6 {
			record := []string{"r"}
			for column := 1; column < width && random.IntN(6) > 0; column++ {
				record = append(record, notes[random.IntN(len(notes))])
			}
			if wanted < len(record) {
				record[wanted] = fmt.Sprint(i)
				want = append(want, record[wanted])
			}
			records = append(records, record)
		}
		var text bytes.Buffer
		if err := csv.NewWriter(&text).WriteAll(records); err != nil {
			t.Fatal(err)
		}
		if got := readText(text.String()); !slices.Equal(got, want) {
			t.Fatalf("%q: got %q, want %q", text.String(), got, want)
		}
	}
}

func FuzzValuesAreInOrder(f *testing.F) {
	f.Add("| a | key |\n|-|-|\n| \\| | 1 |\n\nkey,b\n\"1\n\",2\n3")
	f.Add("<table><tr><th rowspan=2>key<th>a<tr><th>b<table><td>1</table><tr><td>2<td>3")
	f.Fuzz(func(t *testing.T, input string) {
		check := func(size int, values []table.Value) {
			end := 0
			for _, v := range values {
				if v.Start < end || v.End <= v.Start || v.End > size {
					t.Fatalf("bad value %+v in %+v", v, values)
				}
				end = v.End
			}
		}
		text, values := readHTML(input)
		check(len(text), values)
		for _, delimiter := range []byte(table.Delimiters) {
			values = nil
			readAll(input, delimiter, func(v table.Value) { values = append(values, v) })
			check(len(input), values)
		}
	})
}
