package datadir

import (
	"bytes"
	"hash/crc32"
	"slices"

	"go.etcd.io/etcd/api/v3/version"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/storage/backend"
	"go.etcd.io/etcd/server/v3/storage/schema"
)

// moving has what etcd goes on changing in its bucket meta.
var moving = [][]byte{schema.MetaConsistentIndexKeyName, schema.MetaTermKeyName, schema.ScheduledCompactKeyName, schema.FinishedCompactKeyName}

// sumOfFixed returns a checksum, never zero, of the records that etcd keeps about itself: its member, versions and users.
func sumOfFixed(forEach func(backend.Bucket, func(key, value []byte) error) error) (uint64, error) {
	sum := uint64(1)
	for _, bucket := range schema.AllBuckets {
		if bucket.ID() == schema.Key.ID() || bucket.ID() == schema.Alarm.ID() {
			continue
		}
		err := forEach(bucket, func(key, value []byte) error {
			if !slices.ContainsFunc(moving, func(name []byte) bool { return bytes.Equal(name, key) }) {
				sum += uint64(crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value))
			}
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	return sum, nil
}

// fixedOf returns zero while those records may yet change. The last that does is the version of the storage,
// soon after the first start with a new etcd.
func fixedOf(server *etcdserver.EtcdServer) (uint64, error) {
	if stored := server.StorageVersion(); stored == nil || version.Cluster(stored.String()) != version.Cluster(version.Version) {
		return 0, nil
	}
	server.Backend().ForceCommit()
	tx := server.Backend().ReadTx()
	tx.RLock()
	defer tx.RUnlock()
	return sumOfFixed(tx.UnsafeForEach)
}
