// Package projection makes the files of ConfigMap, Secret, downward-API and projected volumes.
package projection

import (
	"errors"
	"fmt"
	"io/fs"
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kubelet/process/downward"
)

// File is one file of a volume.
type File struct {
	Content string
	Mode    fs.FileMode
}

// Files are a volume's, by relative path.
type Files map[string]File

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
			var token string
			token, err = s.Token(source.ServiceAccountToken)
			b.add(source.ServiceAccountToken.Path, token, nil)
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
	b.files[path.Clean(name)] = File{content, fs.FileMode(ptr.Deref(mode, b.mode)).Perm()}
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
