package audit

// Code names a sort of finding. Programs depend on these.
type Code string

// The codes.
const (
	DanglingOwner        Code = "dangling-owner"
	CrossNamespaceOwner  Code = "cross-namespace-owner"
	MisnamedOwner        Code = "misnamed-owner"
	NamespacedOwner      Code = "namespaced-owner-of-cluster-object"
	UnknownOwnerKind     Code = "unknown-owner-kind"
	UnservedOwnerVersion Code = "unserved-owner-version"
	OwnerInManifest      Code = "owner-in-manifest"
	OwnerNotSeen         Code = "owner-not-seen"
	OwnershipCycle       Code = "ownership-cycle"
	OverlappingSelectors Code = "overlapping-selectors"
	StuckDeletion        Code = "stuck-deletion"
	ShortLivedOwner      Code = "short-lived-owner"
	DefinitionAtRisk     Code = "crd-at-risk"
	GitOpsCascade        Code = "gitops-cascade"
	VolumeWillLeak       Code = "volume-will-leak"
	ReleasedVolume       Code = "released-volume"
	UnusedClaim          Code = "unused-claim"
	ReleaseGone          Code = "release-gone"
	NotSeen              Code = "not-seen"
)

func (c Code) advice() string { return advice[c] }

// exists reports whether an audit can give the code. The advice for GitOpsCascade depends on the tool.
func (c Code) exists() bool { return advice[c] != "" || c == GitOpsCascade }

var advice = map[Code]string{
	DanglingOwner:       "To keep the object, remove the reference or give it the owner's current UID, before the garbage collector runs.",
	CrossNamespaceOwner: "Remove the reference. Across namespaces, tie objects together with labels and a finalizer.",
	MisnamedOwner:       "Correct the reference's kind and name, before the garbage collector runs.",
	NamespacedOwner:     "Name a cluster-scoped owner, or remove the reference and clean up with a finalizer.",
	UnknownOwnerKind: "Remove the reference, or delete the object if its owner is gone for good. " +
		"If the kind is installed again, the object is garbage collected.",
	UnservedOwnerVersion: "Change the reference's apiVersion to one that is served.",
	OwnerInManifest:      "Remove ownerReferences from the manifest.",
	OwnerNotSeen:         "Audit a cluster or dump that includes the owners. For a dump that omits nothing, add --complete.",
	OwnershipCycle:       "Remove one reference in the cycle.",
	OverlappingSelectors: "Give each controller a selector that matches only its own Pods. " +
		"That means replacing the controller, so run kinship plan on the delete first.",
	StuckDeletion:    "Run kinship why on the object before you remove any finalizer.",
	ShortLivedOwner:  "Give the object a long-lived owner, or none. For a PVC, set its PV's reclaim policy to Retain.",
	DefinitionAtRisk: "Remove the owner reference, and make sure that nothing puts it back. No annotation stops the garbage collector.",
	VolumeWillLeak:   "Note the PV's disk ID now. Once the PVC is gone, delete the disk at its provider if the data is not needed.",
	ReleasedVolume:   "To use the data again, clear the PV's claimRef. If it is not needed, delete the PV, and then its disk at the provider.",
	UnusedClaim:      "If the data is not needed, run kinship plan on the PVC, and then delete it.",
	ReleaseGone:      "If it is not needed, run kinship plan on the object, and then delete it. A new release of that name would adopt it.",
	NotSeen:          "The audit does not cover these objects, or what they own.",
}
