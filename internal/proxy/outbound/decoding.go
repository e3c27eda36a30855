package outbound

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// decoding is the transport for the files that we read ourselves. The crawler's
// own responses pass as they are coded.
type decoding struct{ *transport }

// RoundTrip implements http.RoundTripper. Its callers bound what they read.
func (t decoding) RoundTrip(req *http.Request) (*http.Response, error) {
	req.Header.Set("Accept-Encoding", "gzip")
	resp, err := t.transport.RoundTrip(req)
	if err != nil || resp.StatusCode >= http.StatusMultipleChoices || resp.StatusCode == http.StatusNoContent {
		return resp, err
	}
	var decoded io.Reader
	switch coding := strings.ToLower(strings.Join(resp.Header["Content-Encoding"], ", ")); coding {
	case "", "identity":
		return resp, nil
	case "gzip", "x-gzip":
		decoded, err = gzip.NewReader(resp.Body)
	default: // it would read as a robots.txt without rules
		err = fmt.Errorf("it has the content coding %.32q, which was not asked for", coding)
	}
	if err != nil {
		return nil, errors.Join(err, resp.Body.Close())
	}
	resp.Body = struct {
		io.Reader
		io.Closer
	}{decoded, resp.Body}
	return resp, nil
}
