package core

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	netutils "k8s.io/utils/net"

	"kinship.dev/kinship/internal/apiserver/kinds/cell"
	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/claimspec"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

type node = *corev1.Node

func nodeRules(rel release.Release) *rules.Bound {
	return rules.For[node]{
		Default:            defaultNode,
		Restore:            defaultAllocatable,
		Gated:              rules.Gated(rel, dropGatedFromNode),
		KeepStatusOnCreate: true,
		PrepareCreate:      func(n node, _ time.Time) { dropKubeletConfig(n) },
		PrepareUpdate:      func(n, _ node) { dropKubeletConfig(n) },
		Warn:               warnAboutNode,
		Validate:           check.ObjectIn(rel, validateNode),
		ValidateUpdate:     check.ChangeIn(rel, validateNodeUpdate),
		Parts: map[string]rules.Part[node]{"status": {
			Prepare: func(n, _ node) { dropKubeletConfig(n) },
			Validate: check.ChangeIn(rel, func(at check.At, n, old node) {
				validateNode(at, n)
				validateNodeUpdate(at, n, old)
			}),
		}},
		Fields:  map[string]func(node) string{"spec.unschedulable": func(n node) string { return strconv.FormatBool(n.Spec.Unschedulable) }},
		Columns: nodeColumns(rel),
	}.Bind()
}

func defaultNode(n node) {
	switch spec := &n.Spec; {
	case spec.PodCIDR != "" && (len(spec.PodCIDRs) == 0 || spec.PodCIDRs[0] != spec.PodCIDR):
		spec.PodCIDRs = []string{spec.PodCIDR}
	case len(spec.PodCIDRs) > 0:
		spec.PodCIDR = spec.PodCIDRs[0]
	}
	claimspec.RoundUp(n.Status.Capacity, n.Status.Allocatable)
	defaultAllocatable(n)
}

func defaultAllocatable(n node) {
	if n.Status.Allocatable == nil {
		n.Status.Allocatable = n.Status.Capacity.DeepCopy()
	}
}

func dropGatedFromNode(gates *rules.Gates, n node) {
	rules.Drop(gates, "InPlacePodVerticalScalingSchedulerPreemption", &n.Spec.PodPreemptionPolicy)
	rules.Drop(gates, "NodeDeclaredFeatures", &n.Status.DeclaredFeatures)
	rules.Drop(gates, "KubeletInUserNamespace", &n.Status.NodeInfo.RunningInUserNamespace)
}

func dropKubeletConfig(n node) {
	n.Spec.ConfigSource, n.Status.Config = nil, nil //nolint:staticcheck // Dropped, being deprecated.
}

func externalID(n node) string { return n.Spec.DoNotUseExternalID }

func warnAboutNode(n, _ node) []string {
	var warnings []string
	if externalID(n) != "" {
		warnings = append(warnings, "spec.externalID: this field is deprecated, and is unused by Kubernetes")
	}
	for i, cidr := range n.Spec.PodCIDRs {
		warnings = append(warnings, validation.GetWarningsForCIDR(field.NewPath("spec", "podCIDRs").Index(i), cidr)...)
	}
	return warnings
}

func validateNode(at check.At, n node) {
	validateNodeAnnotations(at.Child("metadata", "annotations"), n.Annotations)
	validateTaints(at.Child("metadata", "taints"), n.Spec.Taints)
	for name, amount := range n.Status.Capacity {
		at.Child("status", "capacity", string(name)).ResourceAmount(name, amount)
	}
	for name, amount := range n.Status.Allocatable {
		at.Child("status", "allocatable", string(name)).ResourceAmount(name, amount)
	}
	for i, feature := range n.Status.DeclaredFeatures {
		switch at := at.Child("status", "declaredFeatures").Index(i); {
		case i > 0 && feature == n.Status.DeclaredFeatures[i-1]:
			at.Duplicate(feature)
		case i > 0 && feature < n.Status.DeclaredFeatures[i-1]:
			at.Invalid(feature, "list must be sorted alphabetically")
		}
	}
	cidrs := n.Spec.PodCIDRs
	for i, cidr := range cidrs {
		at.Child("spec", "podCIDRs").Index(i).LegacyCIDR(cidr)
	}
	if dual, _ := netutils.IsDualStackCIDRStrings(cidrs); len(cidrs) > 2 || len(cidrs) == 2 && !dual {
		at.Child("spec", "podCIDRs").Invalid(cidrs, "may specify no more than one CIDR for each IP family")
	}
}

func validateTaints(list check.At, taints []corev1.Taint) {
	var seen check.Seen[[2]string]
	for i, taint := range taints {
		at := list.Index(i)
		at.Child("key").QualifiedName(taint.Key)
		at.Child("value").LabelValue(taint.Value)
		check.RequiredOneOf(at.Child("effect"), taint.Effect,
			corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
		if seen.Repeats([2]string{taint.Key, string(taint.Effect)}) {
			err := field.Duplicate(at.Path(), taint)
			err.Detail = "taints must be unique by key and effect pair"
			at.Add(err)
		}
	}
}

func validateNodeUpdate(at check.At, n, old node) {
	var addresses check.Seen[corev1.NodeAddress]
	for i, address := range n.Status.Addresses {
		addresses.Unique(at.Child("status", "addresses").Index(i), address)
	}
	if len(old.Spec.PodCIDRs) > 0 && !slices.Equal(n.Spec.PodCIDRs, old.Spec.PodCIDRs) {
		at.Child("spec", "podCIDRs").Forbidden(`node updates may not change podCIDR except from "" to valid`)
	}
	if externalID(n) != externalID(old) {
		at.Child("spec", "externalID").Forbidden("may not be updated")
	}
	switch at, id := at.Child("spec", "providerID"), n.Spec.ProviderID; {
	case old.Spec.ProviderID == "" || id == old.Spec.ProviderID:
	case !at.Release().AtLeast(37):
		at.Forbidden(`node updates may not change providerID except from "" to valid`)
	case id == "":
		at.Invalid(nil, "field cannot be cleared once set")
	default:
		at.Invalid(nil, "field cannot be modified once set")
	}
}

func nodeColumns(rel release.Release) []rules.Column[node] {
	address := func(name string, addressType corev1.NodeAddressType) rules.Column[node] {
		return rules.Text(name, "The node's first address of that type.", func(n node) string {
			for _, address := range n.Status.Addresses {
				if address.Type == addressType {
					return address.Address
				}
			}
			return cell.None
		}).Wide()
	}
	return []rules.Column[node]{
		rules.NameColumn[node](),
		rules.Text("Status", "Whether the node is ready and takes Pods.", nodeStatus),
		rules.Text("Roles", "The roles in its labels.", nodeRoles),
		rules.AgeColumn[node](),
		rules.Text("Version", "The kubelet's version.", func(n node) string { return n.Status.NodeInfo.KubeletVersion }),
		address("Internal-IP", corev1.NodeInternalIP),
		address("External-IP", corev1.NodeExternalIP),
		rules.Text("OS-Image", "The operating system.", func(n node) string { return cmp.Or(n.Status.NodeInfo.OSImage, cell.Unknown) }).Wide(),
		rules.Text("Kernel-Version", "The kernel.", func(n node) string {
			kernel := cmp.Or(n.Status.NodeInfo.KernelVersion, cell.Unknown)
			if architecture := n.Status.NodeInfo.Architecture; architecture != "" && rel.AtLeast(36) {
				return kernel + " (" + architecture + ")"
			}
			return kernel
		}).Wide(),
		rules.Text("Container-Runtime", "What runs containers.", func(n node) string {
			return cmp.Or(n.Status.NodeInfo.ContainerRuntimeVersion, cell.Unknown)
		}).Wide(),
	}
}

func nodeStatus(n node) string {
	status := "Unknown"
	for _, condition := range n.Status.Conditions {
		switch {
		case condition.Type != corev1.NodeReady:
		case condition.Status == corev1.ConditionTrue:
			status = "Ready"
		default:
			status = "NotReady"
		}
	}
	if n.Spec.Unschedulable {
		return status + ",SchedulingDisabled"
	}
	return status
}

func nodeRoles(n node) string {
	roles := []string{n.Labels["kubernetes.io/role"]}
	for key := range n.Labels {
		if role, ok := strings.CutPrefix(key, "node-role.kubernetes.io/"); ok {
			roles = append(roles, role)
		}
	}
	return cell.List(cell.Set(roles), cell.None)
}
