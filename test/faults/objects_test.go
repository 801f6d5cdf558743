//go:build e2e

package faults

import (
	"maps"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// fields is a JSON object to send.
type fields = map[string]any

type kind struct {
	apiVersion, name string
	clusterScoped    bool
}

const group = "faults.test"

var (
	configMaps   = kind{"v1", "ConfigMap", false}
	secrets      = kind{"v1", "Secret", false}
	events       = kind{"events.k8s.io/v1", "Event", false}
	pods         = kind{"v1", "Pod", false}
	services     = kind{"v1", "Service", false}
	namespaces   = kind{"v1", "Namespace", true}
	deployments  = kind{"apps/v1", "Deployment", false}
	replicaSets  = kind{"apps/v1", "ReplicaSet", false}
	statefulSets = kind{"apps/v1", "StatefulSet", false}
	daemonSets   = kind{"apps/v1", "DaemonSet", false}
	revisions    = kind{"apps/v1", "ControllerRevision", false}
	jobs         = kind{"batch/v1", "Job", false}
	leases       = kind{"coordination.k8s.io/v1", "Lease", false}
	definitions  = kind{"apiextensions.k8s.io/v1", "CustomResourceDefinition", true}
	widgets      = kind{group + "/v1", "Widget", false}
	cells        = kind{group + "/v1", "Cell", true}
)

func (k kind) plural() string { return strings.ToLower(k.name) + "s" }
func (k kind) group() string  { return strings.TrimSuffix(k.apiVersion, "/v1") }

// definitionName returns the name of a custom kind's CRD.
func (k kind) definitionName() string { return k.plural() + "." + k.group() }

// in returns the collection's path in a namespace, or in all namespaces if that is "".
func (k kind) in(namespace string) string {
	path := "/apis/" + k.apiVersion
	if k.apiVersion == "v1" {
		path = "/api/v1"
	}
	if namespace != "" && !k.clusterScoped {
		path += "/namespaces/" + namespace
	}
	return path + "/" + k.plural()
}

func (k kind) at(namespace, name string) string { return k.in(namespace) + "/" + name }

// manifest adds the kind and metadata to the rest of an object.
func (k kind) manifest(meta metav1.ObjectMeta, rest fields) fields {
	manifest := fields{"apiVersion": k.apiVersion, "kind": k.name, "metadata": meta}
	maps.Copy(manifest, rest)
	return manifest
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func (k kind) definition() fields {
	scope := "Namespaced"
	if k.clusterScoped {
		scope = "Cluster"
	}
	schema := fields{"openAPIV3Schema": fields{"type": "object", "x-kubernetes-preserve-unknown-fields": true}}
	return definitions.manifest(named(k.definitionName()), fields{"spec": fields{
		"group": k.group(), "scope": scope, "names": fields{"kind": k.name, "plural": k.plural()},
		"versions": []fields{{"name": "v1", "served": true, "storage": true, "schema": schema}},
	}})
}

// object has what the checks read, of any kind.
type object struct {
	kind kind
	Meta struct {
		Name, Namespace   string
		UID               types.UID
		Revision          int64 `json:"resourceVersion,string"`
		Generation        int64
		DeletionTimestamp string
		Finalizers        []string
		OwnerReferences   []metav1.OwnerReference
	} `json:"metadata"`
	Data struct{ Value, Ballast string }
	Spec struct {
		Replicas                  int
		Containers                []struct{ Image string }
		ClusterIP, HolderIdentity string
		AcquireTime               time.Time
		Ports                     []struct{ NodePort int }
	}
	Status struct {
		ObservedGeneration                                      int64
		Replicas, ReadyReplicas, NumberReady, Succeeded, Failed int
		Phase, PodIP, CompletionTime                            string
	}
}

func (o *object) String() string    { return o.kind.name + "/" + o.Meta.Namespace + "/" + o.Meta.Name }
func (o *object) path() string      { return o.kind.at(o.Meta.Namespace, o.Meta.Name) }
func (o *object) terminating() bool { return o.Meta.DeletionTimestamp != "" }

func (o *object) reference(blocks bool) metav1.OwnerReference {
	return metav1.OwnerReference{
		APIVersion:         o.kind.apiVersion,
		Kind:               o.kind.name,
		Name:               o.Meta.Name,
		UID:                o.Meta.UID,
		BlockOwnerDeletion: &blocks,
	}
}

type listing struct {
	Meta struct {
		Revision int64 `json:"resourceVersion,string"`
	} `json:"metadata"`
	Items []*object
}
