package outbound

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/singleflight"

	"github.com/odexa-gateway/caddy-odexa/internal/signal/robots"
)

const (
	// robotsTTL is how long a robots.txt is used (RFC 9309 §2.4).
	robotsTTL = 24 * time.Hour
	// robotsRetry is how long an origin stays closed after its robots.txt could not be fetched.
	robotsRetry = 5 * time.Second
	// robotsTimeout bounds one fetch, redirects and body included.
	robotsTimeout = 15 * time.Second
	// maxRobotsRedirects is twice what RFC 9309 §2.3.1.2 asks for.
	maxRobotsRedirects = 10
	// maxRobotsOrigins and maxRobotsBytes bound the cache.
	maxRobotsOrigins = 200_000
	maxRobotsBytes   = 256 << 20
	// maxRobotsFlights bounds the fetches under way, which outlive their clients.
	maxRobotsFlights = 8192
)

var errRobotsBusy = errors.New("too many robots.txt files are being fetched at once")

// noRules stands for a robots.txt that is unavailable (RFC 9309 §2.3.1.3).
var noRules = robots.Parse(nil)

type robotsEntry struct {
	file    *robots.File
	err     error
	expires time.Time
}

type robotsCache struct {
	flights  singleflight.Group
	fetching atomic.Int32

	mu      sync.Mutex
	entries *simplelru.LRU[string, robotsEntry]
	bytes   int
}

func newRobotsCache() *robotsCache {
	c := new(robotsCache)
	// NewLRU fails only for a size below one.
	c.entries, _ = simplelru.NewLRU(maxRobotsOrigins, func(_ string, e robotsEntry) { c.bytes -= e.file.Size() })
	return c
}

func (c *robotsCache) get(origin string) (robotsEntry, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, _ := c.entries.Get(origin)
	return e, time.Now().Before(e.expires)
}

func (c *robotsCache) put(origin string, e robotsEntry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries.Remove(origin)
	c.entries.Add(origin, e)
	c.bytes += e.file.Size()
	for c.bytes > maxRobotsBytes {
		c.entries.RemoveOldest()
	}
}

// robots returns an origin's robots.txt, or why it is unreachable.
func (c *Checker) robots(ctx context.Context, origin string) (*robots.File, error) {
	cache := c.Memory.robots
	if e, fresh := cache.get(origin); fresh {
		return e.file, e.err
	}
	flight := cache.flights.DoChan(origin, func() (any, error) {
		if e, fresh := cache.get(origin); fresh { // Another fetch has just finished.
			return e.file, e.err
		}
		underWay := cache.fetching.Add(1)
		defer cache.fetching.Add(-1)
		if underWay > maxRobotsFlights {
			return noRules, errRobotsBusy
		}
		file, err := c.fetchRobots(origin + robots.Path)
		e := robotsEntry{file: file, expires: time.Now().Add(robotsTTL)}
		if err != nil {
			e = robotsEntry{file: noRules, err: fmt.Errorf("%s%s: %w", origin, robots.Path, err), expires: time.Now().Add(robotsRetry)}
		}
		cache.put(origin, e)
		return e.file, e.err
	})
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-flight:
		return result.Val.(*robots.File), result.Err
	}
}

// fetchRobots follows redirects to any host, each through the address guard.
func (c *Checker) fetchRobots(location string) (*robots.File, error) {
	ctx, cancel := context.WithTimeout(context.Background(), robotsTimeout)
	defer cancel()
	for range 1 + maxRobotsRedirects {
		file, next, err := c.askRobots(ctx, location)
		if next == nil {
			return file, err
		}
		// Plain HTTP on any port would let a site aim a GET at a service such as Caddy's admin endpoint.
		if next.Scheme != "https" && (next.Scheme != "http" || next.Port() != "" && next.Port() != "80") {
			return nil, fmt.Errorf("it redirects to %.100s, which is neither https nor http on port 80", next.Redacted())
		}
		location = next.String()
	}
	return noRules, nil
}

// askRobots makes one request, and returns the file or where to ask next.
func (c *Checker) askRobots(ctx context.Context, location string) (*robots.File, *url.URL, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return nil, nil, err
	}
	req.Header.Set("User-Agent", c.UserAgent)
	resp, err := decoding{c.transport}.RoundTrip(req)
	if err != nil {
		return nil, nil, err
	}
	defer resp.Body.Close()
	switch status := resp.StatusCode; {
	// A 429, or an onward proxy's 407, does not mean that the site has no rules.
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests, status == http.StatusProxyAuthRequired:
		return nil, nil, fmt.Errorf("the status is %d", status)
	case status >= http.StatusBadRequest:
		return noRules, nil, nil
	case status >= http.StatusMultipleChoices:
		next, err := resp.Location()
		return nil, next, err
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, robots.MaxSize+1))
	if err != nil {
		return nil, nil, err
	}
	return robots.Parse(data), nil, nil
}
