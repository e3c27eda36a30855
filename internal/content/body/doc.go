// Package body handles the bytes of a response body. It holds them under a
// memory budget, finds and undoes their compression, cuts streams into events,
// and serves the result with ranges and validators.
package body
