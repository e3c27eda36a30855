package filter

import (
	"mime"
	"net/http"
	"path"
	"strconv"
	"strings"

	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/content/inspect"
	"github.com/odexa-gateway/caddy-odexa/internal/content/view"
)

const byteRanges = "multipart/byteranges"

var errPartial = body.ErrPartial

// begin decides, from the head of a response, what to do with its body.
func (w *writer) begin(status int) {
	h := w.client.Header()
	contentType := declaredType(h)
	sidecar, innerType := sidecarOf(w.request.URL.Path, contentType, h)
	if sidecar != "" {
		contentType = innerType
	}
	w.head, w.length = inspect.Head{Status: status, Header: h, MediaType: essence(contentType)}, contentLength(h)
	// A server can be told to send a part under another status.
	partial := status == http.StatusPartialContent || w.head.MediaType == byteRanges ||
		h["Content-Range"] != nil && status != http.StatusRequestedRangeNotSatisfiable

	if !declaredBinary(contentType) {
		w.needs = w.in.Needs(w.head.MediaType)
	}

	switch {
	case w.tunnelled() && opensTunnel(w.request):
		w.state = streaming
		w.client.WriteHeader(status)
	case w.tunnelled() || status == http.StatusSwitchingProtocols || status == http.StatusNoContent || status == http.StatusNotModified:
		w.release(inspect.Content{})
	case w.step == stepRange && partial && w.whole.includes(w.head):
		w.head.MediaType = w.whole.mediaType
		w.release(w.whole.content)
	case w.step == stepAsked && w.tellsTooLittle(partial):
		w.ranged = partial || status == http.StatusRequestedRangeNotSatisfiable
		w.drop(askingAgain)
	case w.head.MediaType != byteRanges && !w.needs.Content:
		w.release(inspect.Content{Binary: declaredBinary(contentType)})
	case partial || w.ranged && !w.needs.Body:
		w.release(inspect.Content{Err: errPartial})
	case w.request.Method == http.MethodHead && !w.needs.Body:
		w.release(inspect.Content{})
	default:
		w.beginBody(contentType, sidecar)
	}
}

// tellsTooLittle reports whether enforced rules need more than the answer to a
// range or a HEAD. The type of several ranges, or of none, is not the resource's.
func (w *writer) tellsTooLittle(partial bool) bool {
	switch {
	case w.head.MediaType == byteRanges:
		return true
	case w.head.Status == http.StatusRequestedRangeNotSatisfiable:
		return w.asked.inspecting
	}
	return w.needs.Body && (partial || w.asked.method == http.MethodHead)
}

func (w *writer) tunnelled() bool {
	return w.request.Method == http.MethodConnect && w.head.Status/100 == 2 && w.up.Tunnels != nil && w.up.Tunnels(w.request, w.head.Header)
}

func declaredBinary(contentType string) bool {
	return !view.NeedsHead(contentType) && view.Classify(contentType, nil).Format == view.Binary
}

// declaredType returns the Content-Type. Clients disagree on which of several
// counts, so one that has content wins.
func declaredType(h http.Header) string {
	chosen := ""
	for _, value := range h["Content-Type"] {
		if chosen == "" || !declaredBinary(value) {
			chosen = value
		}
	}
	return chosen
}

func essence(contentType string) string {
	mediaType, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

func contentLength(h http.Header) int64 {
	if values := h["Content-Length"]; len(values) > 0 {
		if n, err := strconv.ParseInt(values[0], 10, 64); err == nil {
			return n
		}
	}
	return -1
}

var sidecars = map[string]body.Coding{".gz": body.Gzip, ".br": body.Brotli, ".zst": body.Zstd}

// sidecarOf recognises a compressed copy of a text file that is fetched by its
// own name, as /page.html.gz is. It returns the coding and the file's type.
func sidecarOf(urlPath, contentType string, h http.Header) (body.Coding, string) {
	name := path.Base(path.Clean(urlPath))
	extension := path.Ext(name)
	coding := sidecars[strings.ToLower(extension)]
	if coding == "" || h["Content-Encoding"] != nil || !view.NeedsHead(contentType) && !declaredBinary(contentType) {
		return "", ""
	}
	// The table's charset is a guess, which must not overrule the file's own.
	inner := essence(mime.TypeByExtension(path.Ext(strings.TrimSuffix(name, extension))))
	if view.NeedsHead(inner) || declaredBinary(inner) {
		return "", ""
	}
	return coding, inner
}

// wholeResponse remembers a response that is not inspected, while a range of it is fetched.
type wholeResponse struct {
	content                   inspect.Content
	mediaType, etag, modified string
	length                    int64
}

// includes reports whether a partial response is a part of this one.
func (r *wholeResponse) includes(part inspect.Head) bool {
	_, total, single := strings.Cut(part.Header.Get("Content-Range"), "/")
	return part.Header.Get("Etag") == r.etag && part.Header.Get("Last-Modified") == r.modified &&
		(!single || r.length < 0 || total == strconv.FormatInt(r.length, 10))
}

// judge runs the rules on a response that is not held, and reports whether it may go out.
func (w *writer) judge(content inspect.Content) bool {
	if w.refusal = w.in.Respond(w.head, content).Refusal; w.refusal != nil {
		w.drop(refusing)
	}
	return w.refusal == nil
}

// release streams a response as it is, if the rules allow: either it has no
// content for them, or content.Err says why they cannot have it.
func (w *writer) release(content inspect.Content) {
	h, status := w.client.Header(), w.head.Status
	if w.step == stepWhole && w.ranged && status == http.StatusOK {
		w.whole = wholeResponse{content, w.head.MediaType, h.Get("Etag"), h.Get("Last-Modified"), w.length}
		w.drop(askingAgain)
		return
	}
	if !w.judge(content) {
		return
	}
	if w.asked.conditional && (status == http.StatusOK || status == http.StatusPartialContent) {
		if unmet := body.Precondition(w.asked.header, h); unmet != 0 {
			for _, name := range []string{"Content-Type", "Content-Length", "Content-Range", "Content-Encoding", "Trailer"} {
				delete(h, name)
			}
			w.commit(unmet, answered)
			return
		}
	}
	w.commit(status, streaming)
}

// commit sends the head. A HEAD request that went up as a GET ends there.
func (w *writer) commit(status int, next state) {
	w.in.Stamp(w.client.Header())
	w.client.WriteHeader(status)
	if w.state = next; next == answered || w.asked.method == http.MethodHead {
		w.drop(answered)
	}
}
