//go:build linux

package process

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/kubelet/images"
	"kinship.dev/kinship/internal/kubelet/sandbox"
)

func storeOptions(host *sandbox.Host) images.Options {
	ids := host.IDs()
	return images.Options{Namespace: keeper{host}, IDMap: images.IDMap{Key: ids.Key, Size: ids.Count}}
}

func (r *Runtime) openImages() (err error) {
	options := storeOptions(r.host)
	options.StateDir, options.Offline = r.path(imagesFolder), r.config.Offline
	r.images, err = images.Open(options)
	return err
}

// UsedImages reports whether the containers of an earlier start with this Config.Folder ran from images.
func UsedImages(folder string) bool {
	_, err := os.Stat(filepath.Join(folder, imagesFolder))
	return err == nil
}

// LoadFile adds the images of an OCI or Docker archive, before the cluster starts.
func (r *Runtime) LoadFile(ctx context.Context, path string) error {
	_, err := r.images.LoadFile(ctx, path)
	return err
}

// LoadImages adds the images of an OCI or Docker archive. It returns their names, or the ID of one that has none.
func (r *Runtime) LoadImages(ctx context.Context, archive io.Reader) (names []string, err error) {
	if r.images == nil {
		return nil, errors.New("this cluster runs the host's programs, and no images: start it with --runtime container")
	}
	loaded, err := r.images.Load(ctx, archive)
	if err != nil {
		return nil, err
	}
	for _, image := range loaded {
		if len(image.RepoTags) == 0 {
			names = append(names, image.ID)
		}
		names = append(names, image.RepoTags...)
	}
	// Pods that wait for one of these images start at once.
	for _, p := range r.allPods() {
		p.cluster().Wake(p.object)
	}
	if c := r.cluster.Load(); c != nil {
		c.ImagesChanged()
	}
	return names, nil
}

// NodeImages returns the images that the cluster has loaded or pulled.
func (r *Runtime) NodeImages() (list []corev1.ContainerImage) {
	if r.images == nil {
		return nil
	}
	for _, image := range r.images.List() {
		list = append(list, corev1.ContainerImage{Names: slices.Concat(image.RepoDigests, image.RepoTags), SizeBytes: image.Size})
	}
	return list
}

// Prune empties the image cache that this user's clusters share, and returns its folder.
func Prune() (folder string, err error) {
	host, err := sandbox.Open()
	if err != nil {
		return "", err
	}
	folder, err = images.Prune(storeOptions(host))
	return folder, errors.Join(err, host.Close())
}
