package body

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestRangeLimit(t *testing.T) {
	for ranges, want := range map[int]int{MaxRanges: http.StatusPartialContent, MaxRanges + 1: http.StatusOK} {
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.Header.Set("Range", "bytes=0-0"+strings.Repeat(",1-1", ranges-1))
		w := httptest.NewRecorder()
		newLease(t).Serve(w, r, http.StatusOK, make([]byte, 1000))
		if w.Code != want {
			t.Errorf("%d ranges: status %d", ranges, w.Code)
		}
	}
}

func TestPrecondition(t *testing.T) {
	const date = "Mon, 02 Jan 2006 15:04:05 GMT"
	response := http.Header{"Etag": {`"a"`}, "Last-Modified": {date}}
	for _, tt := range []struct {
		name, value string
		want        int
	}{
		{"If-None-Match", `"b", W/"a"`, 304}, {"If-None-Match", `"b"`, 0}, {"If-Modified-Since", date, 304},
		{"If-Match", `"b"`, 412}, {"If-Match", `"a"`, 0}, {"Accept", "*/*", 0},
	} {
		if got := Precondition(http.Header{tt.name: {tt.value}}, response); got != tt.want {
			t.Errorf("%s: %s: got %d", tt.name, tt.value, got)
		}
	}
}
