package etcd

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"

	"kinship.dev/kinship/internal/storage/memory"
)

// format is the version of the key layout and of the objects' encodings. These keys are under the prefix:
//
//	/registry/[GROUP/]RESOURCE/[NAMESPACE/]NAME   an object: checksum, expiry, and protobuf or (custom kinds) JSON
//	/settings/NAME                                the format, the release, the credentials, what was made once, the stored flags,
//	                                              and in a data folder the revision after which resourceVersions are spaced
//	/claims/NAME                                  empty; its revision is that of the last write with the claim
//	/head                                         empty; where etcd is shared, its revision is that of the last write
//	/leader                                       who may write as a controller
const format = "1"

const (
	objectsRoot   = "/registry/"
	formatSetting = "format"
)

func (l Location) objectKey(key string) string   { return l.Prefix + key }
func (l Location) settingKey(name string) string { return l.Prefix + "/settings/" + name }
func (l Location) claimKey(name string) string   { return l.Prefix + "/claims/" + name }
func (l Location) headKey() string               { return l.Prefix + "/head" }
func (l Location) leaderKey() string             { return l.Prefix + "/leader" }

// checkFormat marks a new cluster with the format, and refuses one that has another.
func (l Location) checkFormat(ctx context.Context) error {
	found, err := l.Keep(ctx, formatSetting, func() ([]byte, error) { return []byte(format), nil })
	if err == nil && string(found) != format {
		const tooNew = "the cluster under %q has format %.20q, and this version of Kinship reads only format %s: use a newer one"
		err = fmt.Errorf(tooNew, l.Prefix, found, format)
	}
	return err
}

// checkNesting refuses a prefix that lies among another cluster's objects, because that cluster would take the new keys for
// damage.
func (l Location) checkNesting(ctx context.Context) error {
	prefix, _, nested := strings.Cut(l.Prefix+"/", objectsRoot)
	if !nested {
		return nil
	}
	taken, err := Location{Client: l.Client, Prefix: prefix}.Has(ctx, formatSetting)
	if taken {
		return fmt.Errorf("the prefix %q lies among the objects of the cluster under %q: choose another", l.Prefix, prefix)
	}
	return err
}

// An entry starts with a CRC-32C, since etcd checks its log but not its database, and with the
// expiry in Unix seconds, or zero. Both are big-endian.
const (
	checksumSize = 4
	headerSize   = checksumSize + 8
)

// checksum covers the key, without the prefix, and all that follows the checksum.
func checksum(key string, entry []byte) uint32 {
	table := crc32.MakeTable(crc32.Castagnoli)
	return crc32.Update(crc32.Checksum([]byte(key), table), table, entry[checksumSize:])
}

func encodeEntry(p memory.Proposal) []byte {
	entry := append(make([]byte, headerSize, headerSize+len(p.Value)), p.Value...)
	if !p.Expires.IsZero() {
		binary.BigEndian.PutUint64(entry[checksumSize:], uint64(p.Expires.Unix()))
	}
	binary.BigEndian.PutUint32(entry, checksum(p.Key, entry))
	return entry
}

var errDamaged = errors.New("is damaged, or was not written by Kinship")

// objectAt returns the key of an object without the prefix, or false for any other key in etcd.
func (l Location) objectAt(etcdKey []byte) (string, bool) {
	key, ours := strings.CutPrefix(string(etcdKey), l.Prefix)
	return key, ours && strings.HasPrefix(key, objectsRoot)
}

// SettingAt returns the name of the setting at a key, or false for any other key in etcd.
func (l Location) SettingAt(etcdKey []byte) (string, bool) {
	return strings.CutPrefix(string(etcdKey), l.settingKey(""))
}

// CheckEntry returns an error if what etcd holds at a key is a damaged object. It does not use the client.
func (l Location) CheckEntry(etcdKey, entry []byte) error {
	key, isObject := l.objectAt(etcdKey)
	if isObject && (len(entry) < headerSize || binary.BigEndian.Uint32(entry) != checksum(key, entry)) {
		return fmt.Errorf("the object at the key %q %w", etcdKey, errDamaged)
	}
	return nil
}

// appendObject appends the change that kv describes, if kv is an object.
func (s *Store) appendObject(objects []memory.BackendWrite, kv *mvccpb.KeyValue, deleted bool) ([]memory.BackendWrite, error) {
	key, isObject := s.objectAt(kv.Key)
	if !isObject {
		return objects, nil
	}
	m := memory.BackendWrite{Prefix: s.resourceOf(key), Key: key, Revision: s.spacing.inCache(kv.ModRevision), Deleted: deleted}
	if !deleted {
		if err := s.CheckEntry(kv.Key, kv.Value); err != nil {
			return nil, err
		}
		m.Value = kv.Value[headerSize:]
		if s.recode != nil {
			m.Value = s.recode(m.Prefix, m.Value)
		}
		if seconds := binary.BigEndian.Uint64(kv.Value[checksumSize:]); seconds != 0 {
			m.Expires = time.Unix(int64(seconds), 0)
		}
	}
	return append(objects, m), nil
}
