package podspec

import (
	"fmt"
	"iter"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

// repeats yields the index and key of each item whose key duplicates an earlier one.
func repeats[T any](items []T, key func(T) string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var seen check.Seen[string]
		for i, item := range items {
			if seen.Repeats(key(item)) && !yield(i, key(item)) {
				return
			}
		}
	}
}

func (w *warner) containers(list string, containers []corev1.Container) {
	for i := range containers {
		c := &containers[i]
		for _, name := range [...]corev1.ResourceName{corev1.ResourceMemory, corev1.ResourceEphemeralStorage} {
			if limit := c.Resources.Limits[name]; limit.MilliValue()%1000 != 0 {
				w.warn("spec.%s[%d].resources.limits[%s]: %s", list, i, name, fractionalBytes(text(limit)))
			}
			if request := c.Resources.Requests[name]; request.MilliValue()%1000 != 0 {
				w.warn("spec.%s[%d].resources.requests[%s]: %s", list, i, name, fractionalBytes(text(request)))
			}
		}
		for j, name := range repeats(c.Env, func(env corev1.EnvVar) string { return env.Name }) {
			if !extendsItself(c.Env[j]) {
				w.warn("spec.%s[%d].env[%d]: hides previous definition of %q, which may be dropped when using apply", list, i, j, name)
			}
		}
	}
}

func fractionalBytes(quantity string) string {
	return fmt.Sprintf("fractional byte value %q is invalid, must be an integer", quantity)
}

// extendsItself reports whether a variable adds to its earlier value, as in PATH=$(PATH):/bin.
func extendsItself(env corev1.EnvVar) bool {
	reference := "$(" + env.Name + ")"
	return env.Value != reference && strings.Contains(env.Value, reference)
}

// ports warns about ports that clash across the regular containers.
func (w *warner) ports(containers []corev1.Container) {
	type place struct {
		container, index int
		port             *corev1.ContainerPort
	}
	path := func(p place) string { return fmt.Sprintf("spec.containers[%d].ports[%d]", p.container, p.index) }
	earlier := make([]place, 0, 8)
	for i := range containers {
		for j := range containers[i].Ports {
			here := place{i, j, &containers[i].Ports[j]}
			port := here.port
			if port.HostIP != "" && port.HostPort == 0 {
				w.warn("%s: hostIP set without hostPort: %+v", path(here), *port)
			}
			for _, there := range earlier {
				other := there.port
				if port.Name != "" && port.Name == other.Name {
					w.warn("%s: duplicate port name %q with %s%s, services and probes that select ports by name will use %[3]s%[4]s",
						path(here), port.Name, w.root, path(there))
				}
				switch {
				case port.ContainerPort != other.ContainerPort || port.Protocol != other.Protocol:
				case port.HostIP == other.HostIP && port.HostPort == other.HostPort:
					w.warn("%s: duplicate port definition with %s%s", path(here), w.root, path(there))
				case port.HostPort == 0 || other.HostPort == 0:
					w.warn("%s: overlapping port definition with %s%s", path(here), w.root, path(there))
				case port.HostPort == other.HostPort && (port.HostIP == "") != (other.HostIP == ""):
					w.warn("%s: dangerously ambiguous port definition with %s%s", path(here), w.root, path(there))
				}
			}
			earlier = append(earlier, here)
		}
	}
}
