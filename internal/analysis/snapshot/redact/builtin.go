package redact

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/usage"
	"kinship.dev/kinship/internal/kube/catalog"
)

// A built-in object keeps its shape, so that a rehearsal's controllers can make valid Pods from it. Its numbers,
// booleans, times, quantities and enums stay. A plain string stays only if its field is listed here, by its JSON
// name in any type, or as GoType.name. Fields that the Go type lacks are dropped.
var keptFields = strings.Fields(`
	name generateName namespace namespaces uid kind apiVersion apiGroup group version resource subresource resourceVersion fieldPath
	finalizers type reason labels matchLabels selector nodeSelector key operator values topologyKey topologyKeys
	matchLabelKeys mismatchLabelKeys

	className claimName containerName ingressClassName nodeName nominatedNodeName persistentVolumeName policyName priorityClassName
	resourceClaimName resourceClaimTemplateName runtimeClassName schedulerName secretName serviceAccount serviceAccountName serviceName
	signerName storageClassName targetContainerName volumeName volumeAttributesClassName currentVolumeAttributesClassName
	targetVolumeAttributesClassName podGroupName attacher controller driver driverName provisioner managedBy loadBalancerClass
	component reportingComponent reportingController

	image hostname subdomain mountPath subPath subPathExpr devicePath terminationMessagePath localhostProfile
	ImageVolumeSource.reference SELinuxOptions.type Sysctl.value Taint.value Toleration.value
	ClusterTrustBundleProjection.path DownwardAPIVolumeFile.path HostPathVolumeSource.path KeyToPath.path LocalVolumeSource.path
	NFSVolumeSource.path ServiceAccountTokenProjection.path ISCSIVolumeSource.iqn ISCSIVolumeSource.initiatorName

	ip hostIP podIP podCIDR podCIDRs clusterIP clusterIPs cidrs addresses nameservers zone appProtocol
	externalName IngressRule.host NodeAddress.address

	deviceClassName extendedResourceName counterSet bindingConditions bindingFailureConditions shareID requests requestName
	AllocatedDeviceStatus.pool AllocatedDeviceStatus.device DeviceTaintSelector.pool DeviceTaintSelector.device NetworkDeviceData.ips
	DeviceRequestAllocationResult.request DeviceRequestAllocationResult.pool DeviceRequestAllocationResult.device
	ContainerExtendedResourceRequest.resourceName
	CELDeviceSelector.expression DeviceAttribute.string DeviceTaint.value DeviceToleration.value

	schedule timeZone currentRevision updateRevision completedIndexes failedIndexes succeededIndexes

	verbs apiGroups apiVersions resources resourceNames nonResourceURLs admissionReviewVersions
	MatchCondition.expression Validation.expression Variable.expression
`)

// neutralCEL replaces the expressions that write values or quote them. A placeholder would not compile, and so
// would make its policy refuse every request.
var neutralCEL = map[string]string{
	"ApplyConfiguration.expression":   "Object{}",
	"JSONPatch.expression":            "[]",
	"AuditAnnotation.valueExpression": "'" + placeholder + "'",
	"Validation.messageExpression":    "",
}

// revisionData is what StatefulSets and DaemonSets put in a ControllerRevision.
type revisionData struct {
	Spec struct {
		Template revisionTemplate `json:"template"`
	} `json:"spec"`
}

type revisionTemplate struct {
	corev1.PodTemplateSpec
	Patch string `json:"$patch"`
}

// field is one of a built-in type's fields.
type field struct {
	typ reflect.Type
	// name is the JSON name, and id is GoType.name.
	name, id string
	kept     bool
}

// position is where a value lies.
type position struct {
	field
	// key is the map key, or else the field's name. item is the name of the enclosing list item, such as an env variable.
	key, item  string
	inTemplate bool
}

// builtinType returns the Go type to read an object by, or nil. A retired version is read as the current one. A CRD is
// left to the stricter list for custom kinds, which drops its schema, since defaults and examples hold values.
func builtinType(obj *snapshot.Object) reflect.Type {
	if obj.Type.Origin != snapshot.Builtin || obj.Is(snapshot.CustomResourceDefinition) {
		return nil
	}
	kind := catalog.Builtin().ByKind(obj.GroupVersionKind())
	if kind == nil {
		kind = catalog.Builtin().Preferred(obj.Type.GVR().GroupResource())
	}
	if kind == nil {
		return nil
	}
	return reflect.TypeOf(kind.New()).Elem()
}

func (r *Redactor) fieldsOf(typ reflect.Type) map[string]field {
	if fields, known := r.structs[typ]; known {
		return fields
	}
	fields := map[string]field{}
	for f := range typ.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		switch id := typ.Name() + "." + name; {
		case name == "" && f.Anonymous:
			maps.Copy(fields, r.fieldsOf(f.Type))
		case id == "MutatingAdmissionPolicySpec.variables", id == "ObjectMeta.managedFields": // Nothing that stays reads them.
		default:
			fields[name] = field{f.Type, name, id, slices.Contains(keptFields, name) || slices.Contains(keptFields, id)}
		}
	}
	r.structs[typ] = fields
	return fields
}

func (r *Redactor) builtinStruct(object map[string]any, typ reflect.Type, inTemplate bool) map[string]any {
	inTemplate = inTemplate || typ == reflect.TypeFor[corev1.PodTemplateSpec]() || typ == reflect.TypeFor[revisionTemplate]()
	fields := r.fieldsOf(typ)
	item, _ := object["name"].(string)
	kept := make(map[string]any, len(object))
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if f, known := fields[name]; known {
			if value := r.builtinValue(object[name], f.typ, position{f, name, item, inTemplate}); value != nil {
				kept[name] = value
			}
		}
	}
	return kept
}

// builtinValue returns nil for a value that does not fit its type.
func (r *Redactor) builtinValue(value any, typ reflect.Type, at position) any {
	if typ.Kind() == reflect.Pointer {
		typ = typ.Elem()
	}
	switch typ {
	case reflect.TypeFor[runtime.RawExtension]():
		typ = reflect.TypeFor[revisionData]()
	case reflect.TypeFor[[]byte]():
		return ""
	case reflect.TypeFor[metav1.Time](), reflect.TypeFor[metav1.MicroTime](), reflect.TypeFor[resource.Quantity](),
		reflect.TypeFor[intstr.IntOrString]():
		if text, err := json.Marshal(value); err != nil || json.Unmarshal(text, reflect.New(typ).Interface()) != nil {
			return nil
		}
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		if typ.Kind() == reflect.Struct {
			return r.builtinStruct(value, typ, at.inTemplate)
		}
		if typ.Kind() == reflect.Map {
			return r.builtinMap(value, typ.Elem(), at)
		}
	case []any:
		if typ.Kind() == reflect.Slice {
			return r.builtinList(value, typ.Elem(), at)
		}
	case string:
		if typ == reflect.TypeFor[string]() {
			return r.builtinString(value, at)
		}
		if typ.Kind() == reflect.String {
			return value // An enum, a UID or the name of a resource.
		}
	default:
		if zero := reflect.Zero(typ); zero.CanInt() || typ.Kind() == reflect.Bool {
			return value
		}
		if value != nil && typ == reflect.TypeFor[string]() {
			return r.builtinString(fmt.Sprint(value), at) // A manifest may have a number where a string belongs.
		}
	}
	return nil
}

func (r *Redactor) builtinMap(values map[string]any, elem reflect.Type, at position) map[string]any {
	kept := make(map[string]any, len(values))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		at.key = key
		if value := r.builtinValue(values[key], elem, at); value != nil && isKey(key) {
			kept[key] = value
		}
	}
	return kept
}

func (r *Redactor) builtinList(items []any, elem reflect.Type, at position) []any {
	kept := make([]any, 0, len(items))
	for i, item := range items {
		// kinship why identifies a finalizer's controller by a program whose name is that of the finalizer's field manager.
		if program, ok := item.(string); ok && i == 0 && at.id == "Container.command" && r.managers[path.Base(program)] {
			kept = append(kept, path.Base(program))
		} else if value := r.builtinValue(item, elem, at); value != nil {
			kept = append(kept, value)
		}
	}
	return kept
}

func (r *Redactor) builtinString(value string, at position) string {
	if neutral, isCEL := neutralCEL[at.id]; isCEL {
		return neutral
	}
	switch {
	case at.name == "reason" && !isKeyword(value):
		return r.message(value)
	case value == "", r.isReadByAdmission(at.key, value):
		return value
	case at.kept, at.id == "StorageClass.parameters" && usage.NamesSecret(at.key):
		return r.keptString(value, at.field)
	case at.name == "annotations" && snapshot.IsSafeAnnotation(at.key), at.name == "$patch" && value == "replace":
		return value
	case at.name == "volumeAttributes" && slices.Contains([]string{"clusterID", "pool", "fsName"}, at.key):
		return r.keptString(value, at.field) // These tie a PV to its part of a Ceph cluster.
	case at.name == "message", at.name == "note":
		return r.message(value)
	case at.id == "WebhookClientConfig.url":
		return r.serverURL(value)
	case at.inTemplate:
		// Controllers tell revisions apart by their templates, so those that differed must still differ.
		return r.numbered(at.id+" "+at.key+" "+at.item, value)
	}
	return placeholder
}
