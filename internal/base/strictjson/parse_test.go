package strictjson

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
)

func TestParseNamesPlaceAndCause(t *testing.T) {
	for _, tc := range []struct{ in, want string }{
		{" \n", "line 1, column 1: the document is empty"},
		{"\xef\xbb\xbf{}", "line 1, column 1: the document starts with a byte-order mark"},
		{"\xff\xfe{\x00", "line 1, column 1: the document is UTF-16"},
		{"{\r\n \"é\": 1, \"\\u00e9\": 2}", `line 2, column 10: duplicate member "é"`},
		{"{\n// note\n}", "line 2, column 1: JSON has no comments"},
		{"[1,\n2", "line 2, column 2: the document ends too early"},
		{"{} {}", "line 1, column 4: unexpected text after the end"},
		{"[[[[1]]]]", "line 1, column 4: nested more than 3 levels deep"},
		{`["\ud800"]`, "line 1, column 3: invalid surrogate pair"},
		{"[\"\xe9\"]", "line 1, column 3: invalid UTF-8"},
		{"[1,]", "line 1, column 3: invalid character ','"},
	} {
		if _, err := Parse([]byte(tc.in), 3); err == nil || !strings.HasPrefix(err.Error(), tc.want) {
			t.Errorf("Parse(%q) = %v, want %s", tc.in, err, tc.want)
		}
	}
}

func TestParseKeepsTokensAndPlaces(t *testing.T) {
	root, err := Parse([]byte("{\"é\": [true, null],\n  \"n\" : 1.0}"), 2)
	if err != nil {
		t.Fatal(err)
	}
	if n := root.Get("n"); n.Kind != Number || n.Text != "1.0" || n.Pos != (Pos{2, 9, 29}) || n.End != 32 {
		t.Errorf("n = %+v", n)
	}
	if list := root.Get("é").Items; list[0].Text != "true" || list[1].Kind != Null || list[1].Pos.Column != 14 {
		t.Errorf("list = %+v", list)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"a": [1, "b\n", {"c": null}], "d": -0.5e3}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, err := Parse(data, 32)
		var placed *Error
		if err == nil && !json.Valid(data) {
			t.Fatalf("accepted %q", data)
		}
		if err != nil && (!errors.As(err, &placed) || placed.Pos.Offset > len(data)) {
			t.Fatalf("%q: error without a place: %v", data, err)
		}
	})
}
