package podspec

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

func (w *warner) volumes(volumes []corev1.Volume) {
	for i := range volumes {
		v := &volumes[i].VolumeSource
		if name, fate := retiredVolumeType(v); name != "" {
			w.warn("spec.volumes[%d].%s: deprecated in %s", i, name, fate)
		}
		if v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil {
			path := fmt.Sprintf("%sspec.volumes[%d].ephemeral.volumeClaimTemplate.spec", w.root, i)
			w.warnings = append(w.warnings, WarnClaim(path, &v.Ephemeral.VolumeClaimTemplate.Spec)...)
		}
		w.overlappingFiles(&volumes[i])
	}
}

// WarnClaim returns the warnings about the PVC spec at a dotted path.
func WarnClaim(path string, spec *corev1.PersistentVolumeClaimSpec) []string {
	var warnings []string
	warn := func(side string, list corev1.ResourceList) {
		if size := list[corev1.ResourceStorage]; size.MilliValue()%1000 != 0 {
			warnings = append(warnings, fmt.Sprintf("%s.resources.%s[storage]: %s", path, side, fractionalBytes(text(size))))
		}
	}
	warn("requests", spec.Resources.Requests)
	warn("limits", spec.Resources.Limits)
	return warnings
}

func retiredVolumeType(v *corev1.VolumeSource) (name, fate string) {
	switch {
	case v.PhotonPersistentDisk != nil:
		return "photonPersistentDisk", "v1.11, non-functional in v1.16+"
	case v.GitRepo != nil:
		return "gitRepo", "v1.11, and disabled by default in v1.33+"
	case v.ScaleIO != nil:
		return "scaleIO", "v1.16, non-functional in v1.22+"
	case v.Flocker != nil:
		return "flocker", "v1.22, non-functional in v1.25+"
	case v.StorageOS != nil:
		return "storageOS", "v1.22, non-functional in v1.25+"
	case v.Quobyte != nil:
		return "quobyte", "v1.22, non-functional in v1.25+"
	case v.Glusterfs != nil:
		return "glusterfs", "v1.25, non-functional in v1.26+"
	case v.CephFS != nil:
		return "cephfs", "v1.28, non-functional in v1.31+"
	case v.RBD != nil:
		return "rbd", "v1.28, non-functional in v1.31+"
	}
	return "", ""
}

// file is a path that a volume writes, and where in a projection it comes from.
type file struct{ path, sourceKind, sourceName string }

func (f file) String() string {
	if f.sourceKind == "" {
		return fmt.Sprintf("%q", f.path)
	}
	return fmt.Sprintf("%q (%s)", f.path, describeSource(f.sourceKind, f.sourceName))
}

func describeSource(kind, name string) string {
	if name == "" {
		return kind
	}
	return fmt.Sprintf("%s %q", kind, name)
}

// overlappingFiles warns where a volume would write a file twice, or use one as a folder.
func (w *warner) overlappingFiles(v *corev1.Volume) {
	files := make([]file, 0, 8)
	var kind, name string
	switch {
	case v.ConfigMap != nil:
		kind, name, files = "ConfigMap", v.ConfigMap.Name, appendKeyFiles(files, v.ConfigMap.Items, "", "")
	case v.Secret != nil:
		kind, name, files = "Secret", v.Secret.SecretName, appendKeyFiles(files, v.Secret.Items, "", "")
	case v.DownwardAPI != nil:
		kind, files = "DownwardAPI", appendDownwardFiles(files, v.DownwardAPI.Items, "")
	case v.Projected != nil:
		kind = "Projected"
		for _, source := range v.Projected.Sources {
			if source == (corev1.VolumeProjection{}) {
				w.warnings = append(w.warnings, fmt.Sprintf("volume %q (Projected) has no sources provided", v.Name))
			}
			files = appendProjectedFiles(files, source)
		}
	}
	for i, later := range files {
		for _, earlier := range files[:i] {
			if contains(earlier.path, later.path) || contains(later.path, earlier.path) {
				warning := fmt.Sprintf("volume %q (%s): overlapping paths: %s with %s", v.Name, describeSource(kind, name), later, earlier)
				w.warnings = append(w.warnings, warning)
			}
		}
	}
}

func contains(folder, path string) bool {
	rest, found := strings.CutPrefix(path, strings.TrimRight(folder, "/"))
	return found && (rest == "" || rest[0] == '/')
}

func appendKeyFiles(files []file, items []corev1.KeyToPath, kind, name string) []file {
	for _, item := range items {
		files = append(files, file{item.Path, kind, name})
	}
	return files
}

func appendDownwardFiles(files []file, items []corev1.DownwardAPIVolumeFile, kind string) []file {
	for _, item := range items {
		files = append(files, file{path: item.Path, sourceKind: kind})
	}
	return files
}

func appendProjectedFiles(files []file, source corev1.VolumeProjection) []file {
	switch {
	case source.ConfigMap != nil:
		return appendKeyFiles(files, source.ConfigMap.Items, "ConfigMap", source.ConfigMap.Name)
	case source.Secret != nil:
		return appendKeyFiles(files, source.Secret.Items, "Secret", source.Secret.Name)
	case source.DownwardAPI != nil:
		return appendDownwardFiles(files, source.DownwardAPI.Items, "DownwardAPI")
	case source.ServiceAccountToken != nil:
		return append(files, file{path: source.ServiceAccountToken.Path, sourceKind: "ServiceAccountToken"})
	}
	return files
}
