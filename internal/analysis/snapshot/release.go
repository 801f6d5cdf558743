package snapshot

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

// maxReleaseSize bounds a decompressed release record. A larger one counts as unreadable.
const maxReleaseSize = 64 << 20

// StoredRelease is what a Helm release record holds besides its manifest.
type StoredRelease struct {
	// Namespace is given to the objects that name none. The record itself may be in another.
	Namespace string       `json:"namespace,omitempty"`
	Hooks     []StoredHook `json:"hooks,omitempty"`
	// CRDs names those in the chart's crds/ folder. Helm does not store the files of subcharts.
	CRDs []string `json:"crds,omitempty"`
	// ClientSide means that the revision was not applied server-side, so that by default the next is not either.
	ClientSide bool `json:"clientSide,omitempty"`
}

// StoredObject is one object of a Helm release's stored manifest.
type StoredObject struct {
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`
	// Namespace is empty if the manifest names none.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Keep means that the manifest gives it a resource policy. An uninstall then spares it, even if the policy is not "keep".
	Keep bool `json:"keep,omitempty"`
	// SetsReplicas means that the manifest has a spec.replicas.
	SetsReplicas bool `json:"setsReplicas,omitempty"`
}

// StoredHook is an object that Helm creates at some events, and that is no part of the manifest.
type StoredHook struct {
	StoredObject
	Events         []string `json:"events"`
	DeletePolicies []string `json:"deletePolicies,omitempty"`
	// Claims is the result of HookClaims. The snapshot file of an earlier Kinship lacks it, and so shows those PVCs as deleted.
	Claims []string `json:"claims,omitempty"`
}

// helmRelease is the part of Helm's record that is read.
type helmRelease struct {
	Namespace, Manifest string
	ApplyMethod         string `json:"apply_method"`
	Hooks               []struct {
		Manifest       string
		Events         []string
		DeletePolicies []string `json:"delete_policies"`
	}
	Chart struct {
		Files []struct {
			Name string
			Data []byte
		}
	}
}

// decodeRelease reads a record as Helm encodes it: JSON, then gzip, then base64. Helm also reads one that is not compressed.
func decodeRelease(record *Object) (*helmRelease, error) {
	data, err := base64.StdEncoding.DecodeString(dataOf(record, "release"))
	if err != nil {
		return nil, err
	}
	var text io.Reader = bytes.NewReader(data)
	if !bytes.HasPrefix(data, []byte("{")) {
		if text, err = gzip.NewReader(text); err != nil {
			return nil, err
		}
	}
	release := &helmRelease{}
	return release, json.NewDecoder(io.LimitReader(text, maxReleaseSize)).Decode(release)
}

func summarizeRelease(record *Object) (*Summary, error) {
	release, err := decodeRelease(record)
	if err != nil {
		return nil, err
	}
	summary := &Summary{Release: &StoredRelease{Namespace: release.Namespace}}
	if summary.Manifest, err = storedObjects(release.Manifest); err != nil {
		return nil, err
	}
	summary.Release.ClientSide = release.ApplyMethod != "ssa"
	for _, hook := range release.Hooks {
		if err := eachStored(hook.Manifest, func(obj *unstructured.Unstructured, keep bool) {
			stored := StoredHook{storedObject(obj, keep), hook.Events, hook.DeletePolicies, HookClaims(obj)}
			summary.Release.Hooks = append(summary.Release.Hooks, stored)
		}); err != nil {
			return nil, err
		}
	}
	for _, file := range release.Chart.Files {
		if strings.HasPrefix(file.Name, "crds/") && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(file.Name))) {
			crds, _ := storedObjects(string(file.Data)) // Helm never deletes these, so a bad file hides no loss.
			for _, crd := range crds {
				summary.Release.CRDs = append(summary.Release.CRDs, crd.Name)
			}
		}
	}
	return summary, nil
}

func storedObjects(manifest string) (objects []StoredObject, err error) {
	err = eachStored(manifest, func(obj *unstructured.Unstructured, keep bool) { objects = append(objects, storedObject(obj, keep)) })
	return objects, err
}

func storedObject(obj *unstructured.Unstructured, keep bool) StoredObject {
	_, setsReplicas, _ := unstructured.NestedInt64(obj.Object, "spec", "replicas")
	return StoredObject{
		Group: obj.GroupVersionKind().Group, Kind: obj.GetKind(), Namespace: obj.GetNamespace(),
		Name: cmp.Or(obj.GetName(), obj.GetGenerateName()), Keep: keep, SetsReplicas: setsReplicas,
	}
}

// StoredManifest returns the objects in a Helm release record, with their values. It returns none if the snapshot does not hold
// the record's data.
func StoredManifest(record *Object) (objects []*unstructured.Unstructured) {
	release, err := decodeRelease(record)
	if err != nil || eachStored(release.Manifest, func(obj *unstructured.Unstructured, _ bool) { objects = append(objects, obj) }) != nil {
		return nil
	}
	return objects
}

// helmSeparator is where Helm splits a manifest. Unlike YAML, it needs no white space after the dashes.
var helmSeparator = regexp.MustCompile(`(?m)^---`)

// eachStored visits a manifest's objects, and the items of its Lists. Helm reads the resource policy only from a whole document.
func eachStored(manifest string, visit func(obj *unstructured.Unstructured, keep bool)) error {
	for _, text := range helmSeparator.Split(manifest, -1) {
		document := &unstructured.Unstructured{}
		if err := utilyaml.Unmarshal([]byte(text), &document.Object); err != nil {
			return err
		}
		_, keep, _ := unstructured.NestedFieldNoCopy(document.Object, "metadata", "annotations", HelmPolicyAnnotation)
		eachItem(document, func(obj *unstructured.Unstructured) { visit(obj, keep) })
	}
	return nil
}

func eachItem(obj *unstructured.Unstructured, visit func(*unstructured.Unstructured)) {
	items, isList := obj.Object["items"].([]any)
	if !isList && cmp.Or(obj.GetName(), obj.GetGenerateName()) != "" {
		visit(obj)
	}
	for _, value := range items {
		fields, _ := value.(map[string]any)
		item := &unstructured.Unstructured{Object: fields}
		if item.GetKind() == "" && item.GetAPIVersion() == "" {
			item.SetAPIVersion(obj.GetAPIVersion())
			item.SetKind(strings.TrimSuffix(obj.GetKind(), "List"))
		}
		eachItem(item, visit)
	}
}
