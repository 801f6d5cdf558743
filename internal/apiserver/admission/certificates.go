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

// Certificates returns the plugins that check who may approve, sign or attest for a signer.
func Certificates(authz authorizer.Authorizer) Plugins {
	return Plugins{
		"CertificateApproval":           {signerGuard{authz, "approve", "approve requests with", approvedFor}},
		"CertificateSigning":            {signerGuard{authz, "sign", "sign requests with", signedFor}},
		"ClusterTrustBundleAttest":      {signerGuard{authz, "attest", "attest for", attestedFor}},
		"CertificateSubjectRestriction": {onCreate(refuseMasters)},
	}
}

// signerGuard requires the user to have a verb on the signer that a write concerns.
type signerGuard struct {
	authz        authorizer.Authorizer
	verb, action string
	// signerOf returns "" for a write that needs no such permission.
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
		// The error can be ignored: with DecisionAllow it concerns some other rule, and otherwise the request is denied anyway.
		decision, _, _ := g.authz.Authorize(ctx, authorizer.AttributesRecord{
			User: a.GetUserInfo(), Verb: g.verb, ResourceRequest: true,
			APIGroup: certificatesv1.GroupName, APIVersion: "*", Resource: "signers", Name: name,
		})
		if decision == authorizer.DecisionAllow {
			return nil
		}
	}
	return admission.NewForbidden(a, fmt.Errorf("user not permitted to %s signerName %q", g.action, signer))
}

func approvedFor(a admission.Attributes) string {
	if old, ok := a.GetOldObject().(signingRequest); ok && a.GetSubresource() == "approval" {
		return old.Spec.SignerName
	}
	return ""
}

func signedFor(a admission.Attributes) string {
	if old, ok := a.GetOldObject().(*certificatesv1.PodCertificateRequest); ok && a.GetSubresource() == "status" &&
		!equality.Semantic.DeepEqual(a.GetObject().(*certificatesv1.PodCertificateRequest).Status, old.Status) {
		return old.Spec.SignerName
	}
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

// attestedFor exempts a change to only owner references or finalizers, which the garbage collector must be able to make.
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
	// If the request does not parse, validation rejects it.
	parsed, _ := certificates.ParseRequest(csr.Spec.Request)
	if parsed != nil && slices.Contains(parsed.Subject.Organization, user.SystemPrivilegedGroup) {
		return fmt.Errorf("use of %s signer with %s group is not allowed", csr.Spec.SignerName, user.SystemPrivilegedGroup)
	}
	return nil
}
