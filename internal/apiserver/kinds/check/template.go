package check

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// TemplateMetadata checks the metadata of a claim template, which may have only labels and annotations.
func (at At) TemplateMetadata(meta *metav1.ObjectMeta) {
	at.Child("annotations").Annotations(meta.Annotations)
	at.Child("labels").Labels(meta.Labels)
	for name, set := range map[string]bool{
		"name": meta.Name != "", "generateName": meta.GenerateName != "", "namespace": meta.Namespace != "",
		"selfLink":        meta.SelfLink != "", //nolint:staticcheck // Deprecated, and still refused here.
		"uID":             meta.UID != "",      // As Kubernetes spells it.
		"resourceVersion": meta.ResourceVersion != "", "generation": meta.Generation != 0,
		"creationTimestamp": !meta.CreationTimestamp.IsZero(), "deletionTimestamp": meta.DeletionTimestamp != nil,
		"deletionGracePeriodSeconds": meta.DeletionGracePeriodSeconds != nil, "finalizers": meta.Finalizers != nil,
		"ownerReferences": meta.OwnerReferences != nil, "managedFields": meta.ManagedFields != nil,
	} {
		if set {
			at.Child(name).Forbidden("cannot be set")
		}
	}
}
