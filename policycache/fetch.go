package policycache

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/odexa-gateway/caddy-odexa/odexa"
)

const (
	// maxValidator bounds the ETag and Last-Modified values that an entry keeps.
	maxValidator = 256
	// pageSniffLength is how much of an HTML answer is read.
	pageSniffLength = 512
)

type fetched struct {
	policy         *odexa.Policy
	etag, modified string
	age            time.Duration
}

// fetch makes one request, which is conditional if held has a policy.
func (r *Remote) fetch(ctx context.Context, url string, held *entry) (fetched, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return fetched{}, err
	}
	req.Header.Set("Accept", "application/json")
	req.Header.Set("Cache-Control", "no-cache")
	req.Header.Set("User-Agent", cmp.Or(r.UserAgent, "caddy-odexa"))
	if held.etag != "" {
		req.Header.Set("If-None-Match", held.etag)
	} else if held.modified != "" {
		req.Header.Set("If-Modified-Since", held.modified)
	}
	resp, err := r.Transport.RoundTrip(req)
	if err != nil {
		return fetched{}, err
	}
	defer resp.Body.Close()

	seconds, _ := strconv.ParseUint(resp.Header.Get("Age"), 10, 31) // This is 0 if absent, and the maximum if huge.
	got := fetched{policy: held.policy, etag: held.etag, modified: held.modified, age: time.Duration(seconds) * time.Second}
	if resp.StatusCode == http.StatusNotModified && held.etag+held.modified != "" {
		return got, nil
	}
	if err := checkResponse(resp); err != nil {
		return fetched{}, err
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, odexa.MaxPolicySize+1))
	if err != nil {
		return fetched{}, err
	}
	got.policy, err = odexa.ParsePolicy(body)
	if err != nil {
		return fetched{}, err
	}
	got.etag = resp.Header.Get("Etag")
	got.modified = resp.Header.Get("Last-Modified")
	if len(got.etag)+len(got.modified) > maxValidator {
		got.etag, got.modified = "", ""
	}
	return got, nil
}

// checkResponse requires 200 and application/json (Odexa §2), and tells the
// answers of a site that has never heard of Odexa from those of a broken one.
func checkResponse(resp *http.Response) error {
	switch resp.StatusCode {
	case http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusGone:
		return fmt.Errorf("%w: the status is %d", ErrAbsent, resp.StatusCode)
	case http.StatusMultipleChoices, http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther,
		http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return fmt.Errorf("%w: the status is %d, and a redirect is not accepted", ErrAbsent, resp.StatusCode)
	default:
		return fmt.Errorf("the status is %d", resp.StatusCode)
	}
	contentType := resp.Header.Get("Content-Type")
	mediaType, _, _ := mime.ParseMediaType(contentType)
	switch mediaType {
	case "application/json":
		return nil
	case "text/html", "application/xhtml+xml":
		if err := checkPage(resp.Body); err != nil {
			return err
		}
	}
	return fmt.Errorf("%w: its Content-Type is %.64q and must be application/json", odexa.ErrInvalidPolicy, contentType)
}

// checkPage returns ErrAbsent for a body labelled as HTML, unless it starts like
// a policy. A script that forgets to set Content-Type sends its policy that way,
// and such a site must not be treated as having no policy.
func checkPage(body io.Reader) error {
	start, err := io.ReadAll(io.LimitReader(body, pageSniffLength))
	switch {
	case err != nil:
		return err
	case jsonObjectStart.Match(start):
		return nil
	}
	return fmt.Errorf("%w: the answer is an HTML page", ErrAbsent)
}

var jsonObjectStart = regexp.MustCompile(`^\x{FEFF}?\s*\{\s*"`)
