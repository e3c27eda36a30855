package body

import (
	"net/netip"
	"slices"
	"sync"
	"time"
)

const (
	// Multiple is how many times its decoded size a body is charged. That covers
	// the body, its compressed form, its text, the findings and the edited copy.
	Multiple = 8
	// DefaultBudget is how many bytes all inspections together may hold. It has
	// room for a body of the default max_body, and as much again for others.
	DefaultBudget = 1 << 30
	// smallLease is the largest charge that counts as an ordinary page.
	smallLease = Multiple * (512 << 10)
)

// Client says whose share of the budget a response is charged to.
type Client struct {
	// Network is the client's address, or the /64 of an IPv6 address.
	Network netip.Prefix
	// Name tells apart clients that have one address, such as a proxy's users.
	Name string
	// Connection names the connection that the request came on, if that is known.
	Connection string
}

// scope is a group of leases that share a part of the budget.
type scope int

const (
	oneConnection scope = iota
	oneClient
	everyone
)

// sixteenths is the part of the budget that the leases of each scope may hold
// beside their largest one.
//
// Leaving out the largest lets a body of max_body pass whoever asks for it. It
// also means that leases which grow while they hold memory cannot all end up
// waiting for each other: the largest can always finish.
var sixteenths = [...]int64{oneConnection: 2, oneClient: 4, everyone: 6}

type groupKey struct {
	scope  scope
	client Client
}

// groupKeys names the groups that a client's leases belong to, narrowest first.
func (c Client) groupKeys() []groupKey {
	keys := []groupKey{
		{oneConnection, c},
		{oneClient, Client{Network: c.Network, Name: c.Name}},
		{everyone, Client{}},
	}
	if c.Connection == "" {
		return keys[1:]
	}
	return keys
}

// group is the leases of one scope that hold memory.
type group struct {
	used   int64
	leases []*Lease
	// pace is that of all the group's transfers together.
	pace pace
}

// Budget bounds the memory of all inspections, and each client's share of it.
type Budget struct {
	mu     sync.Mutex
	limit  int64
	used   int64
	groups map[groupKey]*group
	// favoured counts the leases that wait for room in each group, and go first.
	favoured map[groupKey]int
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int64) *Budget {
	return &Budget{limit: limit, groups: map[groupKey]*group{}, favoured: map[groupKey]int{}}
}

// SetLimit changes the limit. Leases keep what they hold.
func (b *Budget) SetLimit(limit int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.limit = limit
}

// Used returns the bytes that leases hold now.
func (b *Budget) Used() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used
}

// BudgetFor returns the smallest budget under which a body of a size can be inspected.
func BudgetFor(size int64) int64 { return (Multiple*size + 14) / 15 * 16 }

// ceiling returns what all leases may hold together if one of them is to hold
// want bytes. The last sixteenth of the budget is kept for ordinary pages.
func (b *Budget) ceiling(want int64) int64 {
	if want <= smallLease {
		return b.limit
	}
	return b.limit - b.limit/16
}

// fullGroup returns the group, if any, that has no room for l to hold want bytes.
func (b *Budget) fullGroup(l *Lease, want int64) (key groupKey, full bool) {
	if b.used+want <= b.limit/16 {
		return groupKey{}, false // this is less than any share
	}
	keys := l.client.groupKeys()
	if want > smallLease && l.held == 0 {
		for i, key := range keys[:len(keys)-1] {
			if b.groups[key] != nil && b.favoured[keys[i+1]] > 0 {
				return key, true
			}
		}
	}
	for _, key := range keys {
		share := b.limit / 16 * sixteenths[key.scope]
		switch {
		case want <= smallLease && key.scope == everyone:
			share = b.limit
		case want <= smallLease:
			share += b.limit / 16 // so a client's large bodies leave room for its pages
		}
		if g := b.groups[key]; g != nil && !g.hasRoom(l, want, share) {
			return key, true
		}
	}
	return groupKey{scope: everyone}, b.used-l.held+want > b.ceiling(want)
}

// favour puts l, which waits for room in a group, ahead of the large bodies of the
// connections and clients that hold memory, if its own holds none. Otherwise a
// client with a long queue would take all that becomes free. It lasts until undo is called.
func (b *Budget) favour(l *Lease, full scope) (undo func()) {
	var ahead []groupKey
	keys := l.client.groupKeys()
	for i, key := range keys {
		if own := b.groups[key]; key.scope < full && (own == nil || own.used == l.held) {
			ahead = append(ahead, keys[i+1])
			b.favoured[keys[i+1]]++
		}
	}
	return func() {
		for _, key := range ahead {
			b.favoured[key]--
			if b.favoured[key] == 0 {
				delete(b.favoured, key)
			}
		}
	}
}

// hasRoom reports whether the group's leases, but for the largest, would fit
// in share if l held want bytes.
func (g *group) hasRoom(l *Lease, want, share int64) bool {
	total := g.used - l.held + want
	if total <= share {
		return true
	}
	var largest int64
	for _, member := range g.leases {
		largest = max(largest, member.held)
	}
	return l.held == largest || total-max(largest, want) <= share
}

// slowest returns the largest slow transfer that may be cut off to make room in a group, if any.
//
// The transfers on a connection share its bandwidth. So they are never cut off for
// each other. While a client's responses move as a whole, one is cut off for that
// client only if its whole connection has been slow for as long as baseWait.
func (b *Budget) slowest(full groupKey, now time.Time) *Lease {
	if full.scope == oneConnection {
		return nil
	}
	g := b.groups[full]
	isMoving := full.scope == oneClient && !g.pace.isSlow(now)
	var found *Lease
	for _, l := range g.leases {
		slow := l.cutOff != nil && l.pace.isSlow(now)
		if slow && isMoving && l.client.Connection != "" {
			slow = now.Sub(b.groups[groupKey{oneConnection, l.client}].pace.since) > baseWait
		}
		if slow && (found == nil || l.held > found.held) {
			found = l
		}
	}
	return found
}

// record notes that l holds so many bytes.
func (b *Budget) record(l *Lease, held int64) {
	change := held - l.held
	if change == 0 {
		return
	}
	b.used += change
	for _, key := range l.client.groupKeys() {
		g := b.groups[key]
		if g == nil {
			g = &group{pace: pace{since: time.Now()}}
			b.groups[key] = g
		}
		g.used += change
		switch {
		case g.used == 0:
			delete(b.groups, key)
		case l.held == 0:
			g.leases = append(g.leases, l)
		case held == 0:
			at := slices.Index(g.leases, l)
			g.leases = slices.Delete(g.leases, at, at+1)
		}
	}
	l.held = held
}
