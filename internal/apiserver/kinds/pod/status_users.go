package pod

import (
	"math"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

// validateUsers checks the user and group IDs that the kubelet reports for each container.
func validateUsers(status check.At, pod *corev1.Pod) {
	maxUID := int64(math.MaxInt32)
	if status.Release().AtLeast(37) {
		maxUID = math.MaxUint32
	}
	validate := func(list check.At, statuses []corev1.ContainerStatus) {
		for i := range statuses {
			user := statuses[i].User
			if user == nil || user.Linux == nil {
				continue
			}
			at := list.Index(i).Child("user", "linux")
			if pod.Spec.OS != nil && pod.Spec.OS.Name == corev1.Windows {
				at.Forbidden("cannot be set for a windows pod")
				continue
			}
			check.Between(at.Child("uid"), user.Linux.UID, 0, maxUID)
			check.Between(at.Child("gid"), user.Linux.GID, 0, math.MaxInt32)
			for j, group := range user.Linux.SupplementalGroups {
				check.Between(at.Child("supplementalGroups").Index(j), group, 0, math.MaxInt32)
			}
		}
	}
	validate(status.Child("containerStatuses"), pod.Status.ContainerStatuses)
	validate(status.Child("initContainerStatuses"), pod.Status.InitContainerStatuses)
	validate(status.Child("ephemeralContainerStatuses"), pod.Status.EphemeralContainerStatuses)
}
