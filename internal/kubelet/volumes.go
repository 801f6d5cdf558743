package kubelet

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/component-helpers/storage/ephemeral"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
)

// mountVolumes reports whether every volume that a container uses can be mounted, and records an Event about each that cannot.
func (s *podSync) mountVolumes() bool {
	var problems, unmounted, failedClaims []string
	var claimProblem string
	for i := range s.pod.Spec.Volumes {
		volume := &s.pod.Spec.Volumes[i]
		use := pods.UseOf(s.pod, volume.Name)
		if !use.Mounted && !use.AsDevice {
			continue
		}
		if problem := s.claimProblem(volume, use); problem != "" {
			claimProblem = problem
			unmounted, failedClaims = append(unmounted, volume.Name), append(failedClaims, volume.Name)
		} else if problem := s.setUpProblem(volume); problem != "" {
			unmounted = append(unmounted, volume.Name)
			problems = append(problems, fmt.Sprintf("MountVolume.SetUp failed for volume %q : %s", volume.Name, problem))
		}
	}
	if claimProblem != "" {
		slices.Sort(unmounted)
		slices.Sort(failedClaims)
		const format = "Unable to attach or mount volumes: unmounted volumes=%v, unattached volumes=[], failed to process volumes=%v: %s"
		problems = append(problems, fmt.Sprintf(format, unmounted, failedClaims, claimProblem))
	}
	for _, problem := range problems {
		s.record(event{kind: warning, reason: "FailedMount", message: problem})
	}
	return len(problems) == 0
}

// claimProblem returns why the PVC of a volume cannot be used, or "" if it can or the volume has none.
func (s *podSync) claimProblem(volume *corev1.Volume, use pods.VolumeUse) string {
	var name string
	switch {
	case volume.PersistentVolumeClaim != nil:
		name = volume.PersistentVolumeClaim.ClaimName
	case volume.Ephemeral != nil:
		name = ephemeral.VolumeClaimName(s.pod, volume)
	default:
		return ""
	}
	prefix := fmt.Sprintf("error processing PVC %s/%s: ", s.pod.Namespace, name)
	target := client.Ref{Kind: catalog.For[*corev1.PersistentVolumeClaim](), Namespace: s.pod.Namespace, Name: name}
	return s.await(target, func(obj catalog.Object) string {
		claim, _ := obj.(*corev1.PersistentVolumeClaim)
		switch {
		case claim == nil:
			return prefix + fmt.Sprintf("failed to fetch PVC from API server: persistentvolumeclaims %q not found", name)
		case claim.DeletionTimestamp != nil:
			return prefix + "PVC is being deleted"
		case claim.Status.Phase != corev1.ClaimBound:
			return prefix + "PVC is not bound"
		}
		if volume.Ephemeral != nil {
			if err := ephemeral.VolumeIsForPod(s.pod, claim); err != nil {
				return err.Error()
			}
		}
		switch mode := ptr.Deref(claim.Spec.VolumeMode, corev1.PersistentVolumeFilesystem); {
		case mode == corev1.PersistentVolumeBlock && use.Mounted:
			return fmt.Sprintf("volume %s has volumeMode %s, but is specified in volumeMounts", volume.Name, mode)
		case mode == corev1.PersistentVolumeFilesystem && use.AsDevice:
			return fmt.Sprintf("volume %s has volumeMode %s, but is specified in volumeDevices", volume.Name, mode)
		}
		return ""
	})
}

// setUpProblem returns why a volume's contents cannot be provided, or "".
func (s *podSync) setUpProblem(volume *corev1.Volume) string {
	if volume.CSI != nil {
		return s.driverProblem(volume.CSI.Driver)
	}
	for _, ref := range volumeRefs(volume) {
		if problem := s.refProblem(ref); problem != "" {
			return problem
		}
	}
	return ""
}

// driverProblem returns why a CSI driver cannot provide an inline volume, or "". No driver really registers with a node,
// so its CSIDriver object counts as its installation.
func (s *podSync) driverProblem(name string) string {
	return s.await(client.Ref{Kind: catalog.For[*storagev1.CSIDriver](), Name: name}, func(obj catalog.Object) string {
		const prefix = "kubernetes.io/csi: mounter."
		driver, _ := obj.(*storagev1.CSIDriver)
		switch {
		case driver == nil:
			return prefix + "SetUpAt failed to get CSI client: driver name " + name + " not found in the list of registered CSI drivers"
		case !slices.Contains(driver.Spec.VolumeLifecycleModes, storagev1.VolumeLifecycleEphemeral):
			const format = `SetupAt failed to check volume lifecycle mode: volume mode "Ephemeral" not supported by driver %s (only supports %q)`
			return prefix + fmt.Sprintf(format, name, driver.Spec.VolumeLifecycleModes)
		}
		return ""
	})
}

func volumeRefs(volume *corev1.Volume) []dataRef {
	projected := pods.Projection(volume)
	// The token volume that admission adds is not checked, so that Pods run even if the root CA publisher is turned off.
	if projected == nil || volume.Projected != nil && strings.HasPrefix(volume.Name, pods.TokenVolumePrefix) {
		return nil
	}
	var refs []dataRef
	for _, source := range projected.Sources {
		if v := source.ConfigMap; v != nil {
			refs = append(refs, configMapRef(v.Name, v.Optional, v.Items...))
		}
		if v := source.Secret; v != nil {
			refs = append(refs, secretRef(v.Name, v.Optional, v.Items...))
		}
	}
	return refs
}
