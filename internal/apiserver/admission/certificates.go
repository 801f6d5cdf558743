package admission

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"kinship.dev/kinship/internal/apiserver/kinds/certificates"
)

type signingRequest = *certificatesv1.CertificateSigningRequest

// Certificates returns the plugins that guard what is done in a signer's name.
func Certificates(decider authorizer.Authorizer) Plugins {
	return Plugins{
		"CertificateApproval":           {signerGuard{decider, "approve", "approve requests with", approvedFor}},
		"CertificateSigning":            {signerGuard{decider, "sign", "sign requests with", signedFor}},
		"ClusterTrustBundleAttest":      {signerGuard{decider, "attest", "attest for", attestedFor}},
		"CertificateSubjectRestriction": {onCreate(refuseMasters)},
	}
}

// signerGuard asks for a verb on the signer for which a write speaks.
type signerGuard struct {
	decider    authorizer.Authorizer
	verb, deed string
	// signerOf returns nothing for a write that needs no such permission.
	signerOf func(admission.Attributes) string
}

func (signerGuard) Handles(operation admission.Operation) bool {
	return operation == admission.Create || operation == admission.Update
}

func (g signerGuard) Admit(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	signer := g.signerOf(a)
	if signer == "" {
		return nil
	}
	domain, _, _ := strings.Cut(signer, "/")
	for _, name := range []string{signer, domain + "/*"} {
		// An error beside an allowance is about some other rule, and one without it leaves a refusal.
		decision, _, _ := g.decider.Authorize(ctx, authorizer.AttributesRecord{
			User: a.GetUserInfo(), Verb: g.verb, ResourceRequest: true,
			APIGroup: certificatesv1.GroupName, APIVersion: "*", Resource: "signers", Name: name,
		})
		if decision == authorizer.DecisionAllow {
			return nil
		}
	}
	return admission.NewForbidden(a, fmt.Errorf("user not permitted to %s signerName %q", g.deed, signer))
}

func approvedFor(a admission.Attributes) string {
	if old, ok := a.GetOldObject().(signingRequest); ok && a.GetSubresource() == "approval" {
		return old.Spec.SignerName
	}
	return ""
}

func signedFor(a admission.Attributes) string {
	old, ok := a.GetOldObject().(signingRequest)
	if !ok || a.GetSubresource() != "status" {
		return ""
	}
	status := a.GetObject().(signingRequest).Status
	if bytes.Equal(status.Certificate, old.Status.Certificate) && equality.Semantic.DeepEqual(status.Conditions, old.Status.Conditions) {
		return ""
	}
	return old.Spec.SignerName
}

// attestedFor exempts a change of owners or finalizers alone, which the collector must be able to make.
func attestedFor(a admission.Attributes) string {
	bundle, ok := a.GetObject().(*certificatesv1.ClusterTrustBundle)
	if !ok {
		return ""
	}
	if old, ok := a.GetOldObject().(*certificatesv1.ClusterTrustBundle); ok && bundle.Spec == old.Spec &&
		equality.Semantic.DeepEqual(bundle.Labels, old.Labels) && equality.Semantic.DeepEqual(bundle.Annotations, old.Annotations) {
		return ""
	}
	return bundle.Spec.SignerName
}

func refuseMasters(_ context.Context, csr signingRequest, _ string) error {
	if csr.Spec.SignerName != certificatesv1.KubeAPIServerClientSignerName {
		return nil
	}
	// Validation refuses what does not parse.
	if parsed, _ := certificates.ParseRequest(csr.Spec.Request); parsed != nil && slices.Contains(parsed.Subject.Organization, user.SystemPrivilegedGroup) {
		return fmt.Errorf("use of %s signer with %s group is not allowed", csr.Spec.SignerName, user.SystemPrivilegedGroup)
	}
	return nil
}
