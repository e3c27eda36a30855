// Package replay judges the requests of access logs against a policy, in
// constant memory, to show whom enforcing it would refuse.
package replay

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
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
)

// Replay judges logs, and keeps their tally.
type Replay struct {
	judge    *survey.Judge
	crawlers *registry.Registry
	host     string
	tally    tally
}

// New returns a Replay of the requests for a host name. An empty name means
// the policy's host, and * means every host. Entries that name no host always count.
func New(judge *survey.Judge, crawlers *registry.Registry, host string) *Replay {
	if host == "" {
		host = strings.TrimPrefix(judge.Policy.Origin, "https://")
	}
	return &Replay{judge: judge, crawlers: crawlers, host: hostName(host), tally: newTally()}
}

func hostName(host string) string {
	name, _, _ := strings.Cut(host, ":")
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
			line = nil
			for errors.Is(err, bufio.ErrBufferFull) {
				_, err = in.ReadSlice('\n')
			}
		}
		// Logs that were joined can have a byte-order mark on any line, and a line may end in CR alone.
		for part := range bytes.SplitSeq(bytes.TrimPrefix(line, []byte("\uFEFF")), []byte("\r")) {
			if fault := r.judgeLine(bytes.TrimSpace(part)); fault != nil {
				r.tally.malformed(name, number, fault)
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%s, line %d: %w", name, number, err)
		}
	}
}

// judgeLine counts one line. Its error says why the line is malformed.
func (r *Replay) judgeLine(line []byte) error {
	if len(line) == 0 {
		return nil
	}
	e, err := parseEntry(line)
	switch {
	case err != nil && bytes.IndexByte(line, 0) >= 0:
		return errUTF16
	case errors.Is(err, errNoRequest):
		r.tally.OtherEntries++
	case err != nil:
		return err
	case e.host != "" && r.host != anyHost && !strings.EqualFold(hostName(e.host), r.host):
		r.tally.otherHost(e.host)
	default:
		r.judgeRequest(&e)
	}
	return nil
}

func (r *Replay) judgeRequest(e *entry) {
	r.tally.Requests++
	client := identity.Claim(r.crawlers, e.header)
	if !client.Agent {
		r.tally.Visitors++
		return
	}
	raw := originForm(e.target)
	target := gate.NewTarget(e.method, r.judge.Policy.Origin, raw)
	target.ReadHeader(e.header)
	v := r.judge.Decide(&client, &target)
	r.tally.add(&client, raw, &v)
	if v.RejectedURL && target.IsOrdinary() {
		r.tally.OrdinaryRejected++
	}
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
