package registry

import (
	"context"

	certificatesv1 "k8s.io/api/certificates/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"

	"kinship.dev/kinship/internal/kube/catalog"
)

var signingRequestKind = catalog.For[*certificatesv1.CertificateSigningRequest]()

// requesterStrategy sets a CertificateSigningRequest's user fields from the authenticated user, ignoring those in the body.
type requesterStrategy struct{ strategy }

func (s requesterStrategy) PrepareForCreate(ctx context.Context, obj runtime.Object) {
	s.strategy.PrepareForCreate(ctx, obj)
	who, ok := request.UserFrom(ctx)
	if !ok {
		who = &user.DefaultInfo{}
	}
	spec := &obj.(*certificatesv1.CertificateSigningRequest).Spec
	spec.Username, spec.UID, spec.Groups = who.GetName(), who.GetUID(), who.GetGroups()
	spec.Extra = map[string]certificatesv1.ExtraValue{}
	for key, values := range who.GetExtra() {
		spec.Extra[key] = values
	}
}
