package podspec

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/kube/pods"
)

const (
	maxRestartRules     = 20
	maxRestartExitCodes = 255

	restartAllGate = "RestartAllContainersOnContainerExits"
)

func (s *scope) validateContainers(at check.At) {
	var names check.Seen[string]
	regular := at.Child("containers")
	if len(s.spec.Containers) == 0 {
		regular.Required("")
	}
	for i := range s.spec.Containers {
		at, c := regular.Index(i), &s.spec.Containers[i]
		s.validateContainer(at, c)
		validateRestartRules(at, c)
		names.Unique(at.Child("name"), c.Name)
		s.validateProbesAndHooks(at, c)
	}
	validateHostPorts(regular, s.spec.Containers)

	for i := range s.spec.InitContainers {
		s.validateInitContainer(at.Child("initContainers"), i, &names)
	}
	for i := range s.spec.EphemeralContainers {
		at, c := at.Child("ephemeralContainers").Index(i), &s.spec.EphemeralContainers[i]
		s.validateEphemeralContainer(at, c)
		names.Unique(at.Child("name"), c.Name)
	}
}

func (s *scope) validateContainer(at check.At, c *corev1.Container) {
	if name := at.Child("name"); name.Present(c.Name) {
		name.DNSLabel(c.Name)
	}
	at.Child("image").Present(c.Image)
	check.RequiredOneOf(at.Child("terminationMessagePolicy"), c.TerminationMessagePolicy,
		corev1.TerminationMessageReadFile, corev1.TerminationMessageFallbackToLogsOnError)
	validatePorts(at.Child("ports"), c.Ports)
	s.validateEnv(at.Child("env"), c.Env)
	validateEnvFrom(at.Child("envFrom"), c.EnvFrom)
	s.validateMounts(at, c)
	validatePullPolicy(at.Child("imagePullPolicy"), c.ImagePullPolicy)
	s.validateResources(at.Child("resources"), &c.Resources, check.At.ContainerResourceName)
	s.validateResizePolicy(at.Child("resizePolicy"), c.ResizePolicy)
	s.validateContainerSecurity(at.Child("securityContext"), c.SecurityContext)
}

func (s *scope) validateInitContainer(list check.At, i int, names *check.Seen[string]) {
	at, c := list.Index(i), &s.spec.InitContainers[i]
	s.validateContainer(at, c)
	validateRestartRules(at, c)
	if c.Name != "" {
		names.Unique(at.Child("name"), c.Name)
	}
	// Init containers start one at a time, so only each one's own ports can clash.
	validateHostPorts(list, s.spec.InitContainers[i:i+1])
	if pods.IsSidecar(c) {
		s.validateProbesAndHooks(at, c)
		forbidIf(at, "restartPolicyRules", len(c.RestartPolicyRules) > 0 && !at.Release().Enabled(restartAllGate),
			"restartPolicyRules are not allowed for init containers with restart policy Always")
		return
	}
	for j, policy := range c.ResizePolicy {
		if policy.RestartPolicy == corev1.RestartContainer && at.Release().AtLeast(36) {
			at.Child("resizePolicy").Index(j).Child("restartPolicy").Ratcheted().
				Invalid(policy.RestartPolicy, "must not be set to 'RestartContainer' for non-sidecar initContainers")
		}
	}
	forbidProbesAndHooks(at, c, "may not be set for init containers without restartPolicy=Always")
}

func (s *scope) validateEphemeralContainer(at check.At, ephemeral *corev1.EphemeralContainer) {
	c := asContainer(ephemeral)
	s.validateContainer(at, c)
	isTarget := func(other corev1.Container) bool { return other.Name == ephemeral.TargetContainerName }
	if ephemeral.TargetContainerName != "" &&
		!slices.ContainsFunc(s.spec.Containers, isTarget) && !slices.ContainsFunc(s.spec.InitContainers, isTarget) {
		at.Child("targetContainerName").NotFound(ephemeral.TargetContainerName)
	}
	const detail = "cannot be set for an Ephemeral Container"
	forbidIf(at, "ports", c.Ports != nil, detail)
	forbidIf(at, "resources", c.Resources.Limits != nil || c.Resources.Requests != nil || c.Resources.Claims != nil, detail)
	forbidIf(at, "resizePolicy", c.ResizePolicy != nil, detail)
	forbidIf(at, "restartPolicy", c.RestartPolicy != nil, detail)
	forbidIf(at, "restartPolicyRules", len(c.RestartPolicyRules) > 0, detail)
	forbidProbesAndHooks(at, c, detail)
	for i, mount := range c.VolumeMounts {
		forbidIf(at.Child("volumeMounts").Index(i), "subPath", mount.SubPath != "", detail)
		forbidIf(at.Child("volumeMounts").Index(i), "subPathExpr", mount.SubPathExpr != "", detail)
	}
}

func validatePullPolicy(at check.At, policy corev1.PullPolicy) {
	check.RequiredOneOf(at, policy, corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)
}

func validatePorts(list check.At, ports []corev1.ContainerPort) {
	var names check.Seen[string]
	for i, port := range ports {
		at := list.Index(i)
		if port.Name != "" && validatePortName(at.Child("name"), port.Name) {
			names.Unique(at.Child("name"), port.Name)
		}
		if port.ContainerPort == 0 {
			at.Child("containerPort").Required("")
		} else {
			at.Child("containerPort").Port(port.ContainerPort)
		}
		if port.HostPort != 0 {
			at.Child("hostPort").Port(port.HostPort)
		}
		at.Child("protocol").IPProtocol(port.Protocol)
	}
}

func validatePortName(at check.At, name string) bool {
	return at.Format(name, validation.IsValidPortName)
}

func validateHostPorts(list check.At, containers []corev1.Container) {
	var taken check.Seen[string]
	for i := range containers {
		for j, port := range containers[i].Ports {
			if port.HostPort != 0 {
				taken.Unique(list.Index(i).Child("ports").Index(j).Child("hostPort"),
					fmt.Sprintf("%s/%s/%d", port.Protocol, port.HostIP, port.HostPort))
			}
		}
	}
}

func (s *scope) validateResizePolicy(at check.At, policies []corev1.ContainerResizePolicy) {
	var names check.Seen[corev1.ResourceName]
	for i, policy := range policies {
		names.Unique(at.Index(i), policy.ResourceName)
		check.RequiredOneOf(at, policy.ResourceName, corev1.ResourceCPU, corev1.ResourceMemory)
		check.RequiredOneOf(at, policy.RestartPolicy, corev1.NotRequired, corev1.RestartContainer)
		if s.spec.RestartPolicy == corev1.RestartPolicyNever && policy.RestartPolicy != corev1.NotRequired {
			at.Invalid(policy.RestartPolicy, "must be 'NotRequired' when `restartPolicy` is 'Never'")
		}
	}
}

func validateRestartRules(at check.At, c *corev1.Container) {
	if c.RestartPolicy == nil && len(c.RestartPolicyRules) > 0 {
		at.Child("restartPolicy").Required("must specify restartPolicy when restart rules are used")
	}
	check.OneOfIfSet(at.Child("restartPolicy"), c.RestartPolicy,
		corev1.ContainerRestartPolicyAlways, corev1.ContainerRestartPolicyNever, corev1.ContainerRestartPolicyOnFailure)
	list := at.Child("restartPolicyRules")
	list.MaxItems(len(c.RestartPolicyRules), maxRestartRules)
	for i, rule := range c.RestartPolicyRules {
		actions := []corev1.ContainerRestartRuleAction{corev1.ContainerRestartRuleActionRestart}
		if at.Release().Enabled(restartAllGate) {
			actions = append(actions, corev1.ContainerRestartRuleActionRestartAllContainers)
		}
		check.OneOf(list.Index(i).Child("action").Ratcheted(), rule.Action, actions...)
		at := list.Index(i).Child("exitCodes")
		if rule.ExitCodes == nil {
			at.Required("must be specified")
			continue
		}
		check.OneOf(at.Child("operator"), rule.ExitCodes.Operator,
			corev1.ContainerRestartRuleOnExitCodesOpIn, corev1.ContainerRestartRuleOnExitCodesOpNotIn)
		at.Child("values").MaxItems(len(rule.ExitCodes.Values), maxRestartExitCodes)
	}
}
