package main

import (
	"context"
	"fmt"
	"path/filepath"
	"time"

	betterleaks "github.com/betterleaks/betterleaks/detect"
	"github.com/betterleaks/betterleaks/regexp"
	"github.com/betterleaks/betterleaks/regexp/re2"
	gitleaks "github.com/zricethezav/gitleaks/v8/detect"

	"github.com/odexa-gateway/caddy-odexa/internal/content/media"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view"
	"github.com/odexa-gateway/caddy-odexa/oar/detect"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/pii"
	"github.com/odexa-gateway/caddy-odexa/oar/detect/secrets"
)

var detectors = []detect.Detector{must(secrets.New(secrets.Options{})), must(pii.New(pii.Options{}))}

func findings(content *detect.Content) (n int) {
	for _, detector := range detectors {
		n += len(must(detector.Detect(context.Background(), content)).Spans)
	}
	return n
}

func htmlText(page []byte) *detect.Content {
	return must(view.New(media.Classify("text/html; charset=utf-8", page), page)).Content()
}

// timePerCall runs a function for about a fifth of a turn.
func timePerCall(call func()) (nanoseconds float64) {
	start, calls := time.Now(), 0
	for batch := 1; time.Since(start) < *turn/5; batch *= 2 {
		for range batch {
			call()
		}
		calls += batch
	}
	return float64(time.Since(start)) / float64(calls)
}

// sample returns up to 1 MB of files that match a pattern, spread over the corpus.
func sample(pattern string) (files [][]byte, size int) {
	paths := must(filepath.Glob(filepath.Join(*corpus, pattern)))
	for i := 0; i < len(paths) && size < 1e6; i += 1 + len(paths)/16 {
		file := read(paths[i])
		file = file[:min(len(file), 1e6)]
		files, size = append(files, file), size+len(file)
	}
	return files, size
}

func scanTable() {
	regexp.SetEngine(re2.RE2{})
	better, git := must(betterleaks.NewDetectorDefaultConfig()), must(gitleaks.NewDetectorDefaultConfig())
	header("Input", "betterleaks, re2", "gitleaks", "`secrets` and `pii`", "With the format's view")
	for _, input := range []struct{ name, pattern, mediaType string }{
		{"HTML", "library/*.html", "text/html"},
		{"JavaScript", "_static/*.js", "text/javascript"},
		{"JSON", "_static/*.json", "application/json"},
		{"Text", "_sources/library/*.txt", "text/plain"},
	} {
		files, size := sample(input.pattern)
		scanners := []func(file []byte){
			func(file []byte) { better.DetectString(string(file)) },
			func(file []byte) { git.DetectString(string(file)) },
			func(file []byte) { findings(&detect.Content{Text: file}) },
			func(file []byte) {
				v := must(view.New(media.Classify(input.mediaType+"; charset=utf-8", file), file))
				findings(v.Content())
				v.Release()
			},
		}
		times := interleave(len(scanners), func(i int) float64 {
			return timePerCall(func() {
				for _, file := range files {
					scanners[i](file)
				}
			})
		})
		cells := []string{input.name}
		for i := range scanners {
			cells = append(cells, fmt.Sprintf("%.0f MB/s", float64(size)*1e3/median(times[i])))
			if i > 1 {
				cells[i+1] += fmt.Sprintf(" (%.0f×)", ratio(times[0], times[i]))
			}
		}
		row(cells...)
	}
	fmt.Println("\nTargets: 25× betterleaks for the scan, and 12× with the HTML view.")
}
