package secrets

import (
	"github.com/odexa-gateway/caddy-odexa/internal/base/table"
	"github.com/odexa-gateway/caddy-odexa/oar/detect"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"
)

// search is the state of one pass over one content.
type search struct {
	*Detector
	content *detect.Content
	text    []byte
	// tokens and others are kept apart so that a vendor's type wins over
	// "assignment" when both cover the same text.
	tokens, others detect.Collector
	// The filter's hits before these offsets are ignored, because that text has
	// been read already. This keeps the time linear.
	nextToken, nextName, nextPhrase int
	// failedUntil holds the rules that failed after reading a long run, with the
	// end of the run. They would fail again from any later start within it.
	failedUntil map[*rule]int
	// sawFieldName is set once a line could be a key or a heading that labels a secret.
	sawFieldName bool
	// tables holds a reader for each delimiter that has stood beside a keyword.
	tables [len(table.Delimiters)]*table.Reader
}

// find runs the filter over the text once, and looks closer at each of its hits.
func (d *Detector) find(content *detect.Content) (detect.Findings, error) {
	s := search{Detector: d, content: content, text: content.Text}
	d.index.filter.Each(s.text, func(at, bucket int) {
		switch {
		case bucket == keywordBucket && at >= s.nextName:
			s.keywordAt(at + scan.Width - 1)
		case bucket == phraseBucket && at >= s.nextPhrase:
			s.phraseAt(at)
		case bucket >= firstTokenBucket && at >= s.nextToken:
			s.tokenAt(at)
		}
	})
	s.urlPasswords()
	s.labelledFields()
	s.tokens.Absorb(s.others)
	return s.tokens.Findings()
}

// phraseAt reports the secret that one of the index's fixed phrases announces.
func (s *search) phraseAt(at int) {
	switch {
	case scan.HasAt(s.text, at, pemBegin):
		s.keyBlockAt(at)
	case scan.HasAt(s.text, at-len("Private"), puttyLines):
		s.puttyKeyAt(at - len("Private") + len(puttyLines))
	case scan.HasFoldAt(s.text, at, "bearer "):
		s.credentialsAt(at+len("bearer "), bearerToken, isBearerToken)
	case scan.HasAt(s.text, at, "Basic "):
		s.credentialsAt(at+len("Basic "), basicAuth, isBasicCredentials)
	case scan.HasFoldAt(s.text, at, " key"):
		s.noteFieldName(at + len(" key"))
		s.headingAt(at + len(" key"))
	}
}

func (s *search) report(start, end int, kind string) {
	if s.wanted[kind] {
		s.others.Add(scan.Span(start, end, kind))
	}
}
