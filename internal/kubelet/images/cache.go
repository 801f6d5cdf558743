package images

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"kinship.dev/kinship/internal/base/atomicfile"
	"kinship.dev/kinship/internal/base/filelock"
)

const (
	cacheFormat = "1"
	// filesName and indexName are the two entries of a layer's folder.
	filesName = "fs"
	indexName = "index"
	// lockPoll is how often a lock is tried. A blocking flock could not be cancelled.
	lockPoll = 20 * time.Millisecond
)

// cache is the part of the shared cache that belongs to one id mapping.
type cache struct {
	// inUse holds a shared lock on the whole cache, which keeps [Prune] out.
	inUse       *os.File
	namespace   Namespace
	mappedIDs   int
	layers, tmp string
	limits      limits
}

func openCache(options Options) (*cache, error) {
	if options.Namespace == nil || options.IDMap.Size < 1 {
		return nil, errors.New("a user namespace and its id mapping are required")
	}
	root, err := cacheRoot(options)
	if err != nil {
		return nil, err
	}
	if err := checkFormat(root); err != nil {
		return nil, err
	}
	inUse, err := os.Open(root)
	if err != nil {
		return nil, err
	}
	if err := filelock.Share(inUse); err != nil {
		return nil, errors.Join(err, inUse.Close())
	}
	mapping := filepath.Join(root, digest.FromString(fmt.Sprintf("%d %s", options.IDMap.Size, options.IDMap.Key)).Encoded()[:12])
	c := &cache{
		inUse: inUse, namespace: options.Namespace, mappedIDs: options.IDMap.Size,
		layers: filepath.Join(mapping, "layers"), tmp: filepath.Join(mapping, "tmp"),
		limits: limits{bytes: maxBytes, files: maxFiles},
	}
	if err := c.makeFolders(); err != nil {
		return nil, errors.Join(err, inUse.Close())
	}
	c.sweep()
	return c, nil
}

func cacheRoot(options Options) (string, error) {
	if options.CacheDir != "" {
		return filepath.Abs(options.CacheDir)
	}
	base, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return filepath.Abs(filepath.Join(base, "kinship", "images"))
}

func checkFormat(root string) error {
	marker := filepath.Join(root, "format")
	found, err := os.ReadFile(marker)
	if errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(root, 0o700); err != nil {
			return err
		}
		return atomicfile.Write(marker, []byte(cacheFormat+"\n"))
	}
	if format := strings.TrimSpace(string(found)); err == nil && format != cacheFormat {
		return fmt.Errorf("%s has format %.20q, and this version of Kinship reads format %s", root, format, cacheFormat)
	}
	return err
}

// makeFolders keeps other users out, since layers hold setuid programs.
func (c *cache) makeFolders() error {
	return errors.Join(os.MkdirAll(c.layers, 0o700), os.MkdirAll(c.tmp, 0o700))
}

// sweep removes unfinished work that nobody holds. What it cannot remove is never taken for a layer, and is tried again next time.
func (c *cache) sweep() {
	entries, _ := os.ReadDir(c.tmp)
	for _, entry := range entries {
		path := filepath.Join(c.tmp, entry.Name())
		if lock, err := tryLock(path); err == nil {
			_ = c.discard(lock)
		}
	}
}

func (c *cache) has(key string) bool {
	_, err := os.Stat(filepath.Join(c.layers, key, indexName))
	return err == nil
}

func (c *cache) hasAll(keys []string) bool {
	return !slices.ContainsFunc(keys, func(key string) bool { return !c.has(key) })
}

// tryLock locks what is at path. It reports fs.ErrNotExist if the previous holder has renamed or removed that.
func tryLock(path string) (*os.File, error) {
	lock, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err = filelock.Try(lock); err == nil {
		locked, _ := lock.Stat()
		if current, _ := os.Stat(path); os.SameFile(locked, current) {
			return lock, nil
		}
		err = fs.ErrNotExist
	}
	return nil, errors.Join(err, lock.Close())
}

// claim returns the locked folder in which to unpack a layer, or nil once the cache has that layer.
func (c *cache) claim(ctx context.Context, key string) (*os.File, error) {
	path := filepath.Join(c.tmp, key)
	for !c.has(key) {
		if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		lock, err := tryLock(path)
		switch {
		case err == nil && c.has(key):
			// The previous holder committed after the check above.
			return nil, c.discard(lock)
		case err == nil:
			if err := c.clearLeftovers(key); err != nil {
				return nil, errors.Join(err, lock.Close())
			}
			return lock, nil
		case !errors.Is(err, filelock.ErrHeld) && !errors.Is(err, fs.ErrNotExist):
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(lockPoll):
		}
	}
	return nil, nil
}

// clearLeftovers removes what a killed process unpacked, and what a user's attempt to delete the layer left of it.
func (c *cache) clearLeftovers(key string) error {
	for _, path := range []string{filepath.Join(c.tmp, key, filesName), filepath.Join(c.layers, key)} {
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		if err := c.namespace.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

// discard removes a claimed folder, and releases it.
func (c *cache) discard(claimed *os.File) error {
	return errors.Join(c.namespace.Remove(claimed.Name()), claimed.Close())
}

// commit makes a claimed folder a layer, and releases it.
func (c *cache) commit(claimed *os.File) error {
	if err := os.Rename(claimed.Name(), filepath.Join(c.layers, filepath.Base(claimed.Name()))); err != nil {
		return errors.Join(err, c.discard(claimed))
	}
	return claimed.Close()
}

// writeIndex uses gob because file names need not be UTF-8.
func writeIndex(folder string, index *layerIndex) error {
	return atomicfile.Stream(filepath.Join(folder, indexName), func(w io.Writer) error { return gob.NewEncoder(w).Encode(index) })
}

func (c *cache) readIndex(key string) (*layerIndex, error) {
	file, err := os.Open(filepath.Join(c.layers, key, indexName))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var index layerIndex
	if err := gob.NewDecoder(file).Decode(&index); err != nil {
		return nil, fmt.Errorf("%s is damaged; delete it to have the layer unpacked again: %w", file.Name(), err)
	}
	return &index, nil
}
