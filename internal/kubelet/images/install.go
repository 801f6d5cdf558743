package images

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/errgroup"
)

// parallelLayers is how many layers of one pull or archive are fetched and unpacked at once.
const parallelLayers = 3

// source supplies the blobs of layers.
type source interface {
	openLayer(ctx context.Context, l layer) (io.ReadCloser, error)
	// skip is offered a layer whose very blob has been unpacked before. It returns false to have the blob read and verified anyway.
	skip(l layer) bool
}

// installation is the unpacking of one pull or archive. Its layers reach the cache only when all have been verified.
type installation struct {
	*cache
	budget  *budget
	claimed map[string]*os.File
	indexes map[string]*layerIndex
}

// install unpacks what the cache lacks of the images, and returns a record for each.
func (c *cache) install(ctx context.Context, from source, manifests []manifest) (records []record, err error) {
	if err := c.makeFolders(); err != nil {
		return nil, err
	}
	in := &installation{cache: c, budget: &budget{limits: c.limits}, claimed: map[string]*os.File{}, indexes: map[string]*layerIndex{}}
	records, err = in.stage(ctx, from, manifests)
	for _, claimed := range in.claimed {
		if err == nil {
			err = c.commit(claimed)
		} else {
			err = errors.Join(err, c.discard(claimed))
		}
	}
	return records, err
}

func (in *installation) stage(ctx context.Context, from source, manifests []manifest) ([]record, error) {
	var layers []layer
	for _, m := range manifests {
		layers = append(layers, m.layers...)
	}
	if err := in.stageLayers(ctx, from, layers); err != nil {
		return nil, err
	}
	var records []record
	var parentLayers []layer
	generated := generatedLayers{}
	for _, m := range manifests {
		r, root := in.stack(m)
		parents, err := root.parentsLayer()
		if err != nil {
			return nil, err
		}
		if len(parents) > 0 || len(r.Layers) == 0 {
			id := digest.FromBytes(parents)
			l := layer{key: "parents-" + id.Encoded(), diffID: id, blob: id, size: int64(len(parents))}
			generated[id] = parents
			parentLayers = append(parentLayers, l)
			r.Layers = slices.Insert(r.Layers, 0, l.key)
		}
		records = append(records, r)
	}
	return records, in.stageLayers(ctx, generated, parentLayers)
}

// stack returns an image's record, and its files as an overlay would show them.
func (in *installation) stack(m manifest) (record, *node) {
	r := record{ID: m.id.String(), Size: m.size, Config: m.config, Login: m.login}
	root := implicitFolder()
	for _, l := range m.layers {
		index := in.indexes[l.key]
		root.apply(index.Root, l.key)
		r.HighestID = max(r.HighestID, index.HighestID)
		// overlayfs refuses a folder twice. The upper use of a layer hides all of the lower.
		r.Layers = slices.Insert(slices.DeleteFunc(r.Layers, func(key string) bool { return key == l.key }), 0, l.key)
	}
	locate := func(name string) string {
		resolved, found, _ := root.resolve(name)
		if found == nil || found.Type != regularFile {
			return ""
		}
		return path.Join(found.layer, filesName, resolved)
	}
	r.Passwd, r.Group = locate("etc/passwd"), locate("etc/group")
	return r, root
}

func (in *installation) stageLayers(ctx context.Context, from source, layers []layer) error {
	blobs := map[string][]layer{}
	for _, l := range layers {
		if !slices.Contains(blobs[l.key], l) {
			blobs[l.key] = append(blobs[l.key], l)
		}
	}
	// Everyone claims in the same order, so nobody deadlocks.
	keys := slices.Sorted(maps.Keys(blobs))
	for _, key := range keys {
		claimed, err := in.claim(ctx, key)
		if err != nil {
			return err
		}
		if claimed != nil {
			in.claimed[key] = claimed
		}
		in.indexes[key] = &layerIndex{}
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelLayers)
	for _, key := range keys {
		group.Go(func() error {
			if err := in.stageLayer(ctx, from, blobs[key]); err != nil {
				return fmt.Errorf("layer %s: %w", blobs[key][0].diffID, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// stageLayer is given the blobs that claim to hold one layer. Each must do so, even if the cache has the layer from elsewhere.
func (in *installation) stageLayer(ctx context.Context, from source, blobs []layer) error {
	key := blobs[0].key
	index := in.indexes[key]
	if claimed := in.claimed[key]; claimed != nil {
		err := in.readLayer(ctx, from, blobs[0], func(content io.Reader) error { return in.unpack(ctx, content, claimed.Name(), index) })
		if err != nil {
			return err
		}
		index.Blob, blobs = blobs[0].blob, blobs[1:]
		if err := writeIndex(claimed.Name(), index); err != nil {
			return err
		}
	} else {
		cached, err := in.readIndex(key)
		if err != nil {
			return err
		}
		*index = *cached
	}
	for _, l := range blobs {
		var err error
		if known := l.blob != "" && l.blob == index.Blob; !known {
			err = in.readLayer(ctx, from, l, func(io.Reader) error { return nil })
		} else if !from.skip(l) {
			err = readBlob(ctx, from, l, func(io.Reader) error { return nil })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readBlob passes a layer's blob to use, and verifies its digest.
func readBlob(ctx context.Context, from source, l layer, use func(io.Reader) error) error {
	blob, err := from.openLayer(ctx, l)
	if err != nil {
		return err
	}
	defer blob.Close()
	return verified(contextReader{ctx, io.LimitReader(blob, l.size+1)}, l.blob, "digest", use)
}

// readLayer passes a layer's tar stream to use, and verifies both its digests.
func (in *installation) readLayer(ctx context.Context, from source, l layer, use func(io.Reader) error) error {
	return readBlob(ctx, from, l, func(blob io.Reader) error {
		content, err := decompress(blob)
		if err != nil {
			return err
		}
		defer content.Close()
		return verified(contextReader{ctx, in.limits.bound(content)}, l.diffID, "diff ID", use)
	})
}

// unpack checks a layer's entries on their way to the namespace, and fills in its index.
func (in *installation) unpack(ctx context.Context, content io.Reader, folder string, index *layerIndex) error {
	reader, writer := io.Pipe()
	unpacked := make(chan error, 1)
	go func() {
		err := in.namespace.Unpack(ctx, reader, filepath.Join(folder, filesName))
		if err == nil {
			_, _ = io.Copy(io.Discard, reader) // It need not have read the end marker. An error here is filterLayer's own.
		}
		reader.CloseWithError(err)
		unpacked <- err
	}()
	err := filterLayer(writer, content, index, in.budget, in.mappedIDs)
	writer.CloseWithError(err)
	if unpackErr := <-unpacked; err == nil || unpackErr != nil && errors.Is(err, io.ErrClosedPipe) {
		return unpackErr
	}
	return err
}

// generatedLayers is the source of the layers that parentsLayer makes.
type generatedLayers map[digest.Digest][]byte

func (g generatedLayers) openLayer(_ context.Context, l layer) (io.ReadCloser, error) {
	return io.NopCloser(bytes.NewReader(g[l.blob])), nil
}

func (generatedLayers) skip(layer) bool { return true }
