//go:build linux

package process

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kubelet"
	"kinship.dev/kinship/internal/kubelet/process/downward"
	"kinship.dev/kinship/internal/kubelet/process/projection"
	"kinship.dev/kinship/internal/kubelet/sandbox"
)

const maxTokenAge = 24 * time.Hour

type tokenKey struct{ volume, path string }

type token struct {
	text    string
	renewAt time.Time
}

// A mountError says that a volume is not available yet.
type mountError struct{ error }

// preparedVolume is a volume whose folder is ready to be mounted.
type preparedVolume struct {
	folder   string
	readOnly bool
	// keepsData says that containers write to it, and that it may be from an earlier start.
	keepsData bool
}

func (p *pod) mountsOf(ctx context.Context, wanted kubelet.Run, env map[string]string, user sandbox.User) ([]sandbox.Mount, error) {
	var mounts []sandbox.Mount
	for _, asked := range wanted.Spec.VolumeMounts {
		volume, err := p.volume(ctx, asked.Name)
		if err == nil && volume.keepsData {
			err = p.runtime.adoptVolume(volume.folder, user)
		}
		if err != nil {
			return nil, err
		}
		mount := sandbox.Mount{Source: volume.folder, SubPath: asked.SubPath, Target: absolute(asked.MountPath)}
		mount.ReadOnly = volume.readOnly || asked.ReadOnly
		if asked.SubPathExpr != "" {
			if mount.SubPath, err = downward.SubPath(asked.SubPathExpr, env); err != nil {
				return nil, err
			}
		}
		mounts = append(mounts, mount)
	}
	return mounts, nil
}

// volume prepares one of the Pod's volumes, the first time that a container mounts it.
func (p *pod) volume(ctx context.Context, name string) (preparedVolume, error) {
	if prepared, found := p.volumes[name]; found {
		return prepared, nil
	}
	i := slices.IndexFunc(p.object.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == name })
	if i < 0 {
		return preparedVolume{}, fmt.Errorf("the Pod has no volume %q", name)
	}
	volume := &p.object.Spec.Volumes[i]
	prepared, err := p.locate(ctx, volume)
	if errors.Is(err, errVolumeKind) {
		return prepared, err
	}
	if err == nil {
		err = p.setUp(ctx, volume, prepared)
	}
	if err != nil {
		return prepared, mountError{fmt.Errorf("MountVolume.SetUp failed for volume %q : %w", name, err)}
	}
	p.volumes[name] = prepared
	return prepared, nil
}

var errVolumeKind = errors.New("is of a kind that cannot be mounted: use a PVC or emptyDir")

func (p *pod) locate(ctx context.Context, volume *corev1.Volume) (preparedVolume, error) {
	switch {
	case isInMemory(volume):
		return preparedVolume{folder: p.sandbox.MemoryVolume(volume.Name)}, nil
	case volume.EmptyDir != nil:
		return preparedVolume{folder: p.folderOf(volume), keepsData: true}, nil
	case volume.PersistentVolumeClaim != nil:
		folder, err := p.folderOfClaim(ctx, volume.PersistentVolumeClaim.ClaimName)
		return preparedVolume{folder: folder, readOnly: volume.PersistentVolumeClaim.ReadOnly, keepsData: true}, err
	case volume.Ephemeral != nil:
		folder, err := p.folderOfClaim(ctx, ephemeral.VolumeClaimName(p.object, volume))
		return preparedVolume{folder: folder, keepsData: true}, err
	case pods.Projection(volume) != nil:
		return preparedVolume{folder: p.folderOf(volume), readOnly: true}, nil
	}
	return preparedVolume{}, fmt.Errorf("kinship: the volume %q %w", volume.Name, errVolumeKind)
}

func isInMemory(volume *corev1.Volume) bool {
	return volume.EmptyDir != nil && volume.EmptyDir.Medium == corev1.StorageMediumMemory
}

// setUp makes a volume's folder, applies the Pod's fsGroup, and writes projected files.
func (p *pod) setUp(ctx context.Context, volume *corev1.Volume, prepared preparedVolume) error {
	request, security := volumeRequest{Folder: prepared.folder, Mode: 0o777}, podSecurity(p.object)
	isProjected := pods.Projection(volume) != nil
	if isProjected && volume.ConfigMap == nil {
		request.Mode |= fs.ModeSticky // A kubelet keeps these in a tmpfs, which has this mode.
	}
	if group := security.FSGroup; group != nil && *group < int64(p.runtime.host.IDs().Count) && (isProjected || !prepared.readOnly) {
		request.FSGroup = new(int(*group))
		request.OnRootMismatch = ptr.Deref(security.FSGroupChangePolicy, "") == corev1.FSGroupChangeOnRootMismatch
	}
	if err := p.runtime.keeper.do(request); err != nil || !isProjected {
		return err
	}
	return p.project(ctx, volume)
}

func (p *pod) folderOf(volume *corev1.Volume) string {
	return filepath.Join(p.folder, volumesFolder, volume.Name)
}

// folderOfClaim goes only by the PV's name. The storage that the PV names, such as a hostPath, is never touched.
func (p *pod) folderOfClaim(ctx context.Context, name string) (string, error) {
	claim, err := client.Get[*corev1.PersistentVolumeClaim](ctx, p.cluster().client, p.object.Namespace, name)
	if err != nil {
		return "", err
	}
	volume, err := client.Get[*corev1.PersistentVolume](ctx, p.cluster().client, "", claim.Spec.VolumeName)
	if err != nil {
		return "", err
	}
	if ref := volume.Spec.ClaimRef; ref == nil || ref.UID != claim.UID {
		return "", fmt.Errorf("the PV %s is not bound to the PVC %s", volume.Name, name)
	}
	return p.runtime.path(volumesFolder, volume.Name), nil
}

// projects reports whether the Pod's volumes name a ConfigMap or Secret like this one.
func (p *pod) projects(obj metav1.Object) bool {
	return obj.GetNamespace() == p.object.Namespace && slices.ContainsFunc(p.object.Spec.Volumes, func(volume corev1.Volume) bool {
		projected := pods.Projection(&volume)
		return projected != nil && slices.ContainsFunc(projected.Sources, func(source corev1.VolumeProjection) bool {
			return source.ConfigMap != nil && source.ConfigMap.Name == obj.GetName() || source.Secret != nil && source.Secret.Name == obj.GetName()
		})
	})
}

// refreshVolumes leaves a volume as it was if its source has gone.
func (p *pod) refreshVolumes(ctx context.Context) (err error) {
	p.starting.Lock()
	defer p.starting.Unlock()
	for i := range p.object.Spec.Volumes {
		if volume := &p.object.Spec.Volumes[i]; !p.released && p.projected[volume.Name] != nil {
			err = errors.Join(err, p.project(ctx, volume))
		}
	}
	return err
}

func (p *pod) project(ctx context.Context, volume *corev1.Volume) error {
	object := p.cluster().latest(p.object)
	if object == nil {
		return nil
	}
	source := projection.Source{Source: p.cluster().sourceFor(ctx, object, true)}
	source.Token = func(asked *corev1.ServiceAccountTokenProjection) (string, error) {
		return p.token(ctx, volume.Name, asked)
	}
	files, err := source.Files(pods.Projection(volume))
	if err != nil {
		return err
	}
	if written := p.projected[volume.Name]; written != nil && files.Equal(written) {
		return nil
	}
	if err := p.runtime.keeper.do(projectRequest{Folder: p.folderOf(volume), Files: files}); err != nil {
		return err
	}
	p.projected[volume.Name] = files
	return nil
}

// token renews a token once four fifths of its life have passed.
func (p *pod) token(ctx context.Context, volume string, asked *corev1.ServiceAccountTokenProjection) (string, error) {
	key, now := tokenKey{volume, asked.Path}, time.Now()
	if !p.tokens[key].renewAt.After(now) {
		text, err := p.runtime.token(ctx, p.object, asked)
		if err != nil {
			return "", fmt.Errorf("failed to fetch token: %w", err)
		}
		p.tokens[key] = token{text, now.Add(min(time.Duration(*asked.ExpirationSeconds)*time.Second/5*4, maxTokenAge))}
	}
	p.cluster().stale.AddAt(p.object.UID, p.tokens[key].renewAt)
	return p.tokens[key].text, nil
}
