// Package etcd keeps a cluster's objects in etcd, and a mirror of them in memory.
//
// One watch of the cluster's whole prefix feeds the mirror, so the mirror is always a state that the
// cluster was in, across all kinds. Reads, watches and controllers use the mirror. A write is one
// transaction, conditional on all that its checks read there, and returns once the mirror has it.
package etcd

import clientv3 "go.etcd.io/etcd/client/v3"

// DefaultPrefix starts every key, unless the user chooses another.
const DefaultPrefix = "/kinship"

// Location is where in etcd a cluster is.
type Location struct {
	Client *clientv3.Client
	Prefix string
	// Shared says that other replicas may serve the same cluster, and other programs use the same etcd.
	// Without it, nothing else may write to that etcd at all.
	Shared bool
	// Quota is nil if etcd enforces its own.
	Quota Quota
}
