package odexa

import (
	"cmp"
	"encoding/json"
	"slices"
)

// Obligation is one duty of Odexa §5.
type Obligation struct {
	// Type is Attribution, Retention or ReportUsage.
	Type Duties
	// Name is whom an attribution credits.
	Name string
	// URL is an attribution's source, or a report's endpoint.
	URL string
	// Seconds is a retention's max_seconds, or a report's deadline_seconds.
	Seconds int64
}

// MarshalJSON writes the object that a policy would hold.
func (o Obligation) MarshalJSON() ([]byte, error) {
	object := struct {
		Type            string `json:"type"`
		Name            string `json:"name,omitempty"`
		URL             string `json:"url,omitempty"`
		MaxSeconds      *int64 `json:"max_seconds,omitempty"`
		Endpoint        string `json:"endpoint,omitempty"`
		DeadlineSeconds int64  `json:"deadline_seconds,omitempty"`
	}{Type: o.Type.String()}
	switch o.Type {
	case Attribution:
		object.Name = o.Name
		object.URL = o.URL
	case Retention:
		object.MaxSeconds = &o.Seconds
	case ReportUsage:
		object.Endpoint = o.URL
		object.DeadlineSeconds = o.Seconds
	}
	return json.Marshal(object)
}

// Combine merges obligations in place as §5 directs: distinct attributions,
// the shortest retention, and the shortest deadline for each endpoint. The
// result is ordered by type, name and URL.
func Combine(obligations []Obligation) []Obligation {
	slices.SortFunc(obligations, func(a, b Obligation) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name), cmp.Compare(a.URL, b.URL), cmp.Compare(a.Seconds, b.Seconds))
	})
	return slices.CompactFunc(obligations, func(a, b Obligation) bool {
		return a.Type == b.Type && a.Name == b.Name && a.URL == b.URL
	})
}
