package robots

import (
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// documentTag matches the tags that open and close a whole HTML document. A
// comment or a PHP warning ahead of a file has none of them.
var documentTag = regexp.MustCompile(`(?i)<(!doctype\s+html|html|head|body|/html)[\s>]`)

// FromAnswer returns the file in a successful answer for /robots.txt. It returns
// nil if the answer is something else, such as the page that a site gives for
// every URL. Sites often give the file a wrong Content-Type, so the label only
// settles what the text leaves in doubt.
func FromAnswer(body []byte, labelledPlainText bool) []byte {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	if err != nil {
		text = body
	}
	var inDocument, hasJunk bool
	for r := range records(string(text)) {
		switch r.kind {
		case blankLine:
		case agentRecord, fileRecord:
			// Inside a page, this may be a line of a script, such as `userAgent: name`.
			if labelledPlainText || !inDocument {
				return text
			}
		case ruleRecord:
			// The rules are the site's even if junk has spoilt the User-agent line above them.
			if labelledPlainText {
				return text
			}
		default:
			hasJunk = hasJunk || r.kind == junkLine
			for _, tag := range documentTag.FindAllStringSubmatch(r.raw, -1) {
				inDocument = tag[1][0] != '/'
			}
		}
	}
	// A file without groups still has comments and other records that are worth keeping.
	if labelledPlainText && !hasJunk {
		return text
	}
	return nil
}
