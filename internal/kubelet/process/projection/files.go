// Package projection makes the files of ConfigMap, Secret, downward-API and projected volumes.
package projection

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kubelet/process/downward"
)

// File is one file of a volume.
type File struct {
	Content []byte
	Mode    fs.FileMode
	// Owner is a user id.
	Owner int
}

// Files are a volume's, by relative path.
type Files map[string]File

// Equal reports whether both have the same files.
func (files Files) Equal(other Files) bool {
	same := func(a, b File) bool {
		return a.Mode == b.Mode && a.Owner == b.Owner && bytes.Equal(a.Content, b.Content)
	}
	return maps.EqualFunc(files, other, same)
}

// Source is what files are made from.
type Source struct {
	downward.Source
	Token func(*corev1.ServiceAccountTokenProjection) (string, error)
}

// Files returns what a volume holds now.
func (s Source) Files(volume *corev1.ProjectedVolumeSource) (Files, error) {
	b := builder{Source: s, files: Files{}, mode: ptr.Deref(volume.DefaultMode, corev1.ProjectedVolumeSourceDefaultMode)}
	for _, source := range volume.Sources {
		var err error
		switch {
		case source.ConfigMap != nil:
			err = b.addKeys(s.ConfigMap, source.ConfigMap.Name, source.ConfigMap.Items, source.ConfigMap.Optional)
		case source.Secret != nil:
			err = b.addKeys(s.Secret, source.Secret.Name, source.Secret.Items, source.Secret.Optional)
		case source.DownwardAPI != nil:
			err = b.addFields(source.DownwardAPI.Items)
		case source.ServiceAccountToken != nil:
			err = b.addToken(source.ServiceAccountToken)
		case source != (corev1.VolumeProjection{}):
			err = errors.New("only configMap, secret, downwardAPI and serviceAccountToken can be projected")
		}
		if err != nil {
			return nil, err
		}
	}
	return b.files, nil
}

type builder struct {
	Source
	files Files
	mode  int32
}

func (b builder) add(name, content string, mode *int32) {
	file := File{Content: []byte(content), Mode: fs.FileMode(ptr.Deref(mode, b.mode)).Perm()}
	if b.hasFSGroup() {
		file.Mode |= 0o440
	}
	b.files[path.Clean(name)] = file
}

func (b builder) hasFSGroup() bool {
	security := b.Pod.Spec.SecurityContext
	return security != nil && security.FSGroup != nil
}

// addToken makes the token private if the Pod says who reads it, by one runAsUser for all its containers or by an fsGroup.
func (b builder) addToken(source *corev1.ServiceAccountTokenProjection) error {
	token, err := b.Token(source)
	if err != nil {
		return err
	}
	user := commonUser(&b.Pod.Spec)
	if user == nil && !b.hasFSGroup() {
		b.add(source.Path, token, nil)
		return nil
	}
	b.add(source.Path, token, new(int32(0o600)))
	file := b.files[path.Clean(source.Path)]
	file.Owner = int(ptr.Deref(user, 0))
	b.files[path.Clean(source.Path)] = file
	return nil
}

// commonUser returns the runAsUser that all of a Pod's containers have, or nil.
func commonUser(spec *corev1.PodSpec) (common *int64) {
	podUser := ptr.Deref(spec.SecurityContext, corev1.PodSecurityContext{}).RunAsUser
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		user := cmp.Or(ptr.Deref(c.SecurityContext, corev1.SecurityContext{}).RunAsUser, podUser)
		if user == nil || common != nil && *common != *user {
			return nil
		}
		common = user
	}
	return common
}

func (b builder) addKeys(get func(string) (map[string][]byte, error), name string, items []corev1.KeyToPath, optional *bool) error {
	data, err := downward.Read(get, name, optional)
	if err != nil {
		return err
	}
	if len(items) == 0 {
		for key, value := range data {
			b.add(key, string(value), nil)
		}
	}
	for _, item := range items {
		if value, found := data[item.Key]; found {
			b.add(item.Path, string(value), item.Mode)
		} else if !ptr.Deref(optional, false) {
			return fmt.Errorf("%s has no key %s", name, item.Key)
		}
	}
	return nil
}

func (b builder) addFields(items []corev1.DownwardAPIVolumeFile) (err error) {
	for _, item := range items {
		var value string
		if item.FieldRef != nil {
			value, err = b.Field(item.FieldRef.FieldPath)
		} else {
			value, err = b.Resource(item.ResourceFieldRef, "")
		}
		if err != nil {
			return err
		}
		b.add(item.Path, value, item.Mode)
	}
	return nil
}
