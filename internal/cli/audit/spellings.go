package audit

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
)

// spellings lists the targets under which servers commonly answer for a path.
// Those that the gateway cannot recognise as twins come first.
func spellings(p string) []string {
	bare, isDirectory := strings.CutSuffix(p, "/")
	stem := strings.TrimSuffix(bare, path.Ext(bare))
	last := strings.LastIndexByte(bare, '/')
	all := []string{
		stem, stem + ".html", p + "?x=1", strings.ToUpper(p), capitalised(p), bare, bare + "/",
		stem + ".json", stem + ".md", stem + ".php", bare + "/amp/", bare + "/feed/", "/amp" + p, "/en" + p,
		"/index.php" + p, "/index.php?q=" + strings.Trim(p, "/"), "/?pagename=" + strings.Trim(p, "/"),
		bare + ";x", bare + ".", "/" + p, "/." + p, "/x/.." + p, "/x/..;" + p,
		bare + "%20", bare + "%3F", bare + "%3Bx", bare + "%23",
	}
	if isDirectory {
		all = append(all, p+"index.html", p+"index.php")
	} else {
		all = append(all, p+".gz")
	}
	if last > 0 {
		all = append(all, p[:last]+"%2F"+p[last+1:])
	}
	if len(p) > 1 && p[1] != '%' {
		all = append(all, fmt.Sprintf("/%%%X%s", p[1], p[2:]))
	}
	var distinct []string
	for _, target := range all {
		if target != p && strings.HasPrefix(target, "/") && !slices.Contains(distinct, target) {
			distinct = append(distinct, target)
		}
	}
	return distinct
}

func capitalised(p string) string {
	i := strings.IndexFunc(p, unicode.IsLower)
	if i < 0 {
		return p
	}
	return p[:i] + strings.ToUpper(p[i:i+1]) + p[i+1:]
}

// outlets are the feeds and APIs in which content systems publish pages a second time.
var outlets = []struct{ target, what string }{
	{"/feed/", "WordPress feed"},
	{"/wp-json/wp/v2/posts", "WordPress REST API"},
	{"/wp-json/wp/v2/pages", "WordPress REST API"},
	{"/wp-json/", "WordPress REST API"},
	{"/?rest_route=/wp/v2/posts", "WordPress REST API"},
	{"/?feed=rss2", "WordPress feed"},
	{"/?p=1", "WordPress post by number"},
	{"/?page_id=2", "WordPress page by number"},
	{"/?s=e", "WordPress search"},
	{"/rss/", "feed"},
	{"/feed.xml", "feed"},
	{"/rss.xml", "feed"},
	{"/atom.xml", "feed"},
	{"/index.xml", "feed"},
	{"/index.json", "search index"},
	{"/search/search_index.json", "search index"},
	{"/jsonapi/node/article", "Drupal JSON:API"},
	{"/node/1", "Drupal node by number"},
	{"/llms-full.txt", "full text for language models"},
}
