package module

import (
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
		a.store, err = pooled(a, "store", func() (store.Store, error) { return store.NewMemory(), nil })
		return err
	}
	if a.storeURL, err = resolve(a.Store.Redis); err != nil {
		return err
	}
	a.store, err = pooled(a, "store redis "+a.storeURL, func() (store.Store, error) { return store.NewRedis(a.storeURL) })
	return err
}
