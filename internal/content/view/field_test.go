package view

import (
	"fmt"
	"strings"
	"testing"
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
		format           Format
		body, want, keys string
		declared         bool
	}{
		{XML, `<r k="1" j="2" x:k=""><k>3&amp;<![CDATA[4]]></k>5<k/>6<k></k><x:k> 7 </x:k><k>8`, "k=1|k=3&4|x:k= 7 |k=8", "", true},
		{XML, `<r a='{"k":"1"}'>k</r>`, "k=1", "k", false},
		{CSV, "\r\na,\" k \"\r\n1,2\r\n3,\r\n\r\n4,\"5\n6\",7\r\n,8", "k=2|k=5\n6|k=8", "1|3|4", true},
		{TSV, "a\tb\nk\t1", "", "k", false},
		{HTML, `<table><tr><th>a<th><b>k</b><tr><td>1<td>2<tr><td colspan=2>3</table>4` + strings.Repeat(" ", 32), "k=2", "1|3", false},
		{HTML, `a<script type=application/json>{"k":"1"}</script><i b='{"k":2}'>`, "k=1|k=2", "k|k", false},
		{JSON, `{"k":"","a":"k","b":1,"\u006b" : "2\n","k":{"c":3},"k":["4"],"k":null,"k":56,"":"7"}`, "k=2\n|k=56", "k|a|b|k|k|c|k|k|k", false},
		{JSON, `["k","1",{"a":"{\"k\":\"2\"}"},{"k":`, "k=2", "a|k|k", false},
		{Form, "k=&a=k&k&b&%6b=1+2=3", "k=1 2=3", "k|a|k", false},
		{EventStream, "data: {\"k\":\ndata: \"1\"}\n\n", "k=1", "k", false},
	} {
		v, err := Open(unlimited{}, Type{Format: tt.format}, []byte(tt.body))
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

// Past the limit, any name may be there.
func TestDeclaredNamesLimit(t *testing.T) {
	for names, want := range map[int]bool{maxDeclared: false, maxDeclared + 1: true} {
		var body strings.Builder
		for i := range 2 * names {
			fmt.Fprintf(&body, "<n%d/>", i%names)
		}
		if got := mustView(t, Type{Format: XML}, body.String()).Content().Fields.Declares(onlyK); got != want {
			t.Errorf("%d names: %v", names, got)
		}
	}
}
