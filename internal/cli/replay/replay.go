// Package replay judges the requests of access logs against a policy, in
// constant memory, to show whom enforcing it would refuse.
package replay

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/odexa-gateway/caddy-odexa/internal/client/identity"
	"github.com/odexa-gateway/caddy-odexa/internal/client/registry"
	"github.com/odexa-gateway/caddy-odexa/internal/gate"
	"github.com/odexa-gateway/caddy-odexa/internal/gate/survey"
)

const (
	// maxLine is far above the entry of a request with the 16 KiB of headers that Caddy accepts.
	maxLine = 1 << 20
	// anyHost stands for every host.
	anyHost = "*"

	// The clients of this many User-Agents, of up to this length, are remembered.
	maxRemembered, maxRememberedLength = 4096, 512
)

// Replay judges logs, and keeps their tally.
type Replay struct {
	judge    *survey.Judge
	crawlers *registry.Registry
	host     []byte
	clients  map[string]*identity.Client
	tally    tally
}

// New returns a Replay of the requests for a host name. With none it is the
// policy's, and with * it is any. Entries that name no host always count.
func New(judge *survey.Judge, crawlers *registry.Registry, host string) *Replay {
	if host == "" {
		host = strings.TrimPrefix(judge.Policy.Origin, "https://")
	}
	return &Replay{judge, crawlers, hostName([]byte(host)), map[string]*identity.Client{}, newTally()}
}

func hostName(host []byte) []byte {
	name, _, _ := bytes.Cut(host, []byte(":"))
	return name
}

var errLongLine = fmt.Errorf("it is longer than %d bytes", maxLine)

// Read judges one log, which may be gzipped. Name is for messages.
func (r *Replay) Read(name string, log io.Reader) error {
	in := bufio.NewReaderSize(log, maxLine+1)
	if magic, _ := in.Peek(2); string(magic) == "\x1f\x8b" {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		in = bufio.NewReaderSize(unzipped, maxLine+1)
	}
	for number := 1; ; number++ {
		line, err := in.ReadSlice('\n')
		if len(line) > maxLine && line[maxLine] != '\n' {
			r.tally.malformed(name, number, errLongLine)
			for line = nil; errors.Is(err, bufio.ErrBufferFull); {
				_, err = in.ReadSlice('\n')
			}
		}
		// Logs that were joined can have a byte-order mark on any line, and a line may end in CR alone.
		for part := range bytes.SplitSeq(bytes.TrimPrefix(line, []byte("\uFEFF")), []byte("\r")) {
			if fault := r.line(bytes.TrimSpace(part)); fault != nil {
				r.tally.malformed(name, number, fault)
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s, line %d: %w", name, number, err)
		}
	}
}

func (r *Replay) line(line []byte) error {
	if len(line) == 0 {
		return nil
	}
	var e entry
	switch err := e.parse(line); {
	case errors.Is(err, errNoRequest):
		r.tally.OtherEntries++
	case err != nil:
		return err
	case len(e.host) > 0 && string(r.host) != anyHost && !bytes.EqualFold(hostName(e.host), r.host):
		r.tally.otherHost(e.host)
	default:
		r.request(&e)
	}
	return nil
}

func (r *Replay) request(e *entry) {
	r.tally.Requests++
	client := r.client(e)
	if !client.Agent {
		r.tally.Visitors++
		return
	}
	raw := originForm(string(e.target))
	target := gate.NewTarget(method(e.method), r.judge.Policy.Origin, raw)
	target.ReadHeader(e.header)
	v := r.judge.Decide(client, &target)
	r.tally.add(client, raw, &v)
	if v.RejectedURL && target.IsOrdinary() {
		r.tally.OrdinaryRejected++
	}
}

// method spares the usual request an allocation.
func method(name []byte) string {
	if string(name) == http.MethodGet {
		return http.MethodGet
	}
	return string(name)
}

// originForm takes the scheme and host off an absolute target (RFC 9112 §3.2.2).
func originForm(target string) string {
	if !strings.HasPrefix(target, "/") {
		if _, rest, absolute := strings.Cut(target, "://"); absolute {
			_, path, _ := strings.Cut(rest, "/")
			return "/" + path
		}
	}
	return target
}

func (r *Replay) client(e *entry) *identity.Client {
	if known := r.clients[string(e.userAgent)]; known != nil && e.header == nil {
		return known
	}
	userAgent := string(e.userAgent)
	if e.header != nil {
		e.header["User-Agent"] = append([]string{userAgent}, e.header["User-Agent"]...)
		return new(identity.Claim(r.crawlers, e.header))
	}
	client := new(identity.Claim(r.crawlers, http.Header{"User-Agent": {userAgent}}))
	if len(r.clients) == maxRemembered {
		clear(r.clients)
	}
	if len(userAgent) <= maxRememberedLength {
		r.clients[userAgent] = client
	}
	return client
}
