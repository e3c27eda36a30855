package main

import (
	"crypto/rand"
	"fmt"
	"net/http"
)

// origin is the site behind the gateway. One page leaks a made-up credential.
func origin() http.Handler {
	token := "ghp_" + (rand.Text() + rand.Text())[:36]
	mux := http.NewServeMux()
	for pattern, body := range map[string]string{
		"/{$}":          `<h1>Field notes</h1><p>Read the <a href="/guides/setup">set-up guide</a>.</p>`,
		"/guides/setup": `<h1>Set-up</h1><p>Export <code>GITHUB_TOKEN=` + token + `</code>, or write to ops@publisher.example.</p>`,
		"/drafts/":      `<h1>Next week's issue</h1><p>Not for crawlers.</p>`,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			fmt.Fprintf(w, "<!doctype html><title>Field notes</title>\n%s\n", body)
		})
	}
	return mux
}
