package reply

import (
	"maps"
	"net/http"
)

// Snapshot remembers a response's headers from before the upstream added its
// own, so that a refusal can carry nothing of the upstream's.
type Snapshot struct{ header http.Header }

// Take records h.
func (s *Snapshot) Take(h http.Header) { s.header = maps.Clone(h) }

// Restore puts h back as it was recorded.
func (s *Snapshot) Restore(h http.Header) {
	clear(h)
	maps.Copy(h, s.header)
}
