// Package etcd stores a cluster's objects in etcd, with a memory.DB as their watch cache.
//
// One etcd watch of the cluster's whole prefix feeds the cache, so the cache always shows a state that the cluster was in,
// across all kinds. Reads, watches and controllers use the cache. A write is one transaction, conditional on everything that
// its checks read from the cache, and returns once the cache has it. In a data folder, the controllers' removals share transactions.
package etcd

import clientv3 "go.etcd.io/etcd/client/v3"

// DefaultPrefix starts every key, unless the user chooses another.
const DefaultPrefix = "/kinship"

// Location says where in etcd a cluster is stored.
type Location struct {
	Client *clientv3.Client
	Prefix string
	// Shared says that other replicas may serve the same cluster, and other programs use the same etcd.
	// Without it, nothing else may write to that etcd at all.
	Shared bool
	// Quota is nil if etcd enforces its own.
	Quota Quota
}
