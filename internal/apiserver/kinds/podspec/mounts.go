package podspec

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

func (s *scope) validateMounts(container check.At, c *corev1.Container) {
	list := container.Child("volumeMounts")
	var paths check.Seen[string]
	for i := range c.VolumeMounts {
		at, mount := list.Index(i), &c.VolumeMounts[i]
		at.Child("name").Present(mount.Name)
		if s.volumes[mount.Name] == nil {
			at.Child("name").NotFound(mount.Name)
		}
		at.Child("mountPath").Present(mount.MountPath)
		if paths.Repeats(mount.MountPath) {
			at.Child("mountPath").Invalid(mount.MountPath, "must be unique")
		}
		for _, device := range c.VolumeDevices {
			if device.Name == mount.Name {
				at.Child("name").Invalid(mount.Name, "must not already exist in volumeDevices")
			}
			if device.DevicePath == mount.MountPath {
				at.Child("mountPath").Invalid(mount.MountPath, "must not already exist as a path in volumeDevices")
			}
		}
		if mount.SubPath != "" && mount.SubPathExpr != "" {
			at.Child("subPathExpr").Invalid(mount.SubPathExpr, "subPathExpr and subPath are mutually exclusive")
		}
		// Kubernetes omits the index from the paths of the errors below.
		validateDescending(list.Child("subPath"), mount.SubPath)
		validateDescending(list.Child("subPathExpr"), mount.SubPathExpr)
		validatePropagation(list.Child("mountPropagation"), mount.MountPropagation, c)
		validateRecursiveReadOnly(list.Child("recursiveReadOnly"), mount)
	}
	s.validateDevices(container.Child("volumeDevices"), c)
}

func validatePropagation(at check.At, mode *corev1.MountPropagationMode, c *corev1.Container) {
	check.OneOfIfSet(at, mode, corev1.MountPropagationBidirectional, corev1.MountPropagationHostToContainer, corev1.MountPropagationNone)
	if is(mode, corev1.MountPropagationBidirectional) && (c.SecurityContext == nil || !is(c.SecurityContext.Privileged, true)) {
		at.Forbidden("Bidirectional mount propagation is available only to privileged containers")
	}
}

func validateRecursiveReadOnly(at check.At, mount *corev1.VolumeMount) {
	mode := mount.RecursiveReadOnly
	check.OneOfIfSet(at, mode, corev1.RecursiveReadOnlyDisabled, corev1.RecursiveReadOnlyEnabled, corev1.RecursiveReadOnlyIfPossible)
	if !is(mode, corev1.RecursiveReadOnlyEnabled) && !is(mode, corev1.RecursiveReadOnlyIfPossible) {
		return
	}
	if !mount.ReadOnly {
		at.Forbidden("may only be specified when readOnly is true")
	}
	if mount.MountPropagation != nil && *mount.MountPropagation != corev1.MountPropagationNone {
		at.Forbidden("may only be specified when mountPropagation is None or not specified")
	}
}

func (s *scope) validateDevices(list check.At, c *corev1.Container) {
	var names, paths check.Seen[string]
	for i, device := range c.VolumeDevices {
		name, path := list.Index(i).Child("name"), list.Index(i).Child("devicePath")
		name.Present(device.Name)
		if names.Repeats(device.Name) {
			name.Invalid(device.Name, "must be unique")
		}
		if volume := s.volumes[device.Name]; volume == nil {
			name.NotFound(device.Name)
		} else if volume.PersistentVolumeClaim == nil && volume.Ephemeral == nil {
			name.Invalid(device.Name, "can only use volume source type of PersistentVolumeClaim or Ephemeral for block mode")
		}
		path.Present(device.DevicePath)
		if hasBacksteps(device.DevicePath) {
			path.Invalid(device.DevicePath, "can not contain backsteps ('..')")
		} else if paths.Repeats(device.DevicePath) {
			path.Invalid(device.DevicePath, "must be unique")
		}
		for _, mount := range c.VolumeMounts {
			if mount.Name == device.Name {
				name.Invalid(device.Name, "must not already exist in volumeMounts")
			}
			if mount.MountPath == device.DevicePath {
				path.Invalid(device.DevicePath, "must not already exist as a path in volumeMounts")
			}
		}
	}
}

// is reports whether an optional field is set to the value.
func is[T comparable](field *T, value T) bool { return field != nil && *field == value }

func hasBacksteps(file string) bool {
	return strings.Contains(file, "..") && slices.Contains(strings.Split(file, "/"), "..")
}

func validateNoBacksteps(at check.At, file string) {
	if hasBacksteps(file) {
		at.Invalid(file, "must not contain '..'")
	}
}

// validateDescending checks that a path is relative and has no ".." element.
func validateDescending(at check.At, file string) {
	if path.IsAbs(file) {
		at.Invalid(file, "must be a relative path")
	}
	validateNoBacksteps(at, file)
}

// validateFilePath checks a file's path within a volume. Names that start with ".." are reserved for the kubelet.
func validateFilePath(at check.At, file string) {
	at.Present(file)
	validateDescending(at, file)
	if strings.HasPrefix(file, "..") && !strings.HasPrefix(file, "../") {
		at.Invalid(file, "must not start with '..'")
	}
}
