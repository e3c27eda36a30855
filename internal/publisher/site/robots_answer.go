package site

import (
	"cmp"
	"errors"
	"maps"
	"net/http"
	"strconv"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
	"github.com/odexa-gateway/caddy-odexa/internal/publisher/robotsmerge"
	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
)

var errRedirected = errors.New("the site redirects it, so crawlers read another file; serve it at this origin")

// isAbsent reports whether a status means that there are no rules (RFC 9309
// §2.3.1.3). Crawlers take "too many requests" as they take a server's error.
func isAbsent(status int) bool {
	const clientClosed = 499
	return status/100 == 4 && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout && status != clientClosed
}

// heldResponse keeps the site's answer back. One that is too long to merge is released as it comes.
type heldResponse struct {
	reply.HeldHead
	client   http.ResponseWriter
	body     []byte
	released bool
}

func (h *heldResponse) Write(p []byte) (int, error) {
	h.WriteHeader(http.StatusOK)
	switch {
	case h.released:
		return h.client.Write(p)
	case len(h.body) > robots.MaxSize || isAbsent(h.Status):
		return len(p), nil // a page in place of the file
	}
	if h.body = append(h.body, p...); len(h.body) > robots.MaxSize && !isPage(h.body) {
		return len(p), h.release()
	}
	return len(p), nil
}

func (h *heldResponse) copyHeader() {
	clear(h.client.Header())
	maps.Copy(h.client.Header(), h.Fields)
}

func (h *heldResponse) release() (err error) {
	if !h.released {
		h.released = true
		h.copyHeader()
		h.client.WriteHeader(cmp.Or(h.Status, http.StatusOK))
		_, err = h.client.Write(h.body)
	}
	return err
}

// robots returns the site's file, which is nil if it has none.
func (h *heldResponse) robots() ([]byte, error) {
	switch {
	case h.Status == 0 || h.Status == http.StatusNoContent || isAbsent(h.Status):
		return nil, nil
	case h.Status/100 == 3:
		return nil, errRedirected
	case h.Status != http.StatusOK:
		return nil, errors.New("the site answers it with status " + strconv.Itoa(h.Status))
	case h.released:
		return nil, robotsmerge.ErrNoRoom
	}
	text, err := h.decoded()
	if isPage(text) {
		return nil, nil
	}
	if length, unknown := strconv.Atoi(h.Fields.Get("Content-Length")); err == nil && unknown == nil && length != len(h.body) {
		err = errors.New("the site's answer is cut short")
	}
	// Some sites give the file a wrong type, and some give a wrong file.
	if err == nil && !strings.HasPrefix(h.Fields.Get("Content-Type"), "text/plain") && robots.Parse(text).Empty() {
		return nil, nil
	}
	return text, err
}

func isPage(text []byte) bool { return strings.HasPrefix(http.DetectContentType(text), "text/html") }

// decoded undoes a coding that the site applied unasked.
func (h *heldResponse) decoded() ([]byte, error) {
	codings, err := body.Codings(h.Fields)
	if err != nil || len(codings) == 0 {
		return h.body, err
	}
	var text boundedFile
	decoder := body.NewDecoder(codings, &text)
	_, err = decoder.Write(h.body)
	err = cmp.Or(err, decoder.Close())
	return text, err
}

type boundedFile []byte

func (f *boundedFile) Write(p []byte) (int, error) {
	if len(*f) > robots.MaxSize {
		return 0, robotsmerge.ErrNoRoom
	}
	*f = append(*f, p...)
	return len(p), nil
}
