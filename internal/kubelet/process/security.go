//go:build linux

package process

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kubelet"
	"kinship.dev/kinship/internal/kubelet/images"
	"kinship.dev/kinship/internal/kubelet/sandbox"
)

// defaultCapabilities are those that containerd gives a container.
const defaultCapabilities = "AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE NET_RAW SETFCAP SETGID " +
	"SETPCAP SETUID SYS_CHROOT"

func podSecurity(object *corev1.Pod) corev1.PodSecurityContext {
	return ptr.Deref(object.Spec.SecurityContext, corev1.PodSecurityContext{})
}

// applySecurityContext sets a container's user and privileges, and returns the user's home folder.
func (r *Runtime) applySecurityContext(spec *sandbox.Spec, wanted kubelet.Run, image images.Image) (home string, err error) {
	own, shared := ptr.Deref(wanted.Spec.SecurityContext, corev1.SecurityContext{}), podSecurity(wanted.Pod)
	runAsUser, runAsGroup := cmp.Or(own.RunAsUser, shared.RunAsUser), cmp.Or(own.RunAsGroup, shared.RunAsGroup)
	// The kubelet has checked a runAsUser already.
	if runAsUser == nil && ptr.Deref(cmp.Or(own.RunAsNonRoot, shared.RunAsNonRoot), false) {
		if problem := imageUserProblem(image.Config.User); problem != "" {
			pod := fmt.Sprintf("%s_%s(%s)", wanted.Pod.Name, wanted.Pod.Namespace, wanted.Pod.UID)
			return "", fmt.Errorf("%s (pod: %q, container: %s)", problem, pod, wanted.Spec.Name)
		}
	}
	if !r.config.UseImages {
		runAsGroup = cmp.Or(runAsGroup, new(int64(hostUser)))
	}
	user, err := image.ResolveUser(runAsUser, runAsGroup)
	if err != nil {
		return "", createError{err}
	}
	spec.User = sandbox.User{UID: user.UID, GID: user.GID, Groups: groupsOf(user, shared)}
	spec.Capabilities = capabilitiesOf(own.Capabilities)
	spec.NoNewPrivileges = !ptr.Deref(own.AllowPrivilegeEscalation, true)
	spec.ReadOnlyRoot = ptr.Deref(own.ReadOnlyRootFilesystem, false)
	if !r.config.UseImages {
		// A container that names no user stands for an image's, which is often root. So it owns its volumes, as root would.
		namesUser := runAsUser != nil || !slices.Equal(spec.User.Groups, []int{hostUser})
		spec.User.Unmapped = !namesUser && !r.sharesProcesses(wanted.Pod) && r.targetName(wanted) == ""
		return hostHome, nil
	}
	if profile := localProfile(wanted.Pod, wanted.Spec); profile != "" {
		return "", createError{fmt.Errorf("kinship: cannot load the %s: nodes have no Localhost profiles", profile)}
	}
	return user.Home, r.checkIDs(spec.User, image)
}

// imageUserProblem says why runAsNonRoot refuses an image's user, or nothing.
func imageUserProblem(imageUser string) string {
	name, _, _ := strings.Cut(imageUser, ":")
	uid, err := strconv.ParseInt(cmp.Or(name, "0"), 10, 64)
	switch {
	case err != nil:
		return fmt.Sprintf("container has runAsNonRoot and image has non-numeric user (%s), cannot verify user is non-root", name)
	case uid == 0:
		return "container has runAsNonRoot and image will run as root"
	}
	return ""
}

// checkIDs refuses a user beyond the range of ids, who would own all of root's files. With no range at all, that is the best there is.
func (r *Runtime) checkIDs(user sandbox.User, image images.Image) error {
	switch ids := r.host.IDs(); {
	case ids.Count == 1:
		return nil
	case !ids.Maps(user):
		return createError{fmt.Errorf("kinship: cannot run as user %d with the groups %v: %s", user.UID, user.Groups, ids.Advice())}
	case image.NeedsIDRange:
		r.config.Log.Info("root owns the files of an image whose owners are not mapped", "image", image.ID, "id", image.HighestID)
	}
	return nil
}

func groupsOf(user images.User, security corev1.PodSecurityContext) []int {
	groups := sets.New(user.Groups...)
	if ptr.Deref(security.SupplementalGroupsPolicy, "") == corev1.SupplementalGroupsPolicyStrict {
		groups = sets.New(user.GID)
	}
	for _, group := range security.SupplementalGroups {
		groups.Insert(int(group))
	}
	if security.FSGroup != nil {
		groups.Insert(int(*security.FSGroup))
	}
	return sets.List(groups)
}

func userStatus(user sandbox.User) *corev1.ContainerUser {
	status := &corev1.LinuxContainerUser{UID: int64(user.UID), GID: int64(user.GID)}
	for _, group := range user.Groups {
		status.SupplementalGroups = append(status.SupplementalGroups, int64(group))
	}
	return &corev1.ContainerUser{Linux: status}
}

func addedCapabilities(c *corev1.Container) []corev1.Capability {
	if c.SecurityContext == nil || c.SecurityContext.Capabilities == nil {
		return nil
	}
	return c.SecurityContext.Capabilities.Add
}

// isPrivileged reports whether a capability would let a container undo the mounts that keep it from the host.
func isPrivileged(capability corev1.Capability) bool {
	return slices.Contains([]string{"ALL", "SYS_ADMIN"}, strings.ToUpper(string(capability)))
}

// capabilitiesOf follows containerd: dropping ALL comes first, then the additions, and then the other drops.
// crun ignores a name that it does not know.
func capabilitiesOf(asked *corev1.Capabilities) (names []string) {
	granted, dropped := sets.New(strings.Fields(defaultCapabilities)...), sets.Set[string]{}
	changes := ptr.Deref(asked, corev1.Capabilities{})
	for _, capability := range changes.Drop {
		dropped.Insert(strings.ToUpper(string(capability)))
	}
	if dropped.Has("ALL") {
		granted.Clear()
	}
	for _, capability := range changes.Add {
		// Only letters can be in a name. crun would also take a capability's number.
		name := strings.ToUpper(string(capability))
		if !isPrivileged(capability) && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == "" {
			granted.Insert(name)
		}
	}
	for _, name := range sets.List(granted.Difference(dropped)) {
		names = append(names, "CAP_"+name)
	}
	return names
}

// sysctlsOf returns a Pod's sysctls by their paths below /proc/sys.
func sysctlsOf(object *corev1.Pod) map[string]string {
	paths := map[string]string{}
	for _, sysctl := range podSecurity(object).Sysctls {
		// A name is a path already if its first separator is a slash. Otherwise dots and slashes change places.
		name := sysctl.Name
		if i := strings.IndexAny(name, "./"); i >= 0 && name[i] == '.' {
			name = strings.NewReplacer(".", "/", "/", ".").Replace(name)
		}
		paths[name] = sysctl.Value
	}
	return paths
}
