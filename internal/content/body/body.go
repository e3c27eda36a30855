// Package body handles the bytes of a response body. It holds them under a
// memory budget, finds and undoes their compression, cuts streams into events,
// and serves the result with ranges and validators.
package body

import "errors"

// These errors say why a body cannot be inspected. Their own text is safe to
// show to a client, while the details that wrap them are for the log.
var (
	// ErrBudget is a shortage that will pass, so the client may try again.
	ErrBudget   = errors.New("the memory budget for inspection is spent")
	ErrTooLarge = errors.New("the body is larger than max_body")
	ErrCoding   = errors.New("the content coding cannot be undone")
	ErrCutShort = errors.New("the upstream's body was cut short")
	ErrEndless  = errors.New("the body did not end in time")
	ErrPartial  = errors.New("the upstream sent only a part of the body")
)
