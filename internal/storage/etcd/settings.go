package etcd

import (
	"bytes"
	"context"
	"fmt"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// Keep returns the cluster's setting of that name. If there is none yet, it stores what create returns. If another replica
// stores one first, Keep returns that.
func (l Location) Keep(ctx context.Context, name string, create func() ([]byte, error)) ([]byte, error) {
	key := l.settingKey(name)
	stored, err := l.Client.Get(ctx, key)
	if err != nil {
		return nil, fmt.Errorf("read the cluster's %s: %w", name, err)
	}
	if len(stored.Kvs) > 0 {
		return stored.Kvs[0].Value, nil
	}
	value, err := create()
	if err != nil {
		return nil, err
	}
	answer, err := l.Client.Txn(ctx).If(revisionOf(key, "=", 0)).Then(clientv3.OpPut(key, string(value))).Else(clientv3.OpGet(key)).Commit()
	if err != nil {
		return nil, fmt.Errorf("store the cluster's %s: %w", name, err)
	}
	if !answer.Succeeded {
		value = answer.Responses[0].GetResponseRange().Kvs[0].Value
	}
	return value, nil
}

// Set stores a setting that may change. It writes nothing if the value is the same, so that a full etcd does not refuse it.
func (l Location) Set(ctx context.Context, name string, value []byte) error {
	key := l.settingKey(name)
	stored, err := l.Client.Get(ctx, key)
	if err == nil && (len(stored.Kvs) == 0 || !bytes.Equal(stored.Kvs[0].Value, value)) {
		_, err = l.Client.Put(ctx, key, string(value))
	}
	if err != nil {
		return fmt.Errorf("store the cluster's %s: %w", name, err)
	}
	return nil
}

// Settings returns the cluster's settings whose names start with prefix.
func (l Location) Settings(ctx context.Context, prefix string) (map[string][]byte, error) {
	stored, err := l.Client.Get(ctx, l.settingKey(prefix), clientv3.WithPrefix())
	if err != nil {
		return nil, fmt.Errorf("read the cluster's settings: %w", err)
	}
	settings := map[string][]byte{}
	for _, kv := range stored.Kvs {
		settings[strings.TrimPrefix(string(kv.Key), l.settingKey(""))] = kv.Value
	}
	return settings, nil
}

// Has reports whether the cluster has a setting of that name.
func (l Location) Has(ctx context.Context, name string) (bool, error) {
	stored, err := l.Client.Get(ctx, l.settingKey(name), clientv3.WithCountOnly())
	return err == nil && stored.Count > 0, err
}
