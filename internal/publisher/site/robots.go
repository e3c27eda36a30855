package site

import (
	"bytes"
	"errors"
	"net/http"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/content/body"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange"
	"github.com/odexa-gateway/caddy-odexa/internal/exchange/reply"
	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
	"github.com/odexa-gateway/caddy-odexa/internal/publisher/robotsmerge"
)

// maxMerged is how many merged files are remembered: 32 MiB at the very most.
const maxMerged = 64

// Robots serves a site's robots.txt merged with its policy.
type Robots struct {
	guard    *Guard
	crawlers *registry.Registry
	statusOf func(error) int
	warn     func(origin string, problem error)
	merged   *lru.Cache[mergeKey, *mergedFile]
}

type mergeKey struct {
	policy string
	site   body.Digest
	lapsed int // standing agreements
}

type mergedFile struct {
	text []byte
	etag string
}

// NewRobots returns a Robots for a guard's site. StatusOf gives the status that
// a handler's error stands for, and warn hears why a file is not merged in full.
func NewRobots(guard *Guard, crawlers *registry.Registry, statusOf func(error) int, warn func(origin string, problem error)) *Robots {
	merged, _ := lru.New[mergeKey, *mergedFile](maxMerged) // fails only for a size below one
	return &Robots{guard, crawlers, statusOf, warn, merged}
}

// Serve answers a judged request for /robots.txt. Whenever the site's own rules
// cannot be known, the client gets the site's answer as it is.
func (s *Robots) Serve(w http.ResponseWriter, r *http.Request, ex *exchange.Exchange, next Next) error {
	if !ex.Verdict.Open || !ex.Secure || ex.Method != http.MethodGet && ex.Method != http.MethodHead {
		return next(w, r)
	}
	policy, err := s.guard.Policies.Policy(r.Context(), ex.Origin)
	judge := survey.Judge{Gate: &s.guard.Gate, Policy: policy, Now: time.Now()}
	if err != nil || !judge.InForce() {
		return next(w, r)
	}
	held := heldResponse{client: w, HeldHead: reply.HeldHead{Fields: w.Header().Clone()}}
	if err := next(&held, wholeGet(r)); err != nil {
		if held.released || !isAbsent(s.statusOf(err)) {
			return err
		}
		held.Status = http.StatusNotFound
	}
	site, err := held.robots()
	var file *mergedFile
	if err == nil {
		file, err = s.merge(site, &judge)
	}
	if err != nil {
		if held.Status < http.StatusBadRequest {
			s.warn(ex.Origin, err)
		}
		return held.release()
	}
	if site != nil {
		held.copyHeader()
	}
	file.serve(w, r)
	return nil
}

// wholeGet asks for all of the file, uncoded. The URL stays shared, so that rewrites are seen.
func wholeGet(r *http.Request) *http.Request {
	get := r.WithContext(r.Context())
	get.Method, get.Header = http.MethodGet, r.Header.Clone()
	for _, name := range append([]string{"Range", "If-Range"}, body.Preconditions...) {
		get.Header.Del(name)
	}
	get.Header.Set("Accept-Encoding", "identity")
	return get
}

func (s *Robots) merge(site []byte, judge *survey.Judge) (*mergedFile, error) {
	key := mergeKey{policy: judge.Policy.Digest(), site: body.DigestOf(site)}
	for i := range judge.Gate.Standing {
		if !judge.Now.Before(judge.Gate.Standing[i].Expires) {
			key.lapsed++
		}
	}
	file, found := s.merged.Get(key)
	if !found {
		if result, err := robotsmerge.Merge(site, judge, s.crawlers); err == nil {
			file = &mergedFile{result.Text, body.ChecksumOf(body.Bytes(result.Text)).ETag()}
			if result.Inexact != nil {
				s.warn(judge.Policy.Origin, errors.New("the groups of "+strings.Join(result.Inexact, ", ")+
					" are too long to state in full; shorten the site's file or the policy"))
			}
		}
		s.merged.Add(key, file)
	}
	if file == nil {
		return nil, robotsmerge.ErrNoRoom
	}
	return file, nil
}

func (f *mergedFile) serve(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	for _, name := range []string{"Content-Length", "Content-Encoding", "Last-Modified"} {
		h.Del(name)
	}
	body.DropDigests(h)
	body.DropTrailers(h)
	reply.Revalidate(h) // the site's lifetime for its file knows nothing of edits to the policy
	h.Set("Content-Type", "text/plain; charset=utf-8")
	h.Set("Etag", f.etag)
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(f.text))
}
