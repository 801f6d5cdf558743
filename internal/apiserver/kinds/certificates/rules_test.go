package certificates

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var start = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

func keyOf(seed string) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed([]byte(strings.Repeat(seed, ed25519.SeedSize)))
}

func certificateFor(t *testing.T, key ed25519.PrivateKey, lifetime time.Duration, isCA bool) string {
	t.Helper()
	template := &x509.Certificate{NotBefore: start, NotAfter: start.Add(lifetime), BasicConstraintsValid: true, IsCA: isCA}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

// expect wants one error with the text, or none if that is empty.
func expect(t *testing.T, errs field.ErrorList, text string) {
	t.Helper()
	if len(errs) != min(len(text), 1) || !strings.Contains(fmt.Sprint(errs), text) {
		t.Errorf("want %q, got %v", text, errs)
	}
}

func TestABundleHoldsDistinctAuthorities(t *testing.T) {
	ca := certificateFor(t, keyOf("a"), time.Hour, true)
	for want, anchors := range map[string]string{
		"":                                 ca + certificateFor(t, keyOf("b"), time.Hour, true),
		"at least one trust anchor":        "text",
		"duplicate trust anchor":           ca + ca,
		"entry 1 does not have the CA bit": ca + certificateFor(t, keyOf("b"), time.Hour, false),
		"bad block type: KEY":              strings.ReplaceAll(ca, "CERTIFICATE", "KEY"),
		"has PEM block headers":            strings.Replace(ca, "\n", "\nA: b\n\n", 1),
	} {
		b := &v1.ClusterTrustBundle{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Spec: v1.ClusterTrustBundleSpec{TrustBundle: anchors}}
		expect(t, bundleRules().ValidateCreate(b), want)
	}
}

func pendingRequest(t *testing.T) podRequest {
	t.Helper()
	stub, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{}, keyOf("a"))
	if err != nil {
		t.Fatal(err)
	}
	r := &v1.PodCertificateRequest{ObjectMeta: metav1.ObjectMeta{Namespace: "a", Name: "a"}, Spec: v1.PodCertificateRequestSpec{
		SignerName: "example.com/a", PodName: "p", PodUID: "1", ServiceAccountName: "s", ServiceAccountUID: "2", NodeName: "n", NodeUID: "3",
		StubPKCS10Request: stub,
	}}
	podRequestRules().Default(r)
	return r
}

func TestAPodsRequestIsChecked(t *testing.T) {
	for want, edit := range map[string]func(*v1.PodCertificateRequestSpec){
		"":                        func(*v1.PodCertificateRequestSpec) {},
		"spec.nodeUID":            func(spec *v1.PodCertificateRequestSpec) { spec.NodeUID = "" },
		"[3600, 7862400]":         func(spec *v1.PodCertificateRequestSpec) { *spec.MaxExpirationSeconds = 1 },
		"must be a valid PKCS#10": func(spec *v1.PodCertificateRequestSpec) { spec.StubPKCS10Request = nil },
		"invalid signature":       func(spec *v1.PodCertificateRequestSpec) { spec.StubPKCS10Request[len(spec.StubPKCS10Request)-9]++ },
		"spec.unverifiedUserAnnotations": func(spec *v1.PodCertificateRequestSpec) {
			spec.UnverifiedUserAnnotations = map[string]string{"a": ""}
		},
	} {
		r := pendingRequest(t)
		edit(&r.Spec)
		expect(t, podRequestRules().ValidateCreate(r), want)
	}
}

func TestASignerAnswersOnceWithAMatchingCertificate(t *testing.T) {
	answer := func(outcome string, key ed25519.PrivateKey, lifetime, refresh time.Duration) podRequest {
		r := pendingRequest(t)
		r.Status = v1.PodCertificateRequestStatus{
			Conditions: []metav1.Condition{
				{Type: outcome, Status: metav1.ConditionTrue, Reason: "A", LastTransitionTime: metav1.NewTime(start)},
			},
			CertificateChain: certificateFor(t, key, lifetime, false),
			NotBefore:        new(metav1.NewTime(start)),
			NotAfter:         new(metav1.NewTime(start.Add(lifetime))),
			BeginRefreshAt:   new(metav1.NewTime(start.Add(refresh))),
		}
		return r
	}
	validate, good := podRequestRules().Updates["status"].Validate, answer(issued, keyOf("a"), 2*time.Hour, time.Hour)
	for want, r := range map[string]podRequest{
		"":                                 good,
		"not issued to the requested":      answer(issued, keyOf("b"), 2*time.Hour, time.Hour),
		"10 minutes after":                 answer(issued, keyOf("a"), 2*time.Hour, time.Minute),
		"10 minutes before":                answer(issued, keyOf("a"), 2*time.Hour, 2*time.Hour),
		"spec.maxExpirationSeconds":        answer(issued, keyOf("a"), 25*time.Hour, time.Hour),
		"must be empty when denying":       answer(denied, keyOf("a"), 2*time.Hour, time.Hour),
		"conditions.[0].type: Unsupported": answer("Odd", keyOf("a"), 2*time.Hour, time.Hour),
	} {
		expect(t, validate(r, pendingRequest(t)), want)
	}
	expect(t, validate(pendingRequest(t), good), "immutable after")
}
