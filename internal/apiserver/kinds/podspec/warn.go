package podspec

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kinship.dev/kinship/internal/kube/podscript"
)

// warner gathers the warnings about one Pod or template.
type warner struct {
	// root is the template's path with a final dot, or empty for a Pod.
	root     string
	warnings []string
}

// warn adds a warning, whose format starts with a path below the root.
func (w *warner) warn(format string, args ...any) {
	w.warnings = append(w.warnings, w.root+fmt.Sprintf(format, args...))
}

// Warn returns the warnings about a new Pod.
func Warn(pod *corev1.Pod) []string { return warnBelow("", pod.Annotations, &pod.Spec) }

// WarnTemplate returns the warnings about the template at a dotted path.
func WarnTemplate(path string, template *corev1.PodTemplateSpec) []string {
	return warnBelow(path+".", template.Annotations, &template.Spec)
}

// WarnScript returns warnings about Pod script annotations that a simulated node cannot parse.
func WarnScript(annotations map[string]string) []string {
	_, problems := podscript.Parse(annotations)
	for i, problem := range problems {
		problems[i] = "kinship: " + problem
	}
	return problems
}

// WarnName warns if a name is not a DNS label. use says where the name ends up, such as "the Pod's hostname".
func WarnName(name, use string) []string {
	if len(name) <= validation.DNS1123LabelMaxLength && !strings.Contains(name, ".") {
		return nil
	}
	return []string{fmt.Sprintf("metadata.name: this is used in %s, which can result in surprising behavior; a DNS label is recommended: %v",
		use, validation.IsDNS1123Label(name))}
}

func warnBelow(root string, annotations map[string]string, spec *corev1.PodSpec) []string {
	w := warner{root: root}
	w.nodeLabels(spec)
	w.annotations(annotations, spec)
	w.volumes(spec.Volumes)
	w.duplicates(spec)
	w.containers("initContainers", spec.InitContainers)
	w.containers("containers", spec.Containers)
	w.ports(spec.Containers)
	if grace := spec.TerminationGracePeriodSeconds; grace != nil && *grace < 0 {
		w.warn("spec.terminationGracePeriodSeconds: must be >= 0; negative values are invalid and will be treated as 1")
	}
	if spec.Affinity != nil {
		w.podAffinity("podAffinity", spec.Affinity.PodAffinity)
		w.podAffinity("podAntiAffinity", (*corev1.PodAffinity)(spec.Affinity.PodAntiAffinity))
	}
	if spec.DNSConfig != nil {
		for i, server := range spec.DNSConfig.Nameservers {
			w.address(fmt.Sprintf("spec.dnsConfig.nameservers[%d]", i), server)
		}
	}
	for i, alias := range spec.HostAliases {
		w.address(fmt.Sprintf("spec.hostAliases[%d].ip", i), alias.IP)
	}
	return append(w.warnings, WarnScript(annotations)...)
}

func (w *warner) address(path, ip string) {
	w.warnings = append(w.warnings, validation.GetWarningsForIP(field.NewPath(w.root+path), ip)...)
}

// retiredNodeLabels maps each deprecated node label to its warning.
var retiredNodeLabels = map[string]string{
	"beta.kubernetes.io/arch":                  `deprecated since v1.14; use "kubernetes.io/arch" instead`,
	"beta.kubernetes.io/os":                    `deprecated since v1.14; use "kubernetes.io/os" instead`,
	"beta.kubernetes.io/instance-type":         `deprecated since v1.17; use "node.kubernetes.io/instance-type" instead`,
	"failure-domain.beta.kubernetes.io/region": `deprecated since v1.17; use "topology.kubernetes.io/region" instead`,
	"failure-domain.beta.kubernetes.io/zone":   `deprecated since v1.17; use "topology.kubernetes.io/zone" instead`,
	"node-role.kubernetes.io/master":           `use "node-role.kubernetes.io/control-plane" instead`,
}

func (w *warner) nodeLabels(spec *corev1.PodSpec) {
	for key := range spec.NodeSelector {
		if advice, retired := retiredNodeLabels[key]; retired {
			w.warn("spec.nodeSelector[%s]: %s", key, advice)
		}
	}
	if spec.Affinity != nil && spec.Affinity.NodeAffinity != nil {
		nodes := spec.Affinity.NodeAffinity
		if required := nodes.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
			for i, term := range required.NodeSelectorTerms {
				w.nodeTerm(fmt.Sprintf("spec.affinity.nodeAffinity.%s.nodeSelectorTerms[%d]", RequiredTerms, i), term)
			}
		}
		for i, term := range nodes.PreferredDuringSchedulingIgnoredDuringExecution {
			w.nodeTerm(fmt.Sprintf("spec.affinity.nodeAffinity.%s[%d].preference", preferredTerms, i), term.Preference)
		}
	}
	for i, constraint := range spec.TopologySpreadConstraints {
		if advice, retired := retiredNodeLabels[constraint.TopologyKey]; retired {
			w.warn("spec.topologySpreadConstraints[%d].topologyKey: %s is %s", i, constraint.TopologyKey, advice)
		}
		w.nullSelector(constraint.LabelSelector, "spec.topologySpreadConstraints[%d]", i)
	}
}

func (w *warner) nodeTerm(path string, term corev1.NodeSelectorTerm) {
	for i, expression := range term.MatchExpressions {
		if advice, retired := retiredNodeLabels[expression.Key]; retired {
			w.warn("%s.matchExpressions[%d].key: %s is %s", path, i, expression.Key, advice)
		}
		for j, value := range expression.Values {
			for _, problem := range validation.IsValidLabelValue(value) {
				w.warn("%s.matchExpressions[%d].values[%d]: %s is invalid, %s", path, i, j, value, problem)
			}
		}
	}
}

func (w *warner) podAffinity(name string, affinity *corev1.PodAffinity) {
	if affinity == nil {
		return
	}
	for i, term := range affinity.RequiredDuringSchedulingIgnoredDuringExecution {
		w.nullSelector(term.LabelSelector, "spec.affinity.%s.%s[%d]", name, RequiredTerms, i)
	}
	for i, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		w.nullSelector(term.PodAffinityTerm.LabelSelector, "spec.affinity.%s.%s[%d].podAffinityTerm", name, preferredTerms, i)
	}
}

func (w *warner) nullSelector(selector *metav1.LabelSelector, format string, args ...any) {
	if selector == nil {
		w.warn("%s.labelSelector: a null labelSelector results in matching no pod", fmt.Sprintf(format, args...))
	}
}

func (w *warner) annotations(annotations map[string]string, spec *corev1.PodSpec) {
	if len(annotations) == 0 {
		return
	}
	retired := func(key, advice string) {
		if _, set := annotations[key]; set {
			w.warn("metadata.annotations[%s]: %s", key, advice)
		}
	}
	retired("scheduler.alpha.kubernetes.io/critical-pod", `non-functional in v1.16+; use the "priorityClassName" field instead`)
	retired("security.alpha.kubernetes.io/sysctls", `non-functional in v1.11+; use the "sysctls" field instead`)
	retired("security.alpha.kubernetes.io/unsafe-sysctls", `non-functional in v1.11+; use the "sysctls" field instead`)
	const useSeccompField = `non-functional in v1.27+; use the "seccompProfile" field instead`
	if spec.SecurityContext == nil || spec.SecurityContext.SeccompProfile == nil {
		retired(seccompPodKey, useSeccompField)
	}
	for c := range Containers(spec) {
		if c.SecurityContext == nil || c.SecurityContext.SeccompProfile == nil {
			retired(seccompContainerPrefix+c.Name, useSeccompField)
		}
		key := AppArmorPrefix + c.Name
		podProfile := effectiveAppArmor(spec, &corev1.Container{})
		if value, set := annotations[key]; set && !equality.Semantic.DeepEqual(appArmorProfileOf(value), podProfile) {
			retired(key, `deprecated since v1.30; use the "appArmorProfile" field instead`)
		}
	}
}

func (w *warner) duplicates(spec *corev1.PodSpec) {
	for i, ip := range repeats(spec.HostAliases, func(alias corev1.HostAlias) string { return alias.IP }) {
		w.warn("spec.hostAliases[%d].ip: duplicate ip %q", i, ip)
	}
	for i, name := range repeats(spec.ImagePullSecrets, func(ref corev1.LocalObjectReference) string { return ref.Name }) {
		w.warn("spec.imagePullSecrets[%d].name: duplicate name %q", i, name)
	}
	for i, secret := range spec.ImagePullSecrets {
		if secret.Name == "" {
			w.warn(`spec.imagePullSecrets[%d].name: invalid empty name ""`, i)
		}
	}
}
