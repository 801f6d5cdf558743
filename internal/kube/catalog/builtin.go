package catalog

import (
	"reflect"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	eventsv1 "k8s.io/api/events/v1"
	flowcontrolv1 "k8s.io/api/flowcontrol/v1"
	networkingv1 "k8s.io/api/networking/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	resourcev1 "k8s.io/api/resource/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	storagemigrationv1 "k8s.io/api/storagemigration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"kinship.dev/kinship/internal/kube/release"
)

var (
	everyVerb  = []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"}
	editVerbs  = []string{"get", "patch", "update"}
	createOnly = []string{"create"}

	status   = Subresource{Name: "status", Verbs: editVerbs}
	scale    = Subresource{Name: "scale", Verbs: editVerbs, Body: autoscalingv1.SchemeGroupVersion.WithKind("Scale")}
	binding  = Subresource{Name: "binding", Verbs: createOnly, Body: corev1.SchemeGroupVersion.WithKind("Binding")}
	eviction = Subresource{Name: "eviction", Verbs: createOnly, Body: policyv1.SchemeGroupVersion.WithKind("Eviction")}
	finalize = Subresource{Name: "finalize", Verbs: []string{"update"}}
	token    = Subresource{Name: "token", Verbs: createOnly, Body: authenticationv1.SchemeGroupVersion.WithKind("TokenRequest")}

	coreEvent  = namespaced[corev1.Event]("events", short("ev"), policy(Ignored))
	autoscaler = namespaced[autoscalingv2.HorizontalPodAutoscaler]("horizontalpodautoscalers", short("hpa"), inAll, with(status))
)

// builtinKinds is in discovery order, which decides how kubectl resolves an ambiguous name.
var builtinKinds = []*Kind{
	namespaced[corev1.Binding]("bindings", verbs(createOnly...)),
	clusterWide[corev1.ComponentStatus]("componentstatuses", short("cs"), verbs("get", "list")),
	namespaced[corev1.ConfigMap]("configmaps", short("cm")),
	namespaced[corev1.Endpoints]("endpoints", short("ep")), //nolint:staticcheck // Deprecated, but served.
	coreEvent,
	namespaced[corev1.LimitRange]("limitranges", short("limits")),
	clusterWide[corev1.Namespace]("namespaces", short("ns"), with(finalize, status),
		verbs("create", "delete", "get", "list", "patch", "update", "watch")),
	clusterWide[corev1.Node]("nodes", short("no"), with(status), streams(proxy("Node"))),
	namespaced[corev1.PersistentVolumeClaim]("persistentvolumeclaims", short("pvc"), with(status)),
	clusterWide[corev1.PersistentVolume]("persistentvolumes", short("pv"), with(status)),
	namespaced[corev1.Pod]("pods", short("po"), inAll,
		with(binding, editable("ephemeralcontainers"), eviction, editable("resize"), status),
		streams(podStream("attach", "Attach"), podStream("exec", "Exec"), Subresource{Name: "log", Verbs: []string{"get"}},
			podStream("portforward", "PortForward"), proxy("Pod"))),
	namespaced[corev1.PodTemplate]("podtemplates"),
	namespaced[corev1.ReplicationController]("replicationcontrollers", short("rc"), inAll, with(scale, status), policy(Orphan)),
	namespaced[corev1.ResourceQuota]("resourcequotas", short("quota"), with(status)),
	namespaced[corev1.Secret]("secrets"),
	namespaced[corev1.ServiceAccount]("serviceaccounts", short("sa"), with(token)),
	namespaced[corev1.Service]("services", short("svc"), inAll, with(status), streams(proxy("Service"))),

	clusterWide[apiregistrationv1.APIService]("apiservices", inExtensions, with(status)),

	namespaced[appsv1.ControllerRevision]("controllerrevisions"),
	namespaced[appsv1.DaemonSet]("daemonsets", short("ds"), inAll, with(status)),
	namespaced[appsv1.Deployment]("deployments", short("deploy"), inAll, with(scale, status)),
	namespaced[appsv1.ReplicaSet]("replicasets", short("rs"), inAll, with(scale, status)),
	namespaced[appsv1.StatefulSet]("statefulsets", short("sts"), inAll, with(scale, status)),

	namespaced[eventsv1.Event]("events", short("ev"), policy(Ignored), viewOf(coreEvent)),

	clusterWide[authenticationv1.SelfSubjectReview]("selfsubjectreviews", verbs(createOnly...)),
	clusterWide[authenticationv1.TokenReview]("tokenreviews", verbs(createOnly...)),

	namespaced[authorizationv1.LocalSubjectAccessReview]("localsubjectaccessreviews", verbs(createOnly...)),
	clusterWide[authorizationv1.SelfSubjectAccessReview]("selfsubjectaccessreviews", verbs(createOnly...)),
	clusterWide[authorizationv1.SelfSubjectRulesReview]("selfsubjectrulesreviews", verbs(createOnly...)),
	clusterWide[authorizationv1.SubjectAccessReview]("subjectaccessreviews", verbs(createOnly...)),

	autoscaler,
	namespaced[autoscalingv1.HorizontalPodAutoscaler]("horizontalpodautoscalers", short("hpa"), inAll, with(status), viewOf(autoscaler)),

	namespaced[batchv1.CronJob]("cronjobs", short("cj"), inAll, with(status)),
	namespaced[batchv1.Job]("jobs", inAll, with(status), policy(Orphan)),

	clusterWide[certificatesv1.CertificateSigningRequest]("certificatesigningrequests", short("csr"), with(editable("approval"), status)),
	clusterWide[certificatesv1.ClusterTrustBundle]("clustertrustbundles"),
	namespaced[certificatesv1.PodCertificateRequest]("podcertificaterequests", with(status)),

	clusterWide[networkingv1.IngressClass]("ingressclasses"),
	namespaced[networkingv1.Ingress]("ingresses", short("ing"), with(status)),
	clusterWide[networkingv1.IPAddress]("ipaddresses", short("ip")),
	namespaced[networkingv1.NetworkPolicy]("networkpolicies", short("netpol")),
	clusterWide[networkingv1.ServiceCIDR]("servicecidrs", with(status)),

	namespaced[policyv1.PodDisruptionBudget]("poddisruptionbudgets", short("pdb"), with(status)),

	clusterWide[rbacv1.ClusterRoleBinding]("clusterrolebindings"),
	clusterWide[rbacv1.ClusterRole]("clusterroles"),
	namespaced[rbacv1.RoleBinding]("rolebindings"),
	namespaced[rbacv1.Role]("roles"),

	clusterWide[storagev1.CSIDriver]("csidrivers"),
	clusterWide[storagev1.CSINode]("csinodes"),
	namespaced[storagev1.CSIStorageCapacity]("csistoragecapacities"),
	clusterWide[storagev1.StorageClass]("storageclasses", short("sc")),
	clusterWide[storagev1.VolumeAttachment]("volumeattachments", with(status)),
	clusterWide[storagev1.VolumeAttributesClass]("volumeattributesclasses", short("vac")),

	clusterWide[admissionv1.MutatingAdmissionPolicy]("mutatingadmissionpolicies", inExtensions),
	clusterWide[admissionv1.MutatingAdmissionPolicyBinding]("mutatingadmissionpolicybindings", inExtensions),
	clusterWide[admissionv1.MutatingWebhookConfiguration]("mutatingwebhookconfigurations", inExtensions),
	clusterWide[admissionv1.ValidatingAdmissionPolicy]("validatingadmissionpolicies", inExtensions, with(status)),
	clusterWide[admissionv1.ValidatingAdmissionPolicyBinding]("validatingadmissionpolicybindings", inExtensions),
	clusterWide[admissionv1.ValidatingWebhookConfiguration]("validatingwebhookconfigurations", inExtensions),

	clusterWide[apiextensionsv1.CustomResourceDefinition]("customresourcedefinitions", short("crd", "crds"), inExtensions, with(status)),
	clusterWide[schedulingv1.PriorityClass]("priorityclasses", short("pc")),
	namespaced[coordinationv1.Lease]("leases"),
	clusterWide[nodev1.RuntimeClass]("runtimeclasses"),
	namespaced[discoveryv1.EndpointSlice]("endpointslices"),

	clusterWide[resourcev1.DeviceClass]("deviceclasses"),
	clusterWide[resourcev1.DeviceTaintRule]("devicetaintrules", with(status)),
	namespaced[resourcev1.ResourceClaim]("resourceclaims", with(status)),
	namespaced[resourcev1.ResourceClaimTemplate]("resourceclaimtemplates"),
	clusterWide[resourcev1.ResourceSlice]("resourceslices"),

	clusterWide[flowcontrolv1.FlowSchema]("flowschemas", with(status)),
	clusterWide[flowcontrolv1.PriorityLevelConfiguration]("prioritylevelconfigurations", with(status)),

	clusterWide[storagemigrationv1.StorageVersionMigration]("storageversionmigrations", with(status)),
}

var (
	builtin      = New(builtinKinds)
	everyVersion = slices.Concat(builtinKinds, betaKinds)
	kindsByType  = indexByType(everyVersion)
)

// Builtin returns the catalog of a cluster of the default release that has no CustomResourceDefinitions.
func Builtin() *Catalog { return builtin }

// BuiltinIn is Builtin for any release.
func BuiltinIn(rel release.Release) *Catalog {
	if rel == (release.Release{}) {
		return builtin
	}
	c := New(slices.DeleteFunc(slices.Clone(everyVersion), func(kind *Kind) bool { return !rel.Serves(kind.GVR()) }))
	c.release = rel
	return c
}

// EveryVersion returns the built-in kinds that any release can serve. Do not change it.
func EveryVersion() []*Kind { return everyVersion }

// For returns the built-in kind whose objects have the type T, such as *corev1.Pod.
func For[T Object]() *Kind { return kindsByType[reflect.TypeFor[T]()] }

// Of returns the built-in kind of an object, or nil.
func Of(obj runtime.Object) *Kind { return kindsByType[reflect.TypeOf(obj)] }

// New returns an empty object of a built-in kind.
func (k *Kind) New() Object { return reflect.New(Scheme.AllKnownTypes()[k.GVK()]).Interface().(Object) }

func indexByType(kinds []*Kind) map[reflect.Type]*Kind {
	index := make(map[reflect.Type]*Kind, len(kinds))
	for _, kind := range kinds {
		index[reflect.TypeOf(kind.New())] = kind
	}
	return index
}

type trait func(*Kind)

func clusterWide[T any, P interface {
	*T
	Object
}](resource string, traits ...trait) *Kind {
	gvks, _, err := Scheme.ObjectKinds(P(new(T)))
	if err != nil {
		panic(err) // The kind's group is missing from Scheme.
	}
	gvk := gvks[0]
	kind := &Kind{
		Group: gvk.Group, Version: gvk.Version, Name: gvk.Kind, ListName: gvk.Kind + "List",
		Resource: resource, Singular: strings.ToLower(gvk.Kind), Verbs: everyVerb,
	}
	for _, apply := range traits {
		apply(kind)
	}
	return kind
}

func namespaced[T any, P interface {
	*T
	Object
}](resource string, traits ...trait) *Kind {
	return clusterWide[T, P](resource, slices.Concat(traits, []trait{func(k *Kind) { k.Namespaced = true }})...)
}

func editable(name string) Subresource { return Subresource{Name: name, Verbs: editVerbs} }

func podStream(name, options string) Subresource {
	return Subresource{Name: name, Verbs: []string{"create", "get"}, Body: corev1.SchemeGroupVersion.WithKind("Pod" + options + "Options")}
}

func proxy(to string) Subresource {
	verbs := []string{"create", "delete", "get", "patch", "update"}
	return Subresource{Name: "proxy", Verbs: verbs, Body: corev1.SchemeGroupVersion.WithKind(to + "ProxyOptions")}
}

func streams(subs ...Subresource) trait { return func(k *Kind) { k.Streams = subs } }
func short(names ...string) trait       { return func(k *Kind) { k.ShortNames = names } }
func verbs(names ...string) trait       { return func(k *Kind) { k.Verbs = names } }
func with(subs ...Subresource) trait    { return func(k *Kind) { k.Subresources = subs } }
func policy(p Policy) trait             { return func(k *Kind) { k.Policy = p } }
func viewOf(stored *Kind) trait         { return func(k *Kind) { k.ViewOf = stored } }
func inAll(k *Kind)                     { k.Categories = []string{"all"} }
func inExtensions(k *Kind)              { k.Categories = []string{"api-extensions"} }
