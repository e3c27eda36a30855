package odexa

import (
	"errors"

	"github.com/odexa-gateway/caddy-odexa/internal/base/strictjson"
)

// Input is the evaluator input of Odexa §2.
type Input struct {
	URL       URL
	Operation Operation
	// Actions and Purposes hold the operation's members in the order given.
	Actions  []Actions
	Purposes []Purposes
}

// ParseInput reads {url, actions, purposes, supported_obligations} as strictly
// as a policy is read. Any error means invalid_request.
func ParseInput(data []byte) (Input, error) {
	root, err := strictjson.Parse(data, maxDepth)
	if err != nil {
		return Input{}, err
	}
	var r reader
	var in Input
	f := field{&root, "input"}
	if supported := f.member("supported_obligations"); f.Get(supported.name) == nil {
		r.object(f, "url", "actions", "purposes")
	} else {
		r.object(f, "url", "actions", "purposes", supported.name)
		if r.is(supported, strictjson.Array) && len(supported.Items) > 0 {
			in.Operation.Supported, _ = words(&r, supported, dutyWords)
		}
	}
	in.URL, err = ParseURL(r.text(f.member("url")))
	r.check(f.member("url"), err)
	in.Operation.Actions, in.Actions = words(&r, f.member("actions"), actionWords)
	in.Operation.Purposes, in.Purposes = words(&r, f.member("purposes"), purposeWords)
	if r.err != nil {
		return Input{}, errors.New(r.err.Reason)
	}
	return in, nil
}
