package datadir

import (
	"crypto/x509/pkix"
	"slices"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	clocktesting "k8s.io/utils/clock/testing"

	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/storage/etcd"
)

// cluster has a clock that stands still, so that nothing in a saved folder expires.
type cluster struct {
	*controlplane.Cluster
	kubernetes.Interface
	objects dynamic.Interface
}

func startCluster(t *testing.T, location *etcd.Location) cluster {
	config := controlplane.DefaultConfig()
	config.Etcd, config.Clock = location, clocktesting.NewFakeClock(time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC))
	c, err := controlplane.Start(t.Context(), config)
	check(t, err)
	return cluster{c, kubernetes.NewForConfigOrDie(c.Config()), dynamic.NewForConfigOrDie(c.Config())}
}

// credentials are one of each kind that a cluster gives out.
type credentials struct {
	CABundle                    []byte `json:"Authority"` // The saved folders use this name.
	Administrator, AccountToken string
	Certificate, Key            []byte
}

func (c cluster) issueCredentials(t *testing.T) credentials {
	ctx, requests := t.Context(), c.CertificatesV1().CertificateSigningRequests()
	key := must(keyutil.MakeEllipticPrivateKeyPEM())
	request := must(requests.Create(ctx, &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{Name: "ann"},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			Request:    must(certutil.MakeCSR(must(keyutil.ParsePrivateKeyPEM(key)), &pkix.Name{CommonName: "ann"}, nil, nil)),
			SignerName: certificatesv1.KubeAPIServerClientSignerName, Usages: []certificatesv1.KeyUsage{certificatesv1.UsageClientAuth},
		},
	}, metav1.CreateOptions{}))
	approved := certificatesv1.CertificateSigningRequestCondition{Type: certificatesv1.CertificateApproved, Status: corev1.ConditionTrue}
	request.Status.Conditions = append(request.Status.Conditions, approved)
	must(requests.UpdateApproval(ctx, request.Name, request, metav1.UpdateOptions{}))
	check(t, c.Settle(ctx))
	token := must(c.CoreV1().ServiceAccounts("default").CreateToken(ctx, "default", &authenticationv1.TokenRequest{}, metav1.CreateOptions{}))
	return credentials{
		CABundle: c.Config().CAData, Administrator: c.Config().BearerToken,
		AccountToken: token.Status.Token,
		Certificate:  must(requests.Get(ctx, request.Name, metav1.GetOptions{})).Status.Certificate, Key: key,
	}
}

// users returns whom the cluster takes each credential for, or why it does not.
func (c cluster) users(t *testing.T, given credentials) (names []string) {
	for _, config := range []rest.Config{
		{BearerToken: given.Administrator},
		{BearerToken: given.AccountToken},
		{TLSClientConfig: rest.TLSClientConfig{CertData: given.Certificate, KeyData: given.Key}},
	} {
		config.Host, config.CAData = c.Config().Host, given.CABundle
		reviews := kubernetes.NewForConfigOrDie(&config).AuthenticationV1().SelfSubjectReviews()
		if review, err := reviews.Create(t.Context(), &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{}); err != nil {
			names = append(names, err.Error())
		} else {
			names = append(names, review.Status.UserInfo.Username)
		}
	}
	return names
}

var holders = []string{"admin", "system:serviceaccount:default:default", "ann"}

func TestCredentialsHoldOnEveryReplicaOfTheirClusterAlone(t *testing.T) {
	d := mustOpen(t, t.TempDir())
	defer d.Close()
	startAt := func(prefix string) cluster {
		return startCluster(t, &etcd.Location{Client: d.member.client, Prefix: prefix, Shared: true})
	}
	first := startAt("/one")
	defer func() { _ = first.Stop() }()
	given := first.issueCredentials(t)
	second, stranger := startAt("/one"), startAt("/other")
	defer func() { _ = second.Stop() }()
	defer func() { _ = stranger.Stop() }()
	if got := second.users(t, given); !slices.Equal(got, holders) {
		t.Errorf("another replica sees %q", got)
	}
	given.CABundle = stranger.Config().CAData
	if got := stranger.users(t, given); !slices.Equal(got, slices.Repeat([]string{"Unauthorized"}, 3)) {
		t.Errorf("another cluster sees %q", got)
	}
}
