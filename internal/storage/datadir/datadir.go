// Package datadir keeps a cluster in a folder, by running etcd in the process.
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

// DefaultQuota is etcd's own.
const DefaultQuota = 2 << 30

// Dir is an open data folder.
type Dir struct {
	path string
	// lock is the folder itself, so that taking it changes nothing in there.
	lock    *os.File
	member  *member
	room    *room
	witness *witness
	// replayed is the number of log entries that etcd reads again at this start.
	replayed uint64

	// end stops all in running.
	end     context.CancelFunc
	running sync.WaitGroup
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
	var last testimony
	if fresh {
		err = d.beginFirstStart()
	} else if err = d.checkFormat(); err == nil {
		last, err = d.verify()
	}
	if err != nil {
		return err
	}
	// From here on the folder changes.
	if err := d.lock.Chmod(0o700); err != nil {
		return err
	}
	if d.witness, err = openWitness(d.file(witnessFile), last); err != nil {
		return err
	}
	if d.member, err = startMember(ctx, d.file(etcdFolder), d.replayed, d.log()); err != nil {
		return err
	}
	d.room = &room{member: d.member, quota: quota}
	if err := errors.Join(d.sweep(), d.witness.start(ctx, d.member.server), d.room.start(ctx)); err != nil {
		return err
	}
	life, end := context.WithCancel(context.Background())
	d.end = end
	d.running.Go(func() { d.witness.follow(life) })
	d.running.Go(func() { d.room.keep(life) })
	if fresh {
		return d.endFirstStart()
	}
	return nil
}

// Path is absolute.
func (d *Dir) Path() string { return d.path }

// Location has a client that calls etcd directly: it listens nowhere.
func (d *Dir) Location() *etcd.Location {
	return &etcd.Location{Client: d.member.client, Prefix: etcd.DefaultPrefix, Quota: d.room}
}

// RuntimeFolder returns the place for Pods' volumes, which may not exist yet.
func (d *Dir) RuntimeFolder() string { return d.file(runtimeFolder) }

// LastPort returns the port at which the cluster was last served, or nothing.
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
			err = d.witness.seal(seal)
		}
	}
	if d.witness != nil {
		err = errors.Join(err, d.witness.file.Close())
	}
	return errors.Join(err, d.lock.Close())
}

func (d *Dir) file(name string) string { return filepath.Join(d.path, name) }
