// Package images gets container images onto disk, as folders that overlayfs can stack.
//
// A [Store] belongs to one cluster. [Store.Load] adds the images of an archive, [Store.Pull] adds one from a registry, and
// [Store.Get] finds one by name. Each gives an [Image], which has all that a runtime needs. The pull policy, back-off and Events
// are the caller's.
//
// Names belong to the cluster. Only unpacked layers are shared, in a cache that many processes may use at once:
//
//	format               the layout's version
//	MAP/layers/ID/fs     a layer's files, by id mapping and diff ID
//	MAP/layers/ID/index  a list of them, which can be read from outside the user namespace
//	MAP/tmp/ID           a layer being unpacked; the folder is its own lock, and moves to layers once the whole image is verified
//
// Files can be given their owners, and be removed again, only inside the user namespace that containers run in. The store
// reaches it through a [Namespace], whose implementation calls [Unpack] and [Remove] in there.
//
// One pull or archive may unpack to 32 GiB and 2 million files. An image may have 127 layers, and a manifest or config 8 MiB.
package images

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/distribution/reference"

	"kinship.dev/kinship/internal/base/atomicfile"
)

// Namespace does the store's work inside the user namespace of the containers. Its methods are called concurrently.
type Namespace interface {
	// Unpack runs [Unpack] there. It must not return while that still writes to the folder.
	Unpack(ctx context.Context, layer io.Reader, folder string) error
	// Remove runs [Remove] there.
	Remove(folder string) error
}

// IDMap describes the ids of a [Namespace].
type IDMap struct {
	// Key is any text that differs between mappings, such as the namespace's uid_map and gid_map.
	Key string
	// Size says that user and group ids from 0 to Size-1 are mapped. It is 1 for a user with no range of ids.
	Size int
}

// Options configure a [Store]. Namespace and IDMap are required.
type Options struct {
	Namespace Namespace
	IDMap     IDMap
	// CacheDir holds the shared layers. The default is kinship/images in the user's cache folder.
	CacheDir string
	// StateDir keeps the cluster's image names across restarts. Without it they are kept in memory.
	StateDir string
	// Offline makes every pull fail with [ErrOffline].
	Offline bool
}

// Config is what an image says about how to run it.
type Config struct {
	Entrypoint, Cmd, Env         []string
	WorkingDir, User, StopSignal string
	Volumes                      []string
}

// Image is an unpacked image.
type Image struct {
	// ID is the digest of the image's config.
	ID string
	// RepoTags and RepoDigests are its names in this cluster, in full. As with containerd, loading by tag gives no repo digest.
	RepoTags, RepoDigests []string
	// Size counts its manifests, config and layers as they were transferred.
	Size   int64
	Config Config
	// Layers are one or more distinct folders, topmost first as in lowerdir, for an overlay that is mounted with userxattr.
	Layers []string
	// HighestID is the highest user or group id that owns a file in the image.
	HighestID int
	// NeedsIDRange says that HighestID is not mapped. The files of unmapped owners then belong to root.
	NeedsIDRange bool

	// passwd and group are the host paths of the image's /etc/passwd and /etc/group, or empty.
	passwd, group string
	// login is the fingerprint of the pull secret that the image was last pulled with, or empty.
	login string
}

// record is what a cluster remembers of an image. Its paths are relative to the cache's layers.
type record struct {
	ID            string
	Size          int64
	Config        Config
	Layers        []string
	HighestID     int
	Passwd, Group string
	Login         string
}

// table is a cluster's images, by ID, and their IDs, by name.
type table struct {
	Format int
	Names  map[string]string
	Images map[string]record
}

const tableFormat = 1

// Store holds the images of one cluster. Its methods are safe for concurrent use.
type Store struct {
	cache     *cache
	offline   bool
	tableFile string

	mu    sync.Mutex
	table table
}

// Open opens the cache, removes what killed processes left in it, and reads the cluster's saved names.
func Open(options Options) (*Store, error) {
	cache, err := openCache(options)
	if err != nil {
		return nil, fmt.Errorf("open the image cache: %w", err)
	}
	s := &Store{cache: cache, offline: options.Offline}
	s.table = table{Format: tableFormat, Names: map[string]string{}, Images: map[string]record{}}
	if options.StateDir == "" {
		return s, nil
	}
	s.tableFile = filepath.Join(options.StateDir, "images.json")
	saved, err := os.ReadFile(s.tableFile)
	if errors.Is(err, fs.ErrNotExist) {
		return s, os.MkdirAll(options.StateDir, 0o700)
	}
	if err == nil {
		err = json.Unmarshal(saved, &s.table)
	}
	if err == nil && (s.table.Format != tableFormat || s.table.Names == nil || s.table.Images == nil) {
		err = errors.New("this version of Kinship does not know its format")
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", s.tableFile, err)
	}
	return s, nil
}

// Close releases the cache. Call it once no container runs on the store's images.
func (s *Store) Close() error { return s.cache.inUse.Close() }

// Normalize returns an image's full name as containerd has it, such as docker.io/library/nginx:latest for nginx.
func Normalize(name string) (string, error) {
	named, err := reference.ParseDockerRef(name)
	if err != nil {
		return "", err
	}
	return named.String(), nil
}

// Get finds an image by name or ID among those that this cluster loaded or pulled.
// One whose layers have been deleted from the cache is not found.
func (s *Store) Get(name string) (Image, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	found, ok := s.table.Images[name]
	if full, err := Normalize(name); !ok && err == nil {
		found, ok = s.table.Images[s.table.Names[full]]
	}
	if !ok || !s.cache.hasAll(found.Layers) {
		return Image{}, false
	}
	return s.image(found), true
}

// List returns the cluster's images, sorted by ID.
func (s *Store) List() []Image {
	s.mu.Lock()
	defer s.mu.Unlock()
	var all []Image
	for _, id := range slices.Sorted(maps.Keys(s.table.Images)) {
		if found := s.table.Images[id]; s.cache.hasAll(found.Layers) {
			all = append(all, s.image(found))
		}
	}
	return all
}

// add unpacks the images and gives them their names: all of them, or none.
func (s *Store) add(ctx context.Context, from source, manifests []manifest) ([]Image, error) {
	records, err := s.cache.install(ctx, from, manifests)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	next := table{Format: tableFormat, Names: maps.Clone(s.table.Names), Images: maps.Clone(s.table.Images)}
	var ids []string
	for i, added := range records {
		next.Images[added.ID] = added
		for _, name := range manifests[i].names {
			next.Names[name] = added.ID
		}
		if !slices.Contains(ids, added.ID) {
			ids = append(ids, added.ID)
		}
	}
	if s.tableFile != "" {
		if err := atomicfile.Stream(s.tableFile, func(w io.Writer) error { return json.NewEncoder(w).Encode(next) }); err != nil {
			return nil, fmt.Errorf("write %s: %w", s.tableFile, err)
		}
	}
	s.table = next
	images := make([]Image, len(ids))
	for i, id := range ids {
		images[i] = s.image(next.Images[id])
	}
	return images, nil
}

// image needs s.mu.
func (s *Store) image(r record) Image {
	image := Image{ID: r.ID, Size: r.Size, Config: r.Config, HighestID: r.HighestID, NeedsIDRange: r.HighestID >= s.cache.mappedIDs}
	image.login = r.Login
	for _, list := range []*[]string{&image.Config.Entrypoint, &image.Config.Cmd, &image.Config.Env, &image.Config.Volumes} {
		*list = slices.Clone(*list) // Callers build on these.
	}
	for _, key := range r.Layers {
		image.Layers = append(image.Layers, filepath.Join(s.cache.layers, key, filesName))
	}
	if r.Passwd != "" {
		image.passwd = filepath.Join(s.cache.layers, r.Passwd)
	}
	if r.Group != "" {
		image.group = filepath.Join(s.cache.layers, r.Group)
	}
	for name, id := range s.table.Names {
		switch {
		case id != r.ID:
		case strings.Contains(name, "@"):
			image.RepoDigests = append(image.RepoDigests, name)
		default:
			image.RepoTags = append(image.RepoTags, name)
		}
	}
	slices.Sort(image.RepoTags)
	slices.Sort(image.RepoDigests)
	return image
}
