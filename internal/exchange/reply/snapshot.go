package reply

import "net/http"

// Snapshot remembers a response's headers from before the upstream added its
// own, so that a refusal can carry nothing of the upstream's.
type Snapshot struct {
	few  [3]field // Server and Alt-Svc need no allocation
	more []field
}

type field struct {
	name   string
	values []string
}

// Take records h.
func (s *Snapshot) Take(h http.Header) {
	*s = Snapshot{}
	i := 0
	for name, values := range h {
		if i < len(s.few) {
			s.few[i] = field{name, values}
		} else {
			s.more = append(s.more, field{name, values})
		}
		i++
	}
}

// Restore puts h back as it was recorded.
func (s *Snapshot) Restore(h http.Header) {
	clear(h)
	for _, fields := range [][]field{s.few[:], s.more} {
		for _, f := range fields {
			if f.name != "" {
				h[f.name] = f.values
			}
		}
	}
}
