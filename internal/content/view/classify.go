package view

import "github.com/odexa-gateway/caddy-odexa/internal/content/media"

// Format and Type are those of package media.
type (
	Format = media.Format
	Type   = media.Type
)

// The formats of package media.
const (
	Binary      = media.Binary
	EventStream = media.EventStream
	Plain       = media.Plain
	HTML        = media.HTML
	XML         = media.XML
	SVG         = media.SVG
	JSON        = media.JSON
	Script      = media.Script
	CSS         = media.CSS
	CSV         = media.CSV
	TSV         = media.TSV
	Form        = media.Form
)

// SniffLen is [media.SniffLen].
const SniffLen = media.SniffLen

// Classify is [media.Classify].
func Classify(contentType string, head []byte) Type { return media.Classify(contentType, head) }
