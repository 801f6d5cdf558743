package provisioner

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/volumes"
	"kinship.dev/kinship/internal/reconcile"
)

func (c *controller) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	name := "pvc-" + string(claim.UID)
	class := c.classes.Get(reconcile.Key{Name: storagehelpers.GetPersistentVolumeClaimClass(claim)})
	if class == nil || c.volumes.Get(reconcile.Key{Name: name}) != nil {
		return nil
	}
	if volumes.WaitsForConsumer(class) && !storagehelpers.IsDelayBindingProvisioning(claim) {
		return nil
	}
	const failed = "failed to provision volume with StorageClass %q: %v"
	if obstacle := c.obstacle(claim); obstacle != "" {
		c.events.Warning(ctx, claim, "ProvisioningFailed", failed, class.Name, obstacle)
		return nil
	}
	c.events.Normal(ctx, claim, "Provisioning", "External provisioner is provisioning volume for claim %q", reconcile.KeyOf(claim))
	if _, err := client.Create(ctx, c.cluster, newVolume(name, claim, class)); err != nil {
		c.events.Warning(ctx, claim, "ProvisioningFailed", failed, class.Name, err)
		return err
	}
	c.events.Normal(ctx, claim, "ProvisioningSucceeded", "Successfully provisioned volume %s", name)
	return nil
}

// obstacle returns why the PVC cannot be provisioned now, or "" if it can.
func (c *controller) obstacle(claim *corev1.PersistentVolumeClaim) string {
	source := claim.Spec.DataSource
	switch {
	case claim.Spec.Selector != nil:
		return "claim Selector is not supported"
	case source == nil && claim.Spec.DataSourceRef == nil:
		return ""
	case source == nil || source.Kind != "PersistentVolumeClaim" || ptr.Deref(source.APIGroup, "") != "":
		return "the only supported data source is a PVC in the same namespace"
	case c.config.VolumesHoldData:
		return "cloning a PVC is not supported when Pods really run (as with --runtime process): the source's data would not be copied"
	}
	original := c.claims.Get(reconcile.Key{Namespace: claim.Namespace, Name: source.Name})
	if original == nil || original.Status.Phase != corev1.ClaimBound {
		return fmt.Sprintf("the data source %s is not a bound PVC", source.Name)
	}
	if claim.Spec.Resources.Requests.Storage().Cmp(*original.Spec.Resources.Requests.Storage()) < 0 {
		return fmt.Sprintf("the PVC is smaller than its data source %s", source.Name)
	}
	return ""
}

func newVolume(name string, claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) *corev1.PersistentVolume {
	source := &corev1.CSIPersistentVolumeSource{Driver: volumes.SimulatedDriver, VolumeHandle: name}
	volume := &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Annotations: map[string]string{storagehelpers.AnnDynamicallyProvisioned: volumes.SimulatedProvisioner},
		},
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource:        corev1.PersistentVolumeSource{CSI: source},
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes:                   claim.Spec.AccessModes,
			VolumeMode:                    claim.Spec.VolumeMode,
			ClaimRef:                      ptr.To(reconcile.Involved(claim)),
			StorageClassName:              class.Name,
			MountOptions:                  class.MountOptions,
			PersistentVolumeReclaimPolicy: ptr.Deref(class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete),
			NodeAffinity:                  nodeAffinityFor(class.AllowedTopologies),
		},
	}
	if ptr.Deref(claim.Spec.VolumeAttributesClassName, "") != "" {
		volume.Spec.VolumeAttributesClassName = claim.Spec.VolumeAttributesClassName
	}
	return volume
}

// nodeAffinityFor converts a StorageClass's allowedTopologies to a PV's node affinity.
func nodeAffinityFor(topologies []corev1.TopologySelectorTerm) *corev1.VolumeNodeAffinity {
	if len(topologies) == 0 {
		return nil
	}
	terms := make([]corev1.NodeSelectorTerm, len(topologies))
	for i, topology := range topologies {
		for _, label := range topology.MatchLabelExpressions {
			requirement := corev1.NodeSelectorRequirement{Key: label.Key, Operator: corev1.NodeSelectorOpIn, Values: label.Values}
			terms[i].MatchExpressions = append(terms[i].MatchExpressions, requirement)
		}
	}
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: terms}}
}
