// Package podspec defaults, validates and describes the spec of a Pod, wherever one appears.
package podspec

import (
	"iter"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/claimspec"
	"kinship.dev/kinship/internal/kube/release"
)

// Fill sets a field to value if it has the zero value.
func Fill[T comparable](field *T, value T) {
	var zero T
	if *field == zero {
		*field = value
	}
}

// FillPointer sets an optional field to value if it is nil.
func FillPointer[T any](field **T, value T) {
	if *field == nil {
		*field = new(value)
	}
}

// Containers yields the init, regular and ephemeral containers, in that order.
func Containers(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, list := range [...][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
		for i := range spec.EphemeralContainers {
			if !yield(asContainer(&spec.EphemeralContainers[i])) {
				return
			}
		}
	}
}

func asContainer(c *corev1.EphemeralContainer) *corev1.Container {
	return (*corev1.Container)(&c.EphemeralContainerCommon)
}

// Default sets the defaults that Pods and Pod templates share.
func Default(rel release.Release, spec *corev1.PodSpec) {
	Fill(&spec.DNSPolicy, corev1.DNSClusterFirst)
	Fill(&spec.RestartPolicy, corev1.RestartPolicyAlways)
	Fill(&spec.SchedulerName, corev1.DefaultSchedulerName)
	FillPointer(&spec.SecurityContext, corev1.PodSecurityContext{})
	FillPointer(&spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	Fill(&spec.ServiceAccountName, spec.DeprecatedServiceAccount)
	spec.DeprecatedServiceAccount = spec.ServiceAccountName
	claimspec.RoundUp(spec.Overhead)
	if spec.Resources != nil {
		claimspec.RoundUp(spec.Resources.Limits, spec.Resources.Requests)
	}
	for c := range Containers(spec) {
		defaultContainer(c)
	}
	for i := range spec.Volumes {
		defaultVolume(rel, &spec.Volumes[i].VolumeSource)
	}
}

func defaultContainer(c *corev1.Container) {
	if c.ImagePullPolicy == "" {
		c.ImagePullPolicy = pullPolicyFor(c.Image)
	}
	Fill(&c.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	Fill(&c.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	for i := range c.Ports {
		Fill(&c.Ports[i].Protocol, corev1.ProtocolTCP)
	}
	for _, env := range c.Env {
		if from := env.ValueFrom; from != nil {
			defaultFieldRef(from.FieldRef)
			if from.FileKeyRef != nil {
				FillPointer(&from.FileKeyRef.Optional, false)
			}
		}
	}
	claimspec.RoundUp(c.Resources.Limits, c.Resources.Requests)
	defaultProbe(c.LivenessProbe)
	defaultProbe(c.ReadinessProbe)
	defaultProbe(c.StartupProbe)
	if c.Lifecycle != nil {
		for _, hook := range [...]*corev1.LifecycleHandler{c.Lifecycle.PostStart, c.Lifecycle.PreStop} {
			if hook != nil {
				defaultHTTPGet(hook.HTTPGet)
			}
		}
	}
}

func defaultProbe(probe *corev1.Probe) {
	if probe == nil {
		return
	}
	Fill(&probe.TimeoutSeconds, 1)
	Fill(&probe.PeriodSeconds, 10)
	Fill(&probe.SuccessThreshold, 1)
	Fill(&probe.FailureThreshold, 3)
	defaultHTTPGet(probe.HTTPGet)
	if probe.GRPC != nil {
		FillPointer(&probe.GRPC.Service, "")
	}
}

func defaultHTTPGet(get *corev1.HTTPGetAction) {
	if get != nil {
		Fill(&get.Path, "/")
		Fill(&get.Scheme, corev1.URISchemeHTTP)
	}
}

func defaultFieldRef(ref *corev1.ObjectFieldSelector) {
	if ref != nil {
		Fill(&ref.APIVersion, "v1")
	}
}

// pullPolicyFor returns Always for a well-formed image reference whose tag is, or defaults to, "latest".
func pullPolicyFor(image string) corev1.PullPolicy {
	name, digest, pinned := strings.Cut(image, "@")
	repository, latest := strings.CutSuffix(name, ":latest")
	untagged := strings.LastIndexByte(name, ':') <= strings.LastIndexByte(name, '/')
	if (latest || untagged && !pinned) && isRepository(repository) && (!pinned || isDigest(digest)) {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}
