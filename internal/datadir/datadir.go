// Package datadir keeps a cluster in a folder, by running etcd in the process.
package datadir

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// DefaultQuota is etcd's own.
const DefaultQuota = 2 << 30

// Dir is an open data folder.
type Dir struct {
	path string
	// lock is the folder itself, so that taking it changes nothing in there.
	lock   *os.File
	member *member
}

// Open starts etcd on the folder at path, which it makes if it is missing or empty. A folder that it refuses
// stays as it was. quota bounds the database, in bytes.
func Open(ctx context.Context, path string, quota int64) (*Dir, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	d := &Dir{path: path}
	if d.lock, err = lock(path); err == nil {
		if err = d.open(ctx, quota); err != nil {
			err = errors.Join(err, d.Close())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("data folder %s: %w", path, err)
	}
	return d, nil
}

func (d *Dir) open(ctx context.Context, quota int64) error {
	fresh, err := d.isFresh()
	if err != nil {
		return err
	}
	if fresh {
		err = d.beginFirstStart()
	} else {
		err = d.checkFormat()
	}
	if err != nil {
		return err
	}
	if err := d.lock.Chmod(0o700); err != nil {
		return err
	}
	if d.member, err = startMember(ctx, d.file(etcdFolder), quota); err != nil {
		return err
	}
	if fresh {
		return d.endFirstStart()
	}
	return nil
}

// Path is absolute.
func (d *Dir) Path() string { return d.path }

// Client calls etcd directly: it listens nowhere.
func (d *Dir) Client() *clientv3.Client { return d.member.client }

// Close stops etcd and releases the folder.
func (d *Dir) Close() error {
	if d.member != nil {
		d.member.stop()
	}
	return d.lock.Close()
}

func (d *Dir) file(name string) string { return filepath.Join(d.path, name) }
