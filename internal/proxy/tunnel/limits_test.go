package tunnel

import (
	"bufio"
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
)

// hijackable is the ResponseWriter of a CONNECT that arrived on conn.
type hijackable struct {
	http.ResponseWriter
	conn net.Conn
}

func (h hijackable) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return h.conn, bufio.NewReadWriter(bufio.NewReader(h.conn), nil), nil
}

// stallingSession answers at once, except that it never answers /stall.
type stallingSession struct{ certificate *tls.Certificate }

func (s stallingSession) Certificate() (*tls.Certificate, error) { return s.certificate, nil }

func (stallingSession) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/stall" {
		<-r.Context().Done()
	}
}

// dial opens a tunnel in memory, and sends text into it.
func dial(text string) (s *Server, client net.Conn) {
	s = NewServer(log.New(io.Discard, "", 0), "X-Mark: a")
	client, proxy := net.Pipe()
	go func() { _ = s.Open(hijackable{conn: proxy}, "a.example", stallingSession{}) }()
	go func() { _, _ = io.WriteString(client, text) }()
	return s, client
}

func TestStalledTunnelsAreClosed(t *testing.T) {
	for _, c := range []struct {
		name, sent string
		shutDown   bool
		after      time.Duration
	}{
		{"silence", "", false, headerTimeout},
		{"half a handshake", "\x16\x03\x01", false, headerTimeout},
		{"half a request", "GET / HTTP/1.1\r\nHost: a.example\r\n", false, headerTimeout},
		{"no second request", "GET / HTTP/1.1\r\nHost: a.example\r\n\r\n", false, idleTimeout},
		{"a request that outlasts the proxy", "GET /stall HTTP/1.1\r\nHost: a.example\r\n\r\n", true, closeGrace},
	} {
		synctest.Test(t, func(t *testing.T) {
			s, client := dial(c.sent)
			start := time.Now()
			if c.shutDown {
				time.AfterFunc(time.Second, func() { _ = s.Close() })
				start = start.Add(time.Second)
			}
			if _, err := io.Copy(io.Discard, client); err != nil || time.Since(start) != c.after {
				t.Errorf("%s: closed after %v, want %v: %v", c.name, time.Since(start), c.after, err)
			}
		})
	}
}

func TestHeaderLimitOverHTTP1(t *testing.T) {
	const start, end = "GET / HTTP/1.1\r\nHost: a.example\r\nConnection: close\r\nX-Long: ", "\r\n\r\n"
	for size, want := range map[int]string{
		maxHeaderBytes + 4<<10:     "HTTP/1.1 200 OK\r\n",
		maxHeaderBytes + 4<<10 + 1: "HTTP/1.1 431 Request Header Fields Too Large\r\nX-Mark: a\r\n",
	} {
		synctest.Test(t, func(t *testing.T) {
			_, client := dial(start + strings.Repeat("a", size-len(start)-len(end)) + end)
			if got, _ := io.ReadAll(client); !strings.Contains(string(got), want) {
				t.Errorf("%d bytes: %q", size, got)
			}
		})
	}
}

// statusOverHTTP2 sends frames of its own, since a client would keep to the limit that it is told.
func statusOverHTTP2(t *testing.T, fields []hpack.HeaderField) string {
	issuer, key := newIssuer(t, time.Hour)
	session := stallingSession{&tls.Certificate{Certificate: [][]byte{issuer.Raw}, PrivateKey: key}}
	client, proxy := net.Pipe()
	defer client.Close()
	go func() {
		_ = NewServer(log.New(io.Discard, "", 0), "").Open(hijackable{conn: proxy}, "a.example", session)
	}()
	_, _ = client.Read(make([]byte, 100)) // the answer to the CONNECT
	secure := tls.Client(client, &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"h2"}})
	framer := http2.NewFramer(secure, secure)
	framer.ReadMetaHeaders = hpack.NewDecoder(4096, nil)
	var block bytes.Buffer
	for _, field := range fields {
		_ = hpack.NewEncoder(&block).WriteField(field)
	}
	go func() {
		_, _ = io.WriteString(secure, http2.ClientPreface)
		_ = framer.WriteSettings()
		_ = framer.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: block.Bytes(), EndStream: true, EndHeaders: true})
	}()
	for {
		frame, err := framer.ReadFrame()
		if err != nil {
			return err.Error()
		}
		if head, ok := frame.(*http2.MetaHeadersFrame); ok {
			return head.PseudoValue("status")
		}
	}
}

func TestHeaderLimitOverHTTP2(t *testing.T) {
	for size, want := range map[uint32]string{maxHeaderBytes + 320: "200", maxHeaderBytes + 321: "431"} {
		fields := []hpack.HeaderField{
			{Name: ":method", Value: "GET"}, {Name: ":scheme", Value: "https"}, {Name: ":authority", Value: "a.example"}, {Name: ":path", Value: "/"},
			{Name: "x-long"},
		}
		room := size
		for _, field := range fields {
			room -= field.Size()
		}
		fields[4].Value = strings.Repeat("a", int(room))
		if got := statusOverHTTP2(t, fields); got != want {
			t.Errorf("%d bytes: %s", size, got)
		}
	}
}

func TestAPasswordWaitsForItsTurn(t *testing.T) {
	for hashing, want := range map[time.Duration]error{hashWait - time.Nanosecond: nil, hashWait + time.Nanosecond: ErrBusy} {
		synctest.Test(t, func(t *testing.T) {
			p := NewPasswords()
			slow := Hash{"slow", func(_, _ []byte) (bool, error) { time.Sleep(hashing); return true, nil }}
			go func() { _ = p.Check(t.Context(), slow, "word") }()
			synctest.Wait()
			if err := p.Check(t.Context(), slow, "word"); !errors.Is(err, want) {
				t.Errorf("behind a hash of %v: %v", hashing, err)
			}
			time.Sleep(time.Second)
		})
	}
}

func TestTheOldestPasswordIsHashedAgain(t *testing.T) {
	for _, right := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			p := NewPasswords()
			hashed := func(n int) (compared bool) {
				_ = p.Check(t.Context(), Hash{fmt.Sprint(n), func(_, _ []byte) (bool, error) {
					compared = true
					return right, nil
				}}, "word")
				return compared
			}
			for n := range maxPasswords + 1 {
				hashed(n)
			}
			if second, first := hashed(1), hashed(0); second || !first {
				t.Errorf("right=%t: hashed again the first %t, the second %t", right, first, second)
			}
		})
	}
}

func TestTheOldestCertificateIsMintedAgain(t *testing.T) {
	issuer, key := newIssuer(t, 100*time.Hour)
	for others, want := range map[int]bool{maxCertificates - 1: false, maxCertificates: true} {
		m, _ := NewMint(func() ([]*x509.Certificate, crypto.Signer) { return []*x509.Certificate{issuer}, key })
		first, _ := m.Certificate("a.example")
		for n := range others {
			m.minted.Add(fmt.Sprint(n), first)
		}
		if again, err := m.Certificate("a.example"); err != nil || (again != first) != want {
			t.Errorf("after %d others: new=%t, %v", others, again != first, err)
		}
	}
}
