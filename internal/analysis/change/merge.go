package change

import (
	"encoding/json"
	"fmt"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"kinship.dev/kinship/internal/kube/catalog"
)

// merge returns what a live object becomes when a manifest is applied: the three-way merge of kubectl and Helm 3. Server-side
// apply gives the same for the fields that are compared.
func merge(previous map[string]any, manifest, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	var texts [3][]byte
	for i, whole := range []map[string]any{declared(previous), declared(manifest.Object), live.Object} {
		var err error
		if texts[i], err = json.Marshal(whole); err != nil {
			return nil, err
		}
	}
	text, err := mergeJSON(catalog.Builtin().ByKind(live.GroupVersionKind()), texts[0], texts[1], texts[2])
	if err != nil {
		// The library's errors quote values, which may be secret.
		return nil, fmt.Errorf("it does not have the shape of a %s", live.GetKind())
	}
	merged := &unstructured.Unstructured{}
	return merged, merged.UnmarshalJSON(text)
}

// mergeJSON takes a nil kind for a custom resource.
func mergeJSON(kind *catalog.Kind, previous, manifest, live []byte) ([]byte, error) {
	if kind != nil {
		// Some lists that the API server accepts cannot be merged by key, such as ports that differ only in their protocol.
		if text, err := mergeStrategically(kind, previous, manifest, live); err == nil {
			return text, nil
		}
	}
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(previous, manifest, live)
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergePatch(live, patch)
}

func mergeStrategically(kind *catalog.Kind, previous, manifest, live []byte) ([]byte, error) {
	schema, err := strategicpatch.NewPatchMetaFromStruct(kind.New())
	if err != nil {
		return nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(previous, manifest, live, schema, true)
	if err != nil {
		return nil, err
	}
	return strategicpatch.StrategicMergePatchUsingLookupPatchMeta(live, patch, schema)
}

// declared returns a copy of what a manifest asks for, without its nulls, its type, and what only the API server writes.
func declared(manifest map[string]any) map[string]any {
	copied := withoutNulls(manifest).(map[string]any)
	metadata, _ := copied["metadata"].(map[string]any)
	copied["metadata"] = withoutNulls(map[string]any{"labels": metadata["labels"], "annotations": metadata["annotations"]})
	for _, name := range []string{"apiVersion", "kind", "status"} {
		delete(copied, name)
	}
	return copied
}

func withoutNulls(value any) any {
	switch value := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(value))
		for key, field := range value {
			if field != nil {
				copied[key] = withoutNulls(field)
			}
		}
		return copied
	case []any:
		copied := slices.Clone(value)
		for i, item := range value {
			copied[i] = withoutNulls(item)
		}
		return copied
	}
	return value
}

// previousManifest returns the manifest that an object had last. If that is not known, it returns the parts of the live object that
// only a manifest sets, so that what the new one omits there counts as removed.
func (d *draft) previousManifest(src source, previous applied, live *unstructured.Unstructured) map[string]any {
	if previous.manifest != nil {
		return previous.manifest
	}
	guess := declared(live.Object)
	delete(guess, "metadata")
	switch src.member.Kind.String() {
	case "ConfigMap", "Secret", "StorageClass.storage.k8s.io", "Ingress.networking.k8s.io", "CronJob.batch", "DaemonSet.apps":
	case "Deployment.apps", "ReplicaSet.apps", "StatefulSet.apps":
		if known := previous.setsReplicas; known != nil && !*known || known == nil && d.isAutoscaled(src.member) {
			unstructured.RemoveNestedField(guess, "spec", "replicas")
		}
	case "Job.batch":
		pod, _, _ := unstructured.NestedFieldNoCopy(guess, "spec", "template", "spec")
		return map[string]any{"spec": map[string]any{"template": map[string]any{"spec": pod}}}
	default:
		return nil
	}
	return guess
}
