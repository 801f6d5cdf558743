package volume

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"kinship.dev/kinship/internal/apiserver/kinds/cell"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

func claimColumns() []rules.Column[claim] {
	ifBound := func(text func(c claim) string) func(claim) string {
		return func(c claim) string {
			if c.Spec.VolumeName == "" {
				return ""
			}
			return text(c)
		}
	}
	return []rules.Column[claim]{
		rules.NameColumn[claim](),
		rules.Text("Status", "The claim's phase.", func(c claim) string { return phaseText(c, string(c.Status.Phase)) }),
		rules.Text("Volume", "The volume that it is bound to.", func(c claim) string { return c.Spec.VolumeName }),
		rules.Text("Capacity", "The size of that volume.", ifBound(func(c claim) string { return cell.Storage(c.Status.Capacity) })),
		rules.Text("Access Modes", "How that volume can be mounted.", ifBound(func(c claim) string { return modesText(c.Status.AccessModes) })),
		rules.Text("StorageClass", "The class asked for.", storagehelpers.GetPersistentVolumeClaimClass),
		rules.Text("VolumeAttributesClass", "The attributes asked for.", func(c claim) string {
			return cell.Optional(c.Spec.VolumeAttributesClassName, cell.Unset)
		}),
		rules.AgeColumn[claim](),
		rules.Text("VolumeMode", "Filesystem or Block.", func(c claim) string { return cell.Optional(c.Spec.VolumeMode, cell.Unset) }).Wide(),
	}
}

func volumeColumns() []rules.Column[volume] {
	return []rules.Column[volume]{
		rules.NameColumn[volume](),
		rules.Text("Capacity", "The volume's size.", func(v volume) string { return cell.Storage(v.Spec.Capacity) }),
		rules.Text("Access Modes", "How it can be mounted.", func(v volume) string { return modesText(v.Spec.AccessModes) }),
		rules.Text("Reclaim Policy", "What follows its claim's deletion.", func(v volume) string {
			return string(v.Spec.PersistentVolumeReclaimPolicy)
		}),
		rules.Text("Status", "The volume's phase.", func(v volume) string { return phaseText(v, string(v.Status.Phase)) }),
		rules.Text("Claim", "The claim that it is bound to.", func(v volume) string {
			if v.Spec.ClaimRef == nil {
				return ""
			}
			return v.Spec.ClaimRef.Namespace + "/" + v.Spec.ClaimRef.Name
		}),
		rules.Text("StorageClass", "The volume's class.", storagehelpers.GetPersistentVolumeClass),
		rules.Text("VolumeAttributesClass", "The volume's attributes.", func(v volume) string {
			return cell.Optional(v.Spec.VolumeAttributesClassName, cell.Unset)
		}),
		rules.Text("Reason", "Why it failed.", func(v volume) string { return v.Status.Reason }),
		rules.AgeColumn[volume](),
		rules.Text("VolumeMode", "Filesystem or Block.", func(v volume) string { return cell.Optional(v.Spec.VolumeMode, cell.Unset) }).Wide(),
	}
}

func phaseText(obj metav1.Object, phase string) string {
	if obj.GetDeletionTimestamp() != nil {
		return "Terminating"
	}
	return phase
}

func modesText(modes []corev1.PersistentVolumeAccessMode) string {
	var texts []string
	add := func(mode corev1.PersistentVolumeAccessMode, text string) {
		if slices.Contains(modes, mode) {
			texts = append(texts, text)
		}
	}
	add(corev1.ReadWriteOnce, "RWO")
	add(corev1.ReadOnlyMany, "ROX")
	add(corev1.ReadWriteMany, "RWX")
	add(corev1.ReadWriteOncePod, "RWOP")
	return cell.List(texts, "")
}
