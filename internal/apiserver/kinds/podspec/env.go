package podspec

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

const onlyOneSource = "may not have more than one field specified at a time"

// The fields of a Pod that the downward API offers.
var (
	envFields = []string{
		"metadata.name", "metadata.namespace", "metadata.uid", "spec.nodeName", "spec.serviceAccountName",
		"status.hostIP", "status.hostIPs", "status.podIP", "status.podIPs",
	}
	fileFields = []string{"metadata.annotations", "metadata.labels", "metadata.name", "metadata.namespace", "metadata.uid"}
	// The downward API never offers these, but Kubernetes recognizes them and so gives a different error.
	withheldFields = []string{"spec.restartPolicy", "spec.schedulerName", "status.phase"}

	exposedResources = []string{
		"limits.cpu", "limits.ephemeral-storage", "limits.memory", "requests.cpu", "requests.ephemeral-storage", "requests.memory",
	}
	byteDivisors = []string{"1", "1k", "1M", "1G", "1T", "1P", "1E", "1Ki", "1Mi", "1Gi", "1Ti", "1Pi", "1Ei"}
)

func (s *scope) validateEnv(list check.At, vars []corev1.EnvVar) {
	for i, env := range vars {
		at := list.Index(i)
		if name := at.Child("name"); name.Present(env.Name) {
			name.Format(env.Name, validation.IsRelaxedEnvVarName)
		}
		if env.ValueFrom != nil {
			s.validateValueFrom(at.Child("valueFrom"), env)
		}
	}
}

func (s *scope) validateValueFrom(at check.At, env corev1.EnvVar) {
	from := env.ValueFrom
	if from.FieldRef != nil {
		validateFieldRef(at.Child("fieldRef"), from.FieldRef, envFields)
	}
	if from.ResourceFieldRef != nil {
		validateResourceFieldRef(at.Child("resourceFieldRef"), from.ResourceFieldRef)
	}
	if ref := from.ConfigMapKeyRef; ref != nil {
		validateKeyRef(at.Child("configMapKeyRef"), ref.Name, ref.Key)
	}
	if ref := from.SecretKeyRef; ref != nil {
		validateKeyRef(at.Child("secretKeyRef"), ref.Name, ref.Key)
	}
	if from.FileKeyRef != nil {
		s.validateFileKeyRef(at.Child("fileKeyRef"), from.FileKeyRef)
	}
	sources := countTrue(from.FieldRef != nil, from.ResourceFieldRef != nil, from.ConfigMapKeyRef != nil,
		from.SecretKeyRef != nil, from.FileKeyRef != nil)
	switch {
	case sources == 0 && !at.Release().Enabled("EnvFiles"):
		at.Invalid("", "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`")
	case sources == 0:
		at.Invalid("", "must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef`, `secretKeyRef` or `fileKeyRef`")
	case env.Value != "":
		at.Invalid("", "may not be specified when `value` is not empty")
	case sources > 1:
		at.Invalid("", onlyOneSource)
	}
}

func validateKeyRef(at check.At, name, key string) {
	at.Child("name").DNSSubdomain(name)
	if at := at.Child("key"); at.Present(key) {
		at.Format(key, validation.IsConfigMapKey)
	}
}

func (s *scope) validateFileKeyRef(at check.At, ref *corev1.FileKeySelector) {
	if key := at.Child("key"); key.Present(ref.Key) {
		key.Format(ref.Key, validation.IsRelaxedEnvVarName)
	}
	if path := at.Child("path"); path.Present(ref.Path) {
		validateNoBacksteps(path, ref.Path)
	}
	name := at.Child("volumeName")
	if name.Present(ref.VolumeName) {
		name.DNSLabel(ref.VolumeName)
	}
	if volume := s.volumes[ref.VolumeName]; volume == nil {
		name.NotFound(ref.VolumeName)
	} else if volume.EmptyDir == nil {
		name.Invalid(ref.VolumeName, "referenced volume must be of type emptyDir")
	}
}

func validateFieldRef(parent check.At, ref *corev1.ObjectFieldSelector, offered []string) {
	at, path := parent.Child("fieldPath"), ref.FieldPath
	if !at.Present(path) {
		return
	}
	unknown := func(why string) { at.Invalid(path, "error converting fieldPath: "+why) }
	field, key, subscripted := splitSubscript(path)
	if field == "spec.host" && !subscripted {
		field = "spec.nodeName"
	}
	switch {
	case ref.APIVersion != "v1":
		unknown("unsupported pod version: " + ref.APIVersion)
	case subscripted && field == "metadata.annotations":
		parent.QualifiedName(strings.ToLower(key))
	case subscripted && field == "metadata.labels":
		parent.QualifiedName(key)
	case subscripted:
		unknown("field label does not support subscript: " + path)
	case slices.Contains(envFields, field) || slices.Contains(fileFields, field) || slices.Contains(withheldFields, field):
		check.OneOf(at, field, offered...)
	default:
		unknown("field label not supported: " + path)
	}
}

// splitSubscript splits a path of the form field['key'].
func splitSubscript(path string) (field, key string, subscripted bool) {
	if open, closed := strings.CutSuffix(path, "']"); closed {
		if field, key, found := strings.Cut(open, "['"); found && field != "" {
			return field, key, true
		}
	}
	return path, "", false
}

func validateResourceFieldRef(at check.At, ref *corev1.ResourceFieldSelector) {
	if !exposesHugePages(ref) {
		check.RequiredOneOf(at.Child("resource"), ref.Resource, exposedResources...)
	}
	validateDivisor(at, ref)
}

func exposesHugePages(ref *corev1.ResourceFieldSelector) bool {
	side, name, _ := strings.Cut(ref.Resource, ".")
	return (side == "limits" || side == "requests") && isHugePages(corev1.ResourceName(name))
}

func validateDivisor(at check.At, ref *corev1.ResourceFieldSelector) {
	_, name, _ := strings.Cut(ref.Resource, ".")
	hugePages := exposesHugePages(ref)
	if known := hugePages || slices.Contains(exposedResources, ref.Resource); !known || ref.Divisor.IsZero() {
		return
	}
	divisor := ref.Divisor // Copy it, since Quantity.String modifies its receiver.
	switch name {
	case string(corev1.ResourceCPU):
		if text := divisor.String(); text != "1m" && text != "1" {
			at.Child("divisor").Invalid(ref.Resource, "only divisor's values 1m and 1 are supported with the cpu resource")
		}
		return
	case string(corev1.ResourceEphemeralStorage):
		name = "local ephemeral storage"
	}
	if hugePages {
		name = "hugepages"
	}
	if !slices.Contains(byteDivisors, divisor.String()) {
		at.Child("divisor").Invalid(ref.Resource,
			fmt.Sprintf("only divisor's values %s are supported with the %s resource", strings.Join(byteDivisors, ", "), name))
	}
}

func validateEnvFrom(list check.At, sources []corev1.EnvFromSource) {
	for i, source := range sources {
		at := list.Index(i)
		if source.Prefix != "" {
			at.Child("prefix").Format(source.Prefix, validation.IsRelaxedEnvVarName)
		}
		if source.ConfigMapRef != nil {
			validateEnvSourceName(at.Child("configMapRef", "name"), source.ConfigMapRef.Name)
		}
		if source.SecretRef != nil {
			validateEnvSourceName(at.Child("secretRef", "name"), source.SecretRef.Name)
		}
		switch countTrue(source.ConfigMapRef != nil, source.SecretRef != nil) {
		case 0:
			list.Invalid("", "must specify one of: `configMapRef` or `secretRef`")
		case 2:
			list.Invalid("", onlyOneSource)
		}
	}
}

// validateEnvSourceName lets a name end in a dash, as Kubernetes does here.
func validateEnvSourceName(at check.At, name string) {
	if at.Present(name) {
		at.Format(name, func(name string) []string { return apivalidation.NameIsDNSSubdomain(name, true) })
	}
}
