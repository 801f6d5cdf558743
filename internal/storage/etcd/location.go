// Package etcd keeps a cluster's objects in etcd.
package etcd

import clientv3 "go.etcd.io/etcd/client/v3"

// DefaultPrefix starts every key, unless the user chooses another.
const DefaultPrefix = "/kinship"

// Location is where in etcd a cluster is.
type Location struct {
	Client *clientv3.Client
	Prefix string
	// Shared says that other replicas may serve the same cluster.
	Shared bool
}

func (l Location) settingKey(name string) string { return l.Prefix + "/settings/" + name }
