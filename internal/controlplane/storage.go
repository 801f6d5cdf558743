package controlplane

import (
	"context"
	"os"
	"runtime/debug"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"kinship.dev/kinship/internal/apiserver"
	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/storage/etcd"
	"kinship.dev/kinship/internal/storage/memory"
)

const (
	// These limits keep a runaway controller from exhausting the machine's memory. maxBytes is etcd's default quota.
	maxObjects = 2_000_000
	maxBytes   = 2 << 30
	// stopTimeout is how long Stop waits for etcd to answer the last writes.
	stopTimeout = 2 * time.Second
)

// LimitProcessMemory makes Go collect garbage sooner as the process nears three times the limit on stored bytes, unless
// GOMEMLIMIT sets a limit. Otherwise a full store's heap could double between collections. It is for a process that exists to
// serve one cluster.
func LimitProcessMemory() {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(3 * maxBytes)
	}
}

func (c *Cluster) openStore(ctx context.Context) (err error) {
	options := memory.Options{Clock: c.config.Clock, MaxObjects: maxObjects, MaxBytes: maxBytes}
	if c.config.Etcd == nil {
		c.db = memory.New(options)
		if image := c.config.Restored; image != nil {
			c.db.Replace(image.Objects, image.Revision)
		}
		return nil
	}
	c.etcd, err = etcd.Open(ctx, *c.config.Etcd, etcd.Options{
		Cache: options, ResourceOf: registry.ResourceOf, Log: c.config.Log, Release: c.config.Release,
		Recode: func(prefix string, value []byte) []byte { return registry.Promote(c.config.Release, prefix, value) },
	})
	if err == nil {
		c.db = c.etcd.DB()
	}
	return err
}

// closeStore calls awaitUsers, and then closes the store. The store's users must already have been told to stop.
func (c *Cluster) closeStore(awaitUsers func()) {
	if c.etcd == nil {
		awaitUsers()
		c.db.Close()
		return
	}
	defer time.AfterFunc(stopTimeout, c.etcd.Close).Stop()
	awaitUsers()
	c.etcd.Close()
}

// retryIfUnavailable retries an idempotent start-up step if etcd times out or is unavailable.
func retryIfUnavailable(step func() error) error {
	return retry.OnError(wait.Backoff{Steps: 3, Duration: catchUpRetry}, func(err error) bool {
		return apierrors.IsTimeout(err) || apierrors.IsServiceUnavailable(err)
	}, step)
}

func (c *Cluster) storeChecks() (checks apiserver.Store) {
	if c.etcd != nil {
		checks.Ready = c.etcd.CatchUp
		if c.etcd.Shared {
			checks.CatchUp = c.etcd.CatchUp
		}
	}
	return checks
}
