package view

import (
	"fmt"
	"strings"
	"testing"

	"github.com/odexa-gateway/caddy-odexa/internal/base/table"
	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view/formats"
	"github.com/odexa-gateway/caddy-odexa/oar/detect"
)

// onlyK wants the name k, with any prefix.
func onlyK(name []byte) string {
	if strings.HasSuffix(string(name), "k") {
		return string(name)
	}
	return ""
}

func TestFields(t *testing.T) {
	for _, tt := range []struct {
		format           media.Format
		body, want, keys string
		declared         bool
	}{
		{media.XML, `<r k="1" j="2" x:k=""><k>3&amp;<![CDATA[4]]></k>5<k/>6<k></k><x:k> 7 </x:k><k>8`, "k=3&4|x:k= 7 |k=8|k=1", "", true},
		{media.XML, `<r a='{"k":"1"}'>k</r>`, "k=1", "k", false},
		{media.CSV, "\r\na,\" k \"\r\n1,2\r\n3,\r\n\r\n4,\"5\n6\",7\r\n,8", "k=2|k=5\n6|k=8", "1|3|4", true},
		{media.TSV, "a\tb\nk\t1", "", "k", true},
		{media.HTML, `<table><tr><th>a<th><b>k</b><tr><td>1<td>2<tr><td colspan=2>3</table>4` + strings.Repeat(" ", 32), "k=2", "1|3", false},
		{media.HTML, `a<script type=application/json>{"k":"1"}</script><i b='{"k":2}'>`, "k=1|k=2", "k|k", false},
		{media.JSON, `{"k":"","a":"k","b":1,"\u006b" : "2\n","k":{"c":3},"k":["4"],"k":null,"k":56,"":"7"}`, "k=2\n|k=56", "k|a|b|k|k|c|k|k|k", false},
		{media.JSON, `["k","1",{"a":"{\"k\":\"2\"}"},{"k":`, "k=2", "a|k|k", false},
		{media.Form, "k=&a=k&k&b&%6b=1+2=3", "k=1 2=3", "k|a|k", false},
		{media.EventStream, "data: {\"k\":\ndata: \"1\"}\n\n", "k=1", "k", false},
	} {
		v, err := New(media.Type{Format: tt.format}, []byte(tt.body))
		if err != nil {
			t.Fatal(err)
		}
		c := v.Content()
		var values, keys []string
		for _, field := range c.Fields.Find(onlyK) {
			values = append(values, field.Type+"="+string(c.Text[field.Start:field.End]))
		}
		for i := range c.Text {
			if key, _, _ := strings.Cut(string(c.Text[i:]), "\n"); c.Fields.StartsEntry(i) {
				keys = append(keys, key)
			}
		}
		if declared := c.Fields.Declares(onlyK); strings.Join(values, "|") != tt.want || strings.Join(keys, "|") != tt.keys || declared != tt.declared {
			t.Errorf("%q: values %q, keys %q, declared %v", tt.body, values, keys, declared)
		}
	}
}

func TestTablesKeepTheirLabels(t *testing.T) {
	for _, tt := range []struct {
		name       string
		format     media.Format
		body, want string
	}{
		{"rowspan", media.HTML, `<table><tr><th>a<th>k<tr><td rowspan="2">x<td>1<tr><td>2<tr><td>y<td>3`, "1 2 3"},
		{"rowspan to the end of a group", media.HTML, `<table><thead><tr><th>a<th>k<tbody><tr><td rowspan=0>x<td>1<tr><td>2<tbody><tr><td>y<td>3`, "1 2 3"},
		{"colspan", media.HTML, `<table><tr><th colspan='2'>a<th>k<tr><td>x<td>y<td>1<tr><TD COLSPAN=2 colspan=1>x<td>2</table>z`, "1 2"},
		{"short row", media.HTML, `<table><tr><th>a<th>k<tr><td>x<tr><td>y<td>1</table>`, "1"},
		{"nested table", media.HTML, `<table><tr><th>a<th>k<tr><td><table><tr><td>x<td>y</table><td>1<tr><td>z<td>2</table>`, "1 2"},
		{"noscript in a cell", media.HTML, `<table><tr><th>a<th>k<tr><td><noscript><p>x</p></noscript><td>1</table>`, "1"},
		{"XHTML", media.XML, `<html><table><tr><th>a</th><th>k</th></tr><tr><td rowspan="2"/><td>1</td></tr><tr><td>2</td></tr></table></html>`, "1 2"},
		{"excerpt in JSON", media.JSON, `["<table><tr><th>a</th><th>k<tr><td>x<td>1","y"]`, "1"},
		{"excerpt in a feed", media.XML, `<r><d><![CDATA[<table><tr><th>a</th><th>k<tr><td>x<td>1]]></d><e>y</e></r>`, "1"},
		{"quoted newline", media.CSV, "a,k\r\n\"x\r\ny,z\",1\r\nshort\r\n\r\n,2", "1 2"},
		{"title row", media.CSV, "Export\na;k\nx;1\n", "1"},
		{"padded title", media.CSV, "Export,,\n,,\na,b,k\nx,y,1\nk,y,2\nx,y,3", "1 2 3"},
		{"names of groups", media.CSV, "Person,,Login\na,b,k\nx,y,1\n", "1"},
		{"Excel's separator line", media.CSV, "sep=;\na;k\nx;1\n", "1"},
		{"unnamed index column", media.CSV, ",k\nk,1\nx,2\n", "1 2"},
		{"most title rows", media.CSV, strings.Repeat("T,\n", table.MaxTitleRows) + "a,k\nx,1", "1"},
		{"too many title rows", media.CSV, strings.Repeat("T,\n", table.MaxTitleRows+1) + "a,k\nx,1", ""},
		{"a value that looks like a heading", media.HTML, "<table><tr><th>a<th><tr><td>k<td>x<tr><td>y<td>z</table>", ""},
		{"one column", media.TSV, "k\n1\n2\n", "1 2"},
	} {
		c := mustView(t, media.Type{Format: tt.format}, tt.body+strings.Repeat("\n", 32)).Content()
		var values []string
		for _, field := range c.Fields.Find(onlyK) {
			values = append(values, string(c.Text[field.Start:field.End]))
		}
		if got := strings.Join(values, " "); got != tt.want || !c.Fields.HasColumns() {
			t.Errorf("%s: got %q, want %q", tt.name, got, tt.want)
		}
	}
}

func TestShortValuesLimit(t *testing.T) {
	body := "k\n" + strings.Repeat("1\n", detect.MaxSpans) + "12345\n123456"
	c := mustView(t, media.Type{Format: media.CSV}, body).Content()
	found := c.Fields.Find(func([]byte) string { return "any" })
	if last := found[len(found)-1]; len(found) != detect.MaxSpans+1 || string(c.Text[last.Start:last.End]) != "123456" {
		t.Errorf("%d values, the last %v", len(found), last)
	}
}

// Past the limit, any name may be there.
func TestDeclaredNamesLimit(t *testing.T) {
	for names, want := range map[int]bool{formats.MaxXMLNames: false, formats.MaxXMLNames + 1: true} {
		var body strings.Builder
		for i := range 2 * names {
			fmt.Fprintf(&body, "<n%d>", i%names)
		}
		if got := mustView(t, media.Type{Format: media.XML}, body.String()).Content().Fields.Declares(onlyK); got != want {
			t.Errorf("%d names: %v", names, got)
		}
	}
}
