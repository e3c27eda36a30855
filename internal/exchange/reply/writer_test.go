package reply

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

// statusLog records every status that reaches it.
type statusLog struct {
	*httptest.ResponseRecorder
	statuses []int
}

func (l *statusLog) WriteHeader(status int) { l.statuses = append(l.statuses, status) }

func TestWriterAsksOnceBeforeAnythingIsSent(t *testing.T) {
	ways := map[string]func(*Writer){
		"status": func(w *Writer) { w.WriteHeader(http.StatusOK) },
		"write":  func(w *Writer) { _, _ = io.WriteString(w, "body") },
		"copy":   func(w *Writer) { _, _ = w.ReadFrom(strings.NewReader("body")) },
		"flush":  func(w *Writer) { _ = http.NewResponseController(w).Flush() },
	}
	for name, send := range ways {
		for _, refusal := range []error{nil, errors.New("refused")} {
			client := &statusLog{ResponseRecorder: httptest.NewRecorder()}
			calls := 0
			w := &Writer{ResponseWriter: client, BeforeHeaders: func(int) error {
				calls++
				return refusal
			}}
			send(w)
			send(w)
			w.Finish()
			if calls != 1 || !errors.Is(w.Err(), refusal) {
				t.Errorf("%s: asked %d times, with the error %v", name, calls, w.Err())
			}
			if refusal == nil && !slices.Equal(client.statuses, []int{http.StatusOK}) {
				t.Errorf("%s: sent the statuses %v", name, client.statuses)
			}
			if refusal != nil && (len(client.statuses) > 0 || client.Body.Len() > 0 || client.Flushed) {
				t.Errorf("%s: a refused response was sent", name)
			}
		}
	}
}

func TestWriterPassesInterimStatusesAndUpgradesOnlyIfAllowed(t *testing.T) {
	for _, tt := range []struct {
		writer Writer
		want   []int
	}{
		{Writer{}, []int{404}},
		{Writer{Interim: true}, []int{103, 404}},
		{Writer{Upgrades: true}, []int{101}},
	} {
		client := &statusLog{ResponseRecorder: httptest.NewRecorder()}
		tt.writer.ResponseWriter = client
		for _, status := range []int{103, 101, 404, 103, 500} {
			tt.writer.WriteHeader(status)
		}
		if !slices.Equal(client.statuses, tt.want) {
			t.Errorf("sent %v, want %v", client.statuses, tt.want)
		}
		if _, _, err := tt.writer.Hijack(); errors.Is(err, errNoUpgrade) == tt.writer.Upgrades {
			t.Errorf("Hijack with Upgrades %v: %v", tt.writer.Upgrades, err)
		}
	}
}
