//go:build linux

package process

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/storage/ephemeral"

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

func (p *pod) mountsOf(ctx context.Context, wanted kubelet.Run, env map[string]string) (mounts []sandbox.Mount, err error) {
	for _, asked := range wanted.Spec.VolumeMounts {
		volumes := wanted.Pod.Spec.Volumes
		i := slices.IndexFunc(volumes, func(v corev1.Volume) bool { return v.Name == asked.Name })
		if i < 0 {
			return nil, fmt.Errorf("the Pod has no volume %q", asked.Name)
		}
		mount, err := p.prepare(ctx, &volumes[i])
		if err != nil {
			return nil, err
		}
		mount.Inside, mount.Target, mount.ReadOnly = asked.SubPath, absolute(asked.MountPath), mount.ReadOnly || asked.ReadOnly
		if asked.SubPathExpr != "" {
			if mount.Inside, err = downward.Expand(asked.SubPathExpr, env); err != nil {
				return nil, fmt.Errorf("subPathExpr: %w", err)
			}
		}
		mounts = append(mounts, mount)
	}
	return mounts, nil
}

// prepare returns the Folder of a volume, and whether it is always ReadOnly.
func (p *pod) prepare(ctx context.Context, volume *corev1.Volume) (mount sandbox.Mount, err error) {
	mount.Folder = p.folderOf(volume)
	switch {
	case volume.EmptyDir != nil:
	case volume.PersistentVolumeClaim != nil:
		mount.ReadOnly = volume.PersistentVolumeClaim.ReadOnly
		mount.Folder, err = p.folderOfClaim(ctx, volume.PersistentVolumeClaim.ClaimName)
	case volume.Ephemeral != nil:
		mount.Folder, err = p.folderOfClaim(ctx, ephemeral.VolumeClaimName(p.object, volume))
	case pods.Projection(volume) != nil:
		if mount.ReadOnly = true; p.projected[volume.Name] == nil {
			err = p.project(ctx, volume)
		}
	default:
		return mount, fmt.Errorf("kinship: the volume %q is of a kind that cannot be mounted: use a claim or emptyDir", volume.Name)
	}
	if err == nil {
		err = os.MkdirAll(mount.Folder, 0o777)
	}
	if err != nil {
		return mount, unmountedError{fmt.Errorf("MountVolume.SetUp failed for volume %q : %w", volume.Name, err)}
	}
	return mount, nil
}

func (p *pod) folderOf(volume *corev1.Volume) string {
	return filepath.Join(p.folder, volumesFolder, volume.Name)
}

// folderOfClaim goes by the PersistentVolume's name alone. The storage that the volume names is never touched.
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
		return "", fmt.Errorf("the volume %s is not bound to the claim %s", volume.Name, name)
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
	p.building.Lock()
	defer p.building.Unlock()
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
	if written := p.projected[volume.Name]; err != nil || written != nil && maps.Equal(files, written) {
		return err
	}
	if err := files.Write(p.folderOf(volume)); err != nil {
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
