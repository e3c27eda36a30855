package reply

import "net/http"

// Snapshot remembers a response's headers from before the upstream added its
// own, so that a refusal can carry nothing of the upstream's.
type Snapshot struct{ fields []field }

type field struct {
	name   string
	values []string
}

// Take records h.
func (s *Snapshot) Take(h http.Header) {
	s.fields = make([]field, 0, len(h))
	for name, values := range h {
		s.fields = append(s.fields, field{name, values})
	}
}

// Restore puts h back as it was recorded.
func (s *Snapshot) Restore(h http.Header) {
	clear(h)
	for _, f := range s.fields {
		h[f.name] = f.values
	}
}
