package podspec

import (
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

// scope holds what the fields of one Pod spec may refer to.
type scope struct {
	spec *corev1.PodSpec
	// pod is nil in a template.
	pod *metav1.ObjectMeta
	// volumes holds only the valid ones.
	volumes map[string]*corev1.VolumeSource
}

// ValidatePod checks a Pod's spec and the annotations that bear on it.
func ValidatePod(at check.At, pod *corev1.Pod) {
	ValidateAnnotations(at.Child("metadata", "annotations"), pod.Annotations, &pod.Spec)
	at = at.Child("spec")
	validateSpec(at, &pod.Spec, &pod.ObjectMeta)
	if pod.Spec.ServiceAccountName == "" {
		forbidTokens(at.Child("volumes"), pod.Spec.Volumes)
	}
	for i := range pod.Spec.Containers {
		validateImageSpacing(at.Child("containers").Index(i), pod.Spec.Containers[i].Image)
	}
	for i := range pod.Spec.InitContainers {
		validateImageSpacing(at.Child("initContainers").Index(i), pod.Spec.InitContainers[i].Image)
	}
	for i := range pod.Spec.EphemeralContainers {
		validateImageSpacing(at.Child("ephemeralContainers").Index(i), pod.Spec.EphemeralContainers[i].Image)
	}
}

func forbidTokens(list check.At, volumes []corev1.Volume) {
	for i := range volumes {
		if projected := volumes[i].Projected; projected != nil {
			for j, source := range projected.Sources {
				forbidIf(list.Index(i).Child("projected", "sources").Index(j), "serviceAccountToken", source.ServiceAccountToken != nil,
					"must not be specified when serviceAccountName is not set")
			}
		}
	}
}

// validateImageSpacing rejects whitespace around the image of a Pod's container. Templates are exempt.
func validateImageSpacing(container check.At, image string) {
	if strings.TrimSpace(image) != image {
		container.Child("image").Invalid(image, "must not have leading or trailing whitespace")
	}
}

// ValidateTemplate checks a template of Pods.
func ValidateTemplate(at check.At, template *corev1.PodTemplateSpec) {
	at.Child("labels").Labels(template.Labels)
	at.Child("annotations").Annotations(template.Annotations)
	ValidateAnnotations(at.Child("annotations"), template.Annotations, &template.Spec)
	validateSpec(at.Child("spec"), &template.Spec, nil)
	ValidateProfileAgreement(at.Child("spec"), template.Annotations, &template.Spec)
	if len(template.Spec.EphemeralContainers) > 0 {
		at.Child("spec", "ephemeralContainers").Forbidden("ephemeral containers not allowed in pod template")
	}
}

// ValidateLongRunning checks the template of a controller whose Pods are not meant to end.
func ValidateLongRunning(template check.At, spec *corev1.PodSpec, controller string) {
	check.OneOf(template.Child("spec", "restartPolicy"), spec.RestartPolicy, corev1.RestartPolicyAlways)
	if spec.ActiveDeadlineSeconds != nil {
		template.Child("spec", "activeDeadlineSeconds").Forbidden("activeDeadlineSeconds in " + controller + " is not Supported")
	}
}

func validateSpec(at check.At, spec *corev1.PodSpec, pod *metav1.ObjectMeta) {
	s := scope{spec: spec, pod: pod, volumes: map[string]*corev1.VolumeSource{}}
	s.validateVolumes(at.Child("volumes"))
	s.validateResourceClaims(at.Child("resourceClaims"))
	s.validateContainers(at)
	s.validatePodResources(at)
	check.RequiredOneOf(at.Child("restartPolicy"), spec.RestartPolicy,
		corev1.RestartPolicyAlways, corev1.RestartPolicyOnFailure, corev1.RestartPolicyNever)
	if spec.ActiveDeadlineSeconds != nil {
		check.Between(at.Child("activeDeadlineSeconds"), *spec.ActiveDeadlineSeconds, 1, math.MaxInt32)
	}
	for i, gate := range spec.ReadinessGates {
		at.Child("readinessGates").Index(i).Child("conditionType").QualifiedName(string(gate.ConditionType))
	}
	subdomainIfSet(at.Child("serviceAccountName"), spec.ServiceAccountName)
	if spec.RuntimeClassName != nil {
		at.Child("runtimeClassName").DNSSubdomain(*spec.RuntimeClassName)
	}
	s.validateNetwork(at)
	validateScheduling(at, spec)
	validatePodSecurity(at, spec)
	validateOS(at, spec)
}

func subdomainIfSet(at check.At, name string) {
	if name != "" {
		at.DNSSubdomain(name)
	}
}

// eachContainer visits the init, regular and ephemeral containers of the spec at the given field.
func eachContainer(at check.At, spec *corev1.PodSpec, visit func(check.At, *corev1.Container)) {
	for i := range spec.InitContainers {
		visit(at.Child("initContainers").Index(i), &spec.InitContainers[i])
	}
	for i := range spec.Containers {
		visit(at.Child("containers").Index(i), &spec.Containers[i])
	}
	for i := range spec.EphemeralContainers {
		visit(at.Child("ephemeralContainers").Index(i), asContainer(&spec.EphemeralContainers[i]))
	}
}

// choice checks the members of a union, of which only the first that is set counts.
type choice struct {
	at     check.At
	excess string
	count  int
}

// takes reports whether this is the first member that is set, and so should be validated. It forbids any later one.
func (c *choice) takes(name string, set bool) bool {
	if !set {
		return false
	}
	c.count++
	if c.count > 1 {
		c.at.Child(name).Forbidden(c.excess)
	}
	return c.count == 1
}

func countTrue(conditions ...bool) (count int) {
	for _, condition := range conditions {
		if condition {
			count++
		}
	}
	return count
}

// forbidIf refuses a field of at if it is set.
func forbidIf(at check.At, name string, set bool, detail string) {
	if set {
		at.Child(name).Forbidden(detail)
	}
}
