package catalog

import (
	"reflect"
	"slices"

	admissionv1beta1 "k8s.io/api/admissionregistration/v1beta1"
	certificatesv1beta1 "k8s.io/api/certificates/v1beta1"
	networkingv1beta1 "k8s.io/api/networking/v1beta1"
	resourcev1beta1 "k8s.io/api/resource/v1beta1"
	resourcev1beta2 "k8s.io/api/resource/v1beta2"
	storagev1beta1 "k8s.io/api/storage/v1beta1"
	storagemigrationv1beta1 "k8s.io/api/storagemigration/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// betaTypes has the beta versions that a cluster can switch on. Each object's type is followed by its list's.
var betaTypes = []struct {
	version schema.GroupVersion
	types   []runtime.Object
}{
	{admissionv1beta1.SchemeGroupVersion, []runtime.Object{
		(*admissionv1beta1.MutatingAdmissionPolicy)(nil), (*admissionv1beta1.MutatingAdmissionPolicyList)(nil),
		(*admissionv1beta1.MutatingAdmissionPolicyBinding)(nil), (*admissionv1beta1.MutatingAdmissionPolicyBindingList)(nil),
	}},
	{certificatesv1beta1.SchemeGroupVersion, []runtime.Object{
		(*certificatesv1beta1.ClusterTrustBundle)(nil), (*certificatesv1beta1.ClusterTrustBundleList)(nil),
	}},
	{networkingv1beta1.SchemeGroupVersion, []runtime.Object{
		(*networkingv1beta1.IPAddress)(nil), (*networkingv1beta1.IPAddressList)(nil),
		(*networkingv1beta1.ServiceCIDR)(nil), (*networkingv1beta1.ServiceCIDRList)(nil),
	}},
	{resourcev1beta1.SchemeGroupVersion, []runtime.Object{
		(*resourcev1beta1.DeviceClass)(nil), (*resourcev1beta1.DeviceClassList)(nil),
		(*resourcev1beta1.ResourceClaim)(nil), (*resourcev1beta1.ResourceClaimList)(nil),
		(*resourcev1beta1.ResourceClaimTemplate)(nil), (*resourcev1beta1.ResourceClaimTemplateList)(nil),
		(*resourcev1beta1.ResourceSlice)(nil), (*resourcev1beta1.ResourceSliceList)(nil),
	}},
	{resourcev1beta2.SchemeGroupVersion, []runtime.Object{
		(*resourcev1beta2.DeviceClass)(nil), (*resourcev1beta2.DeviceClassList)(nil),
		(*resourcev1beta2.DeviceTaintRule)(nil), (*resourcev1beta2.DeviceTaintRuleList)(nil),
		(*resourcev1beta2.ResourceClaim)(nil), (*resourcev1beta2.ResourceClaimList)(nil),
		(*resourcev1beta2.ResourceClaimTemplate)(nil), (*resourcev1beta2.ResourceClaimTemplateList)(nil),
		(*resourcev1beta2.ResourceSlice)(nil), (*resourcev1beta2.ResourceSliceList)(nil),
	}},
	{storagev1beta1.SchemeGroupVersion, []runtime.Object{
		(*storagev1beta1.VolumeAttributesClass)(nil), (*storagev1beta1.VolumeAttributesClassList)(nil),
	}},
	{storagemigrationv1beta1.SchemeGroupVersion, []runtime.Object{
		(*storagemigrationv1beta1.StorageVersionMigration)(nil), (*storagemigrationv1beta1.StorageVersionMigrationList)(nil),
	}},
}

// addBetaTypes leaves out the other types of their packages, which no release serves any more.
func addBetaTypes(scheme *runtime.Scheme) error {
	for _, beta := range betaTypes {
		scheme.AddKnownTypes(beta.version, beta.types...)
		metav1.AddToGroupVersion(scheme, beta.version)
	}
	return nil
}

// betaKinds are views of the generally available kinds of the same names.
var betaKinds = func() (kinds []*Kind) {
	for _, beta := range betaTypes {
		for pair := range slices.Chunk(beta.types, 2) {
			name := reflect.TypeOf(pair[0]).Elem().Name()
			stored := builtin.ByKind(schema.GroupVersionKind{Group: beta.version.Group, Version: "v1", Kind: name})
			view := *stored
			view.Version, view.ViewOf = beta.version.Version, stored
			kinds = append(kinds, &view)
		}
	}
	return kinds
}()

// Beta returns the beta versions of built-in kinds. A release serves them only if they are switched on. Do not change it.
func Beta() []*Kind { return betaKinds }
