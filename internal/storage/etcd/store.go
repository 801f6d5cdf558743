package etcd

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/storage/memory"
)

const (
	readTimeout  = 5 * time.Second
	writeTimeout = 10 * time.Second
	retryPause   = 200 * time.Millisecond
)

// Options configure a Store.
type Options struct {
	// Cache configures the watch cache. Open sets its Backend.
	Cache memory.Options
	// ResourceOf returns the prefix of the resource that an object's key belongs to.
	ResourceOf func(key string) string
	// Recode, if set, rewrites each value that is read from etcd, given the prefix of its resource.
	Recode func(prefix string, value []byte) []byte
	Log    *slog.Logger
	// Release is what the cluster is opened as. Open refuses a cluster that a later one wrote.
	Release release.Release
}

// Store is one cluster in etcd, and its watch cache.
type Store struct {
	Location
	db          *memory.DB
	resourceOf  func(string) string
	recode      func(string, []byte) []byte
	log         *slog.Logger
	spacing     spacing
	removals    removals
	progress    progress
	compaction  compaction
	unconfirmed unconfirmedWrites
	warnedFull  atomic.Bool

	// life ends at Close.
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
}

// Open returns once the watch cache is up to date. ctx bounds only that wait.
func Open(ctx context.Context, location Location, opts Options) (*Store, error) {
	s := &Store{
		Location: location, resourceOf: opts.ResourceOf, recode: opts.Recode, log: opts.Log,
		compaction: compaction{due: make(chan struct{}, 1)},
	}
	opts.Cache.Backend = s
	s.db = memory.New(opts.Cache)
	s.life, s.end = context.WithCancel(context.Background())
	if err := s.start(ctx, opts.Release); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Store) start(ctx context.Context, rel release.Release) error {
	checking, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	if err := s.checkNesting(checking); err != nil {
		return err
	}
	if err := s.checkRelease(checking, rel); err != nil {
		return err
	}
	if err := s.checkFormat(checking); err != nil {
		return err
	}
	var err error
	if s.spacing, err = s.readSpacing(checking); err != nil {
		return err
	}
	if err := s.loadWithHistory(ctx); err != nil {
		return fmt.Errorf("read the cluster from etcd: %w", err)
	}
	s.running.Go(s.follow)
	s.running.Go(s.compact)
	return nil
}

// DB returns the watch cache, through which all objects are read and written.
func (s *Store) DB() *memory.DB { return s.db }

// Close abandons the writes under way, and closes the watch cache. It leaves the client open.
func (s *Store) Close() {
	s.end()
	s.running.Wait()
	s.db.Close()
}

// CatchUp returns once the watch cache has every write that any replica acknowledged before the call. If etcd does not
// respond, it returns an API error.
func (s *Store) CatchUp(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	before := s.db.Revision()
	head, err := s.Client.Get(ctx, s.headKey())
	if err == nil && s.spacing.inCache(head.Header.Revision) < before {
		s.progress.interrupt(errWentBack)
		err = errWentBack
	}
	if err == nil {
		err = s.reach(ctx, head)
	}
	if err != nil {
		return unavailable(err)
	}
	return nil
}

func unavailable(cause error) error {
	return apierrors.NewServiceUnavailable(fmt.Sprintf("etcd is unavailable: %v", cause))
}
