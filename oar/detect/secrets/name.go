package secrets

import (
	"bytes"
	"slices"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/oar/detect/internal/scan"
)

// A name such as DB_PASSWORD_PROD has a keyword, here PASSWORD, which says that
// it holds a secret. It may have a suffix after the keyword.

// nameKind says what sort of secret a name holds.
type nameKind string

const (
	noSecret nameKind = ""
	// passwordName holds a secret that a person chose.
	passwordName nameKind = "password"
	// keyName holds a secret that a machine made.
	keyName nameKind = "key"
	// vagueName may hold a secret, but SOMETHING_KEY can also be the key of a map.
	vagueName nameKind = "vague"
)

var (
	passwordWords   = []string{"password", "passwd", "passphrase"}
	passwordEndings = slices.Concat(passwordWords, []string{"_pass", "dbpass", "_pwd", "_pw"})
	// vagueEndings count only in capitals.
	vagueEndings = []string{"_key", "salt", "credentials", "_auth", "_pat"}
	// keyEndings are compared with a name's letters, so that api_key and apiKey both match.
	keyEndings = strings.Fields(`secret apikey secretkey accesskey privatekey accountkey masterkey authkey appkey signingkey encryptionkey
		licensekey subscriptionkey accesstoken authtoken apitoken refreshtoken bottoken privatetoken secrettoken sessiontoken
		securitytoken bearertoken vaulttoken`)
	// publicWords make a name that of a value which pages publish on purpose.
	publicWords = strings.Fields("public publishable anon anonymous csrf xsrf")
	// publicEndings do the same, and are compared with a name's letters.
	publicEndings = []string{"sitekey", "pagetoken", "nexttoken"}
	// stageSuffixes tell several secrets of the same kind apart.
	stageSuffixes = strings.Fields("_PROD _PRODUCTION _LIVE _STAGING _DEV _TEST _OLD _NEW")
	// descriptiveWords, in a suffix, show that the name describes a secret and does not hold it.
	descriptiveWords = strings.Fields(`id ids identifier file files filename filepath path paths name names url urls uri uris arn arns
		hash hashed hashes hasher hashers address sha fingerprint`)
)

// keywordPatterns returns the patterns by which the filter notices a keyword:
// its last four characters, and a byte that may follow it.
func keywordPatterns() []scan.Pattern {
	const (
		beforeValue  = "=: \t\n\"'>"
		afterHeading = "\r,;|`*"
		beforeSuffix = "_0-9"
	)
	var patterns []scan.Pattern
	for _, tail := range []string{"word", "sswd", "rase", "pass", "?pwd", "cret", "oken", "?key"} {
		next := beforeValue
		if slices.ContainsFunc(passwordWords, func(word string) bool { return strings.HasSuffix(word, tail) }) {
			next += afterHeading
		}
		const wildcard = "A-Za-z_;-"
		patterns = append(patterns, keywordPattern(tail, wildcard, next), keywordPattern(strings.ToUpper(tail), wildcard, beforeSuffix))
	}
	// These keywords name a secret only in a variable of the environment.
	for _, tail := range []string{"SALT", "IALS", "AUTH", "_PAT", "?_PW"} {
		patterns = append(patterns, keywordPattern(tail, "A-Z", "="))
	}
	return patterns
}

// keywordPattern returns the pattern for four characters and one of the next
// bytes. A lower-case letter matches either case, and "?" any byte of wildcard.
func keywordPattern(tail, wildcard, next string) scan.Pattern {
	pattern := scan.Pattern{scan.Width - 1: scan.NewSet(next)}
	for i, character := range strings.Split(tail, "") {
		members := character + strings.ToUpper(character)
		if character == "?" {
			members = wildcard
		}
		pattern[i] = scan.NewSet(members)
	}
	return pattern
}

// isStage reports whether a suffix, which may be empty, leaves the meaning of a name as it is.
func isStage(suffix []byte) bool {
	return scan.Digit.All(bytes.TrimPrefix(suffix, []byte("_"))) || slices.Contains(stageSuffixes, string(suffix))
}

// classify returns what a name holds, given the name up to the end of its
// keyword. A name that has one of the harmless words holds no secret.
func classify(name []byte, inCapitals bool, harmless []string) nameKind {
	var buffer [maxName]byte
	letters := buffer[:0]
	for _, b := range name {
		if scan.Alnum[b] {
			letters = append(letters, b)
		}
	}
	var kind nameKind
	switch {
	case endsWithOneOf(name, passwordEndings...), string(name) == "Pwd":
		kind = passwordName
	case endsWithOneOf(letters, keyEndings...), inCapitals && endsWithOneOf(letters, "token"):
		kind = keyName
	case inCapitals && (endsWithOneOf(name, vagueEndings...) || string(name) == "PASS"):
		kind = vagueName
	default:
		return noSecret
	}
	if endsWithOneOf(letters, publicEndings...) || hasHarmlessWord(name, harmless) {
		return noSecret
	}
	return kind
}

// hasHarmlessWord reports whether a name has a word of a list: PUBLIC_KEY has
// "public", and PUBLICATION_KEY has not.
func hasHarmlessWord(name []byte, harmless []string) bool {
	for start, end := range words(name) {
		for _, word := range harmless {
			if scan.HasFoldAt(name[:end], start, word) && mayFollowWord(name[start+len(word):end], word) {
				return true
			}
		}
	}
	return false
}

// mayFollowWord reports whether the letters after a word leave it the same word,
// as in "changed" and "csrftoken". A short word takes none, since "use" is not in "user".
func mayFollowWord(rest []byte, word string) bool {
	if len(word) <= len("use") {
		return len(rest) == 0
	}
	return isOneOf(rest, []string{"s", "d", "ed", "ing"}) || isMadeOf(rest, placeholderWords)
}
