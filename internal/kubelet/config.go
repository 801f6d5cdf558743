package kubelet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/distribution/reference"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
)

// imageNameProblem returns why an image name does not parse, or "". The API server does not validate the name.
func imageNameProblem(image string) string {
	if _, err := reference.ParseNormalizedNamed(image); err != nil {
		return fmt.Sprintf("Failed to apply default image tag %q: couldn't parse image name %[1]q: %v", image, err)
	}
	return ""
}

// configProblem returns the first reason why a container cannot be created as its Pod describes it, or "".
// What depends on the image's contents is left to the runtime.
func (s *podSync) configProblem(c container) string {
	if problem := s.environmentProblem(c.spec); problem != "" {
		return problem
	}
	return cmp.Or(subPathProblem(c.spec), rootProblem(c))
}

func (s *podSync) environmentProblem(c *corev1.Container) string {
	for _, ref := range environmentRefs(c) {
		if problem := s.refProblem(ref); problem != "" {
			return problem
		}
	}
	return ""
}

// subPathProblem finds a subPathExpr that uses a variable which is unset or empty.
func subPathProblem(c *corev1.Container) string {
	for _, mount := range c.VolumeMounts {
		if mount.SubPathExpr == "" {
			continue
		}
		missing := sets.Set[string]{}
		// "$$" is an escaped dollar sign.
		for _, rest := range strings.Split(strings.ReplaceAll(mount.SubPathExpr, "$$", ""), "$(")[1:] {
			if name, _, closed := strings.Cut(rest, ")"); closed && !mayHaveValue(c, name) {
				missing.Insert(name)
			}
		}
		if missing.Len() > 0 {
			return "missing value for " + strings.Join(sets.List(missing), ", ")
		}
	}
	return ""
}

// mayHaveValue is false only if the container's spec shows that a variable is unset or empty.
func mayHaveValue(c *corev1.Container, name string) bool {
	for _, variable := range slices.Backward(c.Env) {
		if variable.Name == name {
			return variable.Value != "" || variable.ValueFrom != nil
		}
	}
	return len(c.EnvFrom) > 0
}

func rootProblem(c container) string {
	var user *int64
	var nonRoot *bool
	if own := c.spec.SecurityContext; own != nil {
		user, nonRoot = own.RunAsUser, own.RunAsNonRoot
	}
	if shared := c.pod.Spec.SecurityContext; shared != nil {
		user, nonRoot = cmp.Or(user, shared.RunAsUser), cmp.Or(nonRoot, shared.RunAsNonRoot)
	}
	if !ptr.Deref(nonRoot, false) || user == nil || *user != 0 {
		return ""
	}
	return fmt.Sprintf("container's runAsUser breaks non-root policy (pod: %q, container: %s)", describe(c.pod), c.spec.Name)
}
