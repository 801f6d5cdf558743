// Package datadir stores a cluster in a folder, by running etcd in the process.
package datadir

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"kinship.dev/kinship/internal/storage/etcd"
)

// DefaultQuota is etcd's default database quota.
const DefaultQuota = 2 << 30

// Dir is an open data folder.
type Dir struct {
	path string
	// lock is the folder itself, so that locking creates no file in it.
	lock         *os.File
	member       *member
	quota        *quotaEnforcer
	checkpointer *checkpointer
	// replayed is the number of WAL entries that etcd replays at this start.
	replayed uint64
	// settings are the cluster's, as the database had them before etcd started. After a crash they may lag behind the WAL.
	settings map[string][]byte

	// end stops the goroutines in running.
	end     context.CancelFunc
	running sync.WaitGroup
}

// A Check decides from a cluster's settings whether its folder may be opened.
type Check func(settings map[string][]byte) error

// Open starts etcd on the folder at path, and initializes the folder if it is missing or empty. If Open refuses a folder, it
// leaves it unchanged. quota bounds the database, in bytes. Each check may refuse the folder by its cluster's settings.
func Open(ctx context.Context, path string, quota int64, checks ...Check) (*Dir, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	d := &Dir{path: path}
	d.lock, err = lock(path)
	if err != nil {
		return nil, fmt.Errorf("data folder %s: %w", path, err)
	}
	if err := d.open(ctx, quota, checks); err != nil {
		return nil, fmt.Errorf("data folder %s: %w", path, errors.Join(err, d.Close()))
	}
	return d, nil
}

func (d *Dir) open(ctx context.Context, quota int64, checks []Check) error {
	fresh, err := d.isFresh()
	if err != nil {
		return err
	}
	var last checkpoint
	if fresh {
		err = d.beginFirstStart()
	} else if err = d.checkFormat(); err == nil {
		last, err = d.verify()
	}
	if err != nil {
		return err
	}
	for _, check := range checks {
		if err := check(d.settings); err != nil {
			return err
		}
	}
	// From here on the folder changes.
	if err := d.lock.Chmod(0o700); err != nil {
		return err
	}
	if d.checkpointer, err = openCheckpointer(d.file(checkpointFile), last); err != nil {
		return err
	}
	if d.member, err = startMember(ctx, d.file(etcdFolder), d.replayed, d.log()); err != nil {
		return err
	}
	d.quota = &quotaEnforcer{member: d.member, quota: quota}
	if err := errors.Join(d.sweep(), d.checkpointer.start(ctx, d.member.server), d.quota.start(ctx)); err != nil {
		return err
	}
	life, end := context.WithCancel(context.Background())
	d.end = end
	d.running.Go(func() { d.checkpointer.follow(life) })
	d.running.Go(func() { d.quota.maintain(life) })
	if fresh {
		return d.endFirstStart()
	}
	return d.writeFormat()
}

// Path returns the folder's absolute path.
func (d *Dir) Path() string { return d.path }

// Location returns where the cluster is stored. Its client calls etcd directly, since etcd listens on no port.
func (d *Dir) Location() *etcd.Location {
	return &etcd.Location{Client: d.member.client, Prefix: etcd.DefaultPrefix, Quota: d.quota}
}

// RuntimeFolder returns the place for Pods' volumes, which may not exist yet.
func (d *Dir) RuntimeFolder() string { return d.file(runtimeFolder) }

// LastPort returns the port at which the cluster was last served, or "".
func (d *Dir) LastPort() string {
	text, _ := os.ReadFile(d.file(portFile)) // Without it, any port will do.
	if port, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 16); err == nil {
		return strconv.FormatUint(port, 10)
	}
	return ""
}

// RememberPort sets LastPort from the server's URL.
func (d *Dir) RememberPort(server string) error {
	address, err := url.Parse(server)
	if err != nil || address.Port() == d.LastPort() {
		return err
	}
	return d.writeDurably(portFile, []byte(address.Port()+"\n"))
}

// Close stops etcd, seals its files and releases the folder.
func (d *Dir) Close() (err error) {
	served := d.end != nil
	if served {
		d.end()
		d.running.Wait()
	}
	if d.member != nil {
		d.member.stop()
	}
	if served {
		var seal uint64
		if seal, err = d.seal(); err == nil {
			err = d.checkpointer.seal(seal)
		}
	}
	if d.checkpointer != nil {
		err = errors.Join(err, d.checkpointer.file.Close())
	}
	return errors.Join(err, d.lock.Close())
}

func (d *Dir) file(name string) string { return filepath.Join(d.path, name) }
