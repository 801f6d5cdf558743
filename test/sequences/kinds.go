package main

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

type kind struct {
	apiVersion, name, plural string
	clusterScoped            bool
	// fields are the paths that are compared, beyond metadata.
	fields string
}

const (
	customGroup      = "sequences.example.com"
	admissionVersion = "admissionregistration.k8s.io/v1"
	setFields        = "spec.replicas status.replicas status.readyReplicas status.availableReplicas "
)

var (
	namespace      = &kind{"v1", "Namespace", "namespaces", true, "status.phase"}
	serviceAccount = &kind{"v1", "ServiceAccount", "serviceaccounts", false, ""}
	configMap      = &kind{"v1", "ConfigMap", "configmaps", false, "data.key"}
	secret         = &kind{"v1", "Secret", "secrets", false, "data.key"}
	pod            = &kind{"v1", "Pod", "pods", false, "status.phase status.qosClass"}
	replicaSet     = &kind{"apps/v1", "ReplicaSet", "replicasets", false, setFields + "status.fullyLabeledReplicas"}
	replicationSet = &kind{"v1", "ReplicationController", "replicationcontrollers", false, replicaSet.fields}
	deployment     = &kind{"apps/v1", "Deployment", "deployments", false, setFields + "status.updatedReplicas status.unavailableReplicas"}
	statefulSet    = &kind{"apps/v1", "StatefulSet", "statefulsets", false,
		setFields + "status.currentReplicas status.updatedReplicas status.currentRevision status.updateRevision"}
	daemonSet = &kind{"apps/v1", "DaemonSet", "daemonsets", false, "status.desiredNumberScheduled status.currentNumberScheduled " +
		"status.updatedNumberScheduled status.numberReady status.numberAvailable status.numberUnavailable status.numberMisscheduled"}
	revision = &kind{"apps/v1", "ControllerRevision", "controllerrevisions", false, "revision"}
	job      = &kind{"batch/v1", "Job", "jobs", false,
		"spec.parallelism spec.suspend status.active status.ready status.terminating status.succeeded status.failed"}
	service   = &kind{"v1", "Service", "services", false, "spec.selector.app"}
	endpoints = &kind{"v1", "Endpoints", "endpoints", false, ""}
	slice     = &kind{"discovery.k8s.io/v1", "EndpointSlice", "endpointslices", false, ""}
	claim     = &kind{"v1", "PersistentVolumeClaim", "persistentvolumeclaims", false,
		"spec.volumeName status.phase status.accessModes status.capacity.storage"}
	volume        = &kind{"v1", "PersistentVolume", "persistentvolumes", true, "spec.claimRef.name status.phase"}
	ingressClass  = &kind{"networking.k8s.io/v1", "IngressClass", "ingressclasses", true, ""}
	node          = &kind{"v1", "Node", "nodes", true, "spec.unschedulable"}
	priorityClass = &kind{"scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", true, "value"}
	widget        = &kind{customGroup + "/v1", "Widget", "widgets", false, "spec.key"}
	cell          = &kind{customGroup + "/v1", "Cell", "cells", true, "spec.key"}

	storageClass  = &kind{"storage.k8s.io/v1", "StorageClass", "storageclasses", true, ""}
	csiDriver     = &kind{"storage.k8s.io/v1", "CSIDriver", "csidrivers", true, ""}
	attachment    = &kind{"storage.k8s.io/v1", "VolumeAttachment", "volumeattachments", true, "spec.attacher status.attached"}
	quota         = &kind{"v1", "ResourceQuota", "resourcequotas", false, "status.hard status.used"}
	limitRange    = &kind{"v1", "LimitRange", "limitranges", false, "spec.limits"}
	policy        = &kind{admissionVersion, "ValidatingAdmissionPolicy", "validatingadmissionpolicies", true, "status.observedGeneration"}
	policyBinding = &kind{admissionVersion, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings", true, ""}
	event         = &kind{"v1", "Event", "events", false, ""}

	// Those that give a template's hash its meaning come before Pods.
	kinds = []*kind{
		namespace, serviceAccount, configMap, secret, deployment, replicaSet, replicationSet, statefulSet, daemonSet, revision,
		job, pod, service, endpoints, slice, claim, volume, ingressClass, node, priorityClass, widget, cell,
		storageClass, csiDriver, attachment, quota, limitRange, policy, policyBinding, event,
	}
	// offspring has, for each kind, the kinds that its controller creates.
	offspring = map[*kind][]*kind{
		namespace: {serviceAccount, configMap}, deployment: {replicaSet, pod}, replicaSet: {pod}, replicationSet: {pod}, job: {pod},
		statefulSet: {revision, pod, claim}, daemonSet: {revision, pod}, service: {endpoints, slice}, node: {attachment},
	}
	definitions = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
)

func (k *kind) is(others ...*kind) bool { return slices.Contains(others, k) }

func (k *kind) custom() bool { return k.is(widget, cell) }

// inert reports whether no controller but the collector acts on the kind.
func (k *kind) inert() bool { return k.is(configMap, secret, ingressClass, widget, cell) }

func (k *kind) resource() schema.GroupVersionResource {
	return schema.FromAPIVersionAndKind(k.apiVersion, k.name).GroupVersion().WithResource(k.plural)
}

// definition returns a custom kind's CustomResourceDefinition, as YAML flow text.
func (k *kind) definition() string {
	scope := "Namespaced"
	if k.clusterScoped {
		scope = "Cluster"
	}
	return fmt.Sprintf("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %s.%s}, "+
		"spec: {group: %[2]s, scope: %s, names: {kind: %s, plural: %[1]s}, versions: [{name: v1, served: true, storage: true, "+
		"schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}", k.plural, customGroup, scope, k.name)
}

// The namespaces of a sequence. As in a scenario, $NS also starts the name of each cluster-scoped object.
const (
	home = "$NS"
	away = "$NS-b"
)

// id identifies an object in the same way on both clusters.
type id struct {
	kind            *kind
	namespace, name string
}

func (i id) String() string {
	if i.namespace == away {
		return i.kind.name + "/" + away + "/" + i.name
	}
	return i.kind.name + "/" + i.name
}

// generated reports whether the name has a part that each cluster chooses for itself.
func (i id) generated() bool { return strings.ContainsAny(i.name, "*#") }
