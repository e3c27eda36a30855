package store

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/odexa-gateway/caddy-odexa/oar"
)

// redisTimeout bounds each of dialling, waiting for a connection, sending and
// receiving. The URL may set dial_timeout, pool_timeout, write_timeout and
// read_timeout instead.
const redisTimeout = 500 * time.Millisecond

// keyPrefix carries the version of the stored format.
const keyPrefix = "odexa:v1:"

// Redis is a Store in one Redis or Valkey server. A read is one MGET, and a
// write or a claim is one script, which the server runs atomically.
type Redis struct{ client *redis.Client }

// silenceClient turns off the Redis client's logger, which is global and writes to
// stderr. Every failure that it would log is also returned.
var silenceClient = sync.OnceFunc(logging.Disable)

// errRedisURL repeats nothing of the URL: in a malformed one, any part may be
// the password.
var errRedisURL = errors.New("the Redis URL must be redis://[user:password@]host[:port][/db], rediss://… for TLS, " +
	"or unix:///path[?db=N], with only known options and any special character of the password percent-encoded")

// NewRedis returns a store for a redis://, rediss:// or unix:// URL. It dials on
// first use, so a server that is down does not stop the gateway from starting.
func NewRedis(rawURL string) (*Redis, error) {
	options, err := redis.ParseURL(rawURL)
	if err != nil || strings.Contains(rawURL, "#") {
		return nil, errRedisURL
	}
	silenceClient()
	for _, timeout := range []*time.Duration{&options.DialTimeout, &options.PoolTimeout, &options.WriteTimeout, &options.ReadTimeout} {
		*timeout = cmp.Or(*timeout, redisTimeout)
	}
	// A write whose answer was lost may have been applied: a retry would count twice.
	options.MaxRetries = -1
	options.DialerRetries = 1
	options.ContextTimeoutEnabled = true
	options.DisableIdentity = true
	options.Protocol = cmp.Or(options.Protocol, 2)
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return &Redis{redis.NewClient(options)}, nil
}

// Scope implements Store.
func (r *Redis) Scope(name string) oar.Store { return &redisView{r.client, name} }

// Close implements Store.
func (r *Redis) Close() error { return r.client.Close() }

func redisError(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("redis: %w", err)
}

// hashed bounds a key's size, and keeps addresses and URLs out of the server.
func hashed(parts ...string) string {
	var encoded []byte
	for _, part := range parts {
		encoded = append(binary.AppendUvarint(encoded, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:16])
}

type redisView struct {
	client *redis.Client
	name   string
}

func (v *redisView) counterKeys(session string, key oar.CounterKey) (fire, breaker string) {
	id := hashed(v.name, session, key.String())
	return keyPrefix + "fire:" + id, keyPrefix + "breaker:" + id
}

// activityKey holds a string, so that MGET reads it with the counters. Each
// step is percent-encoded and followed by a space.
func (v *redisView) activityKey(session string) string {
	return keyPrefix + "activity:" + hashed(v.name, session)
}

func (v *redisView) Read(ctx context.Context, session string, snapshot *oar.Snapshot) error {
	var keys []string
	for _, counter := range snapshot.Counters {
		fire, breaker := v.counterKeys(session, counter.Key)
		keys = append(keys, fire, breaker)
	}
	if snapshot.Window > 0 {
		keys = append(keys, v.activityKey(session))
	}
	values, err := v.client.MGet(ctx, keys...).Result()
	if err != nil {
		return redisError(err)
	}
	if len(values) != len(keys) {
		return errForeignValue
	}
	return decodeSnapshot(values, snapshot)
}

var errForeignValue = errors.New("redis: a key under " + keyPrefix + " holds something that the gateway did not write")

// decodeSnapshot fills in a snapshot from the values that Read asked for, in their order.
func decodeSnapshot(values []any, snapshot *oar.Snapshot) error {
	next := func(absent string) string {
		s, _ := values[0].(string)
		values = values[1:]
		return cmp.Or(s, absent)
	}
	var err error
	for i := range snapshot.Counters {
		for _, count := range []*int64{&snapshot.Counters[i].Fire, &snapshot.Counters[i].Breaker} {
			*count, err = strconv.ParseInt(next("0"), 10, 64)
			if err != nil {
				return errForeignValue
			}
		}
	}
	if snapshot.Window == 0 {
		return nil
	}
	encoded := strings.Split(next(""), " ")
	for _, step := range encoded[:len(encoded)-1] {
		step, err = url.QueryUnescape(step)
		if err != nil {
			return errForeignValue
		}
		snapshot.Activity = append(snapshot.Activity, step)
	}
	return nil
}

// writeScript takes the idle time in milliseconds, and then for each key an
// operation and its operand. "set" and "add" change a count. A number is the
// size of a window that the operand is appended to.
var writeScript = redis.NewScript(`
for i, key in ipairs(KEYS) do
	local operation, operand = ARGV[2 * i], ARGV[2 * i + 1]
	if operation == 'add' then
		redis.call('INCRBY', key, operand)
		redis.call('PEXPIRE', key, ARGV[1])
	elseif operation ~= 'set' then
		local steps = (redis.call('GET', key) or '') .. operand .. ' '
		local _, count = steps:gsub(' ', ' ')
		steps = steps:gsub('[^ ]* ', '', math.max(0, count - tonumber(operation)))
		redis.call('SET', key, steps, 'PX', ARGV[1])
	elseif operand == '0' then
		redis.call('DEL', key)
	else
		redis.call('SET', key, operand, 'PX', ARGV[1])
	end
end
return 1`)

func (v *redisView) Write(ctx context.Context, session string, update *oar.Update) error {
	var keys []string
	args := []any{idleTime.Milliseconds()}
	change := func(key string, delta oar.Delta) {
		if delta.Reset {
			keys = append(keys, key)
			args = append(args, "set", delta.Add)
		} else if delta.Add != 0 {
			keys = append(keys, key)
			args = append(args, "add", delta.Add)
		}
	}
	for _, c := range update.Changes {
		fire, breaker := v.counterKeys(session, c.Key)
		change(fire, c.Fire)
		change(breaker, c.Breaker)
	}
	if update.Step != "" {
		keys = append(keys, v.activityKey(session))
		args = append(args, update.Window, url.QueryEscape(keptStep(update.Step)))
	}
	// A client must not escape being counted by hanging up.
	return redisError(writeScript.Run(context.WithoutCancel(ctx), v.client, keys, args...).Err())
}
