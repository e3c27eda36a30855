package pii

import "github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"

var (
	captionGap  = scan.NewSet(" (-")
	proseByte   = scan.NewSet("A-Za-z\x80-\xff '")
	endsCaption = scan.NewSet("\x00.,;?!)")
)

// isCaptioned reports whether a word after the number says that it is a phone's, as in "555 0123 (fax)".
func (s *search) isCaptioned() bool {
	start := captionGap.Skip(s.text, s.end(), s.end()+3)
	end := scan.Letter.Skip(s.text, start, start+maxWord)
	if start == end || scan.Byte(s.text, end) == ':' || scan.Byte(s.text, end) == ' ' && scan.Alnum.At(s.text, end+1) {
		return false
	}
	word := s.text[start:end]
	return topicOf(word) == phoneTopic && word[len(word)-1] != 's' || scan.HasFoldAt(word, 0, "office")
}

// topicAfter returns what the words after a number call it, as in "219099999 is
// my SSN" or "as her staff number". Without "is" or "as", a label that has a value
// of its own does not count.
func topicAfter(text []byte, end int) topic {
	linked := false
	for words := 0; words <= maxLabelGap; words++ {
		start := captionGap.Skip(text, end, end+3)
		end = wordByte.Skip(text, start, start+maxWord)
		if end == start {
			break
		}
		topic := topicOf(text[start:end])
		linked = linked && topic != joinWord || words == 0 && topic == linkWord
		namesOther := (topic == bankTopic || topic.speaksAgainst()) && scan.HasFoldAt(text, end, " number")
		if namesOther || topic == ssnTopic && namesSSN(text, start) {
			if next := scan.Byte(text, proseByte.Skip(text, end, end+maxLabelBytes)); linked || endsCaption[next] {
				return topic
			}
			break
		}
	}
	return noTopic
}
