package module

import (
	"github.com/odexa-gateway/caddy-odexa/internal/caddyhost"
	"github.com/odexa-gateway/caddy-odexa/internal/record/store"
)

// Store says where a fleet keeps OAR counters, activity windows and signature nonces.
type Store struct {
	// The redis://, rediss:// or unix:// URL of a Redis or Valkey server.
	// {env.*} and {file.*} are read at load.
	Redis string `json:"redis"`
}

func (a *App) provisionStore() (err error) {
	if a.Store == nil {
		a.store, err = caddyhost.Shared(&a.host, "store", func() (store.Store, error) { return store.NewMemory(), nil })
		return err
	}
	a.storeURL, err = caddyhost.Resolve(a.Store.Redis)
	if err != nil {
		return err
	}
	a.store, err = caddyhost.Shared(&a.host, "store redis "+a.storeURL, func() (store.Store, error) { return store.NewRedis(a.storeURL) })
	return err
}
