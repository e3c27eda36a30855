// Package robotsgen makes random robots.txt files, and URLs that their rules often match.
package robotsgen

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
)

// Tokens are the crawlers that the files name. There is one for each use, some that
// fall back to another's group, and one that the registry lacks.
var Tokens = []string{
	"GPTBot", "Google-Extended", "Googlebot", "Googlebot-Image", "Google-CloudVertexBot", "Applebot", "bingbot",
	"OAI-SearchBot", "ChatGPT-User", "CCBot", "Diffbot", "unknown",
}

func pick(random *rand.Rand, from ...string) string { return from[random.IntN(len(from))] }

// Path returns a path that is canonical under Odexa §3.
func Path(random *rand.Rand) string {
	path := "/"
	for range random.IntN(3) {
		path += pick(random, "a/", "a/", "b/", "ab/", "%C3%A9/")
	}
	return path + pick(random, "", "", "", "", "a", "ab", "b.pdf", "a$b", "index.php")
}

// Target returns a Path, sometimes with a query.
func Target(random *rand.Rand) string {
	return Path(random) + pick(random, "", "", "", "?", "?a", "?b.pdf")
}

// File returns a robots.txt.
func File(random *rand.Rand) string {
	var lines []string
	for range random.IntN(4) {
		for range 1 + random.IntN(2) {
			lines = append(lines, "User-agent: "+pick(random, "*", pick(random, Tokens...), strings.ToUpper(pick(random, Tokens...))))
		}
		for range random.IntN(5) {
			rule := pick(random, "Allow: ", "Disallow: ", "Disallow: ") + pattern(random)
			lines = append(lines, pick(random, rule, rule, rule, rule, rule, rule, "Crawl-delay: 1",
				"Content-Signal: "+pick(random, "", Path(random)+" ")+pick(random, "search", "ai-input", "ai-train")+"=no"))
		}
	}
	return strings.Join(lines, pick(random, "\n", "\r\n", "\r"))
}

func pattern(random *rand.Rand) string {
	path := strings.Replace(Path(random), "%C3%A9", pick(random, "é", "%c3%a9"), 1)
	if random.IntN(12) == 0 {
		path = strings.Replace(path, "a", "A", 1)
	}
	return path + pick(random, "", "", "", "", "", "", "$", "*", "*.pdf$", "*?", "?a", "*/a/", "*a*b")
}

var rulePath = regexp.MustCompile(`(?i)allow\s*:[ \t]*([/*][^\s#]*)`)

var slashes = regexp.MustCompile(`//+`)

// Targets returns URLs that a site with some robots.txt is likely to have. They are
// the paths of its rules and the directories above them: as written and in lower
// case, with and without a slash, longer and shorter, with index files, and with queries.
func Targets(file string) []string {
	paths := []string{"/"}
	for _, match := range rulePath.FindAllStringSubmatch(file, -1) {
		written := strings.TrimSuffix(match[1], "$")
		for _, fill := range []string{"", "x", "x/y"} {
			path := slashes.ReplaceAllString("/"+escape(strings.ReplaceAll(written, "*", fill)), "/")
			paths = append(paths, path, strings.ToLower(path))
			for i := 1; i < len(path); i++ {
				if path[i] == '/' || path[i] == '?' {
					paths = append(paths, path[:i])
				}
			}
		}
	}
	var targets []string
	for _, path := range paths {
		bare := strings.TrimSuffix(path, "/")
		targets = append(targets, path, path+"x", path+"?page=2", path+".html", bare+"/", bare+"/x.css?v=1", bare+"/a/b")
		if bare != "" {
			targets = append(targets, bare, bare+"-x", bare+"?page=2")
		}
		if !strings.Contains(bare, ".") {
			targets = append(targets, bare+"/index.html", bare+"/index.php")
		}
	}
	slices.Sort(targets)
	return slices.Compact(targets)
}

// escape percent-encodes the bytes outside ASCII.
func escape(s string) string {
	var b strings.Builder
	for _, c := range []byte(s) {
		if c < 0x80 {
			b.WriteByte(c)
		} else {
			fmt.Fprintf(&b, "%%%02X", c)
		}
	}
	return b.String()
}
