package snapshot

import (
	"bytes"
	"encoding/json"
	"maps"
	"strings"
)

// HelmPolicyAnnotation asks Helm to keep an object when its release is uninstalled.
const HelmPolicyAnnotation = "helm.sh/resource-policy"

// summaryAnnotation carries a Summary through a snapshot file, which lacks the values that it was read from.
const summaryAnnotation = "kinship.dev/summary"

// Summary is what analysis needs from the data of a Secret or ConfigMap that belongs to Helm or Argo CD. It holds only
// names.
type Summary struct {
	// Manifest lists the objects in the manifest that a Helm release record stores.
	Manifest []StoredObject `json:"manifest,omitempty"`
	// Release is the rest of that record. The snapshot file of an earlier Kinship lacks it.
	Release *StoredRelease `json:"release,omitempty"`
	// LocalCluster is the name that an Argo CD cluster Secret gives to the cluster in which Argo CD runs.
	LocalCluster string `json:"localCluster,omitempty"`
}

// IsHelmRecord reports whether an object stores one revision of a Helm release.
func (o *Object) IsHelmRecord() bool {
	return o.APIVersion == "v1" && (o.Kind == "Secret" || o.Kind == "ConfigMap") && o.Labels["owner"] == "helm"
}

// IsArgoLocalServer reports whether an address is the one by which Argo CD reaches its own cluster.
func IsArgoLocalServer(address string) bool {
	return strings.HasPrefix(address, "https://kubernetes.default")
}

// summarize sets an object's Summary. It must run before the object's values are left out.
func summarize(obj *Object) {
	if text, saved := obj.Annotations[summaryAnnotation]; saved {
		obj.Annotations = maps.Clone(obj.Annotations)
		delete(obj.Annotations, summaryAnnotation)
		if json.Unmarshal([]byte(text), &obj.Summary) != nil {
			obj.Summary = nil
		}
	}
	switch {
	case obj.IsHelmRecord() && obj.Labels["status"] != "superseded": // Helm uninstalls only the newest revision.
		if summary, err := summarizeRelease(obj); err == nil {
			obj.Summary = summary
		}
	case obj.Kind == "Secret" && obj.Labels["argocd.argoproj.io/secret-type"] == "cluster" && IsArgoLocalServer(dataOf(obj, "server")):
		obj.Summary = &Summary{LocalCluster: dataOf(obj, "name")}
	}
}

// annotationsWithSummary returns the annotations from which summarize restores an object's Summary.
func (o *Object) annotationsWithSummary(annotations map[string]string) (map[string]string, error) {
	if o.Summary == nil {
		return annotations, nil
	}
	text, err := json.Marshal(o.Summary)
	all := map[string]string{summaryAnnotation: string(text)}
	maps.Copy(all, annotations)
	return all, err
}

// dataOf returns one value of a Secret or ConfigMap, or nothing.
func dataOf(obj *Object, key string) string {
	if obj.Kind == "Secret" {
		var secret struct{ Data map[string][]byte }
		obj.Decode(&secret)
		return string(secret.Data[key])
	}
	var configMap struct{ Data map[string]string }
	obj.Decode(&configMap)
	return configMap.Data[key]
}

// managedPolicy is the part of a managedFields entry that names HelmPolicyAnnotation.
type managedPolicy struct {
	Metadata struct {
		Annotations struct {
			Policy *struct{} `json:"f:helm.sh/resource-policy"`
		} `json:"f:annotations"`
	} `json:"f:metadata"`
}

// notePolicyManager records a field manager if it wrote HelmPolicyAnnotation.
func notePolicyManager(obj *Object, manager string, fields []byte) {
	if !bytes.Contains(fields, []byte("resource-policy")) {
		return
	}
	var managed managedPolicy
	if json.Unmarshal(fields, &managed) == nil && managed.Metadata.Annotations.Policy != nil {
		obj.PolicyManagers = append(obj.PolicyManagers, manager)
	}
}
