package etcd

import (
	"context"
	"fmt"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// Keep returns the cluster's setting of that name. If there is none yet, it stores what create returns,
// unless another replica is first.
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

// Has reports whether the cluster has a setting of that name.
func (l Location) Has(ctx context.Context, name string) (bool, error) {
	stored, err := l.Client.Get(ctx, l.settingKey(name), clientv3.WithCountOnly())
	return err == nil && stored.Count > 0, err
}
