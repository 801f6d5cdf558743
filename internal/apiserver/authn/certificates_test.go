package authn_test

import (
	"crypto/x509/pkix"
	"slices"
	"testing"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"kinship.dev/kinship/internal/controlplane/clustertest"
)

// issue has a cluster sign a certificate of ten minutes for ann, of the group dev.
func issue(t *testing.T, c *clustertest.Cluster) (certificate, key []byte) {
	t.Helper()
	key = must(keyutil.MakeEllipticPrivateKeyPEM())
	requests := c.CertificatesV1().CertificateSigningRequests()
	csr := must(requests.Create(t.Context(), &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{Name: "ann"},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			Request: must(certutil.MakeCSR(must(keyutil.ParsePrivateKeyPEM(key)),
				&pkix.Name{CommonName: "ann", Organization: []string{"dev"}}, nil, nil)),
			SignerName: certificatesv1.KubeAPIServerClientSignerName, ExpirationSeconds: new(int32(600)),
			Usages: []certificatesv1.KeyUsage{certificatesv1.UsageClientAuth},
		},
	}, metav1.CreateOptions{}))
	csr.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{
		{Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue},
	}
	must(requests.UpdateApproval(t.Context(), csr.Name, csr, metav1.UpdateOptions{}))
	c.Settle()
	return must(requests.Get(t.Context(), csr.Name, metav1.GetOptions{})).Status.Certificate, key
}

func TestAnIssuedCertificateHoldsOnItsOwnClusterUntilItExpires(t *testing.T) {
	c, other := clustertest.Start(t), clustertest.Start(t)
	certificate, key := issue(t, c)
	holder := withCertificate(c.Config(), certificate, key)
	if groups := expectUser(t, "at first", holder, "ann").Groups; !slices.Equal(groups, []string{"dev", "system:authenticated"}) {
		t.Errorf("the groups are %q", groups)
	}
	expectUser(t, "on a cluster that has issued none", withCertificate(other.Config(), certificate, key), nobody)
	issue(t, other)
	expectUser(t, "on a cluster that has issued its own", withCertificate(other.Config(), certificate, key), nobody)
	c.Clock.Step(10 * time.Minute)
	expectUser(t, "in its last second", holder, "ann")
	c.Clock.Step(time.Second)
	expectUser(t, "after that, on the same connection", holder, nobody)
}
