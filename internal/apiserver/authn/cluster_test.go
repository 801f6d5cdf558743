package authn_test

import (
	"testing"

	"go.uber.org/goleak"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const nobody = "401"

func must[T any](result T, err error) T { return clustertest.Must(result, err) }

func withToken(admin *rest.Config, token string) kubernetes.Interface {
	config := rest.AnonymousClientConfig(admin)
	config.BearerToken = token
	return kubernetes.NewForConfigOrDie(config)
}

func withCertificate(admin *rest.Config, certificate, key []byte) kubernetes.Interface {
	config := rest.AnonymousClientConfig(admin)
	config.CertData, config.KeyData = certificate, key
	return kubernetes.NewForConfigOrDie(config)
}

// expectUser checks whom the server takes a client for, and returns all that it says of them.
func expectUser(t *testing.T, when string, client kubernetes.Interface, want string) authenticationv1.UserInfo {
	t.Helper()
	reviews := client.AuthenticationV1().SelfSubjectReviews()
	review, err := reviews.Create(t.Context(), &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	got := review.Status.UserInfo.Username
	if apierrors.IsUnauthorized(err) {
		got = nobody
	} else if err != nil {
		t.Fatalf("%s: %v", when, err)
	}
	if got != want {
		t.Errorf("%s: the user is %s, want %s", when, got, want)
	}
	return review.Status.UserInfo
}

// tokenOf returns a token of the default namespace's default account.
func tokenOf(t *testing.T, admin kubernetes.Interface, spec authenticationv1.TokenRequestSpec) string {
	t.Helper()
	request := &authenticationv1.TokenRequest{Spec: spec}
	return must(admin.CoreV1().ServiceAccounts("default").CreateToken(t.Context(), "default", request, metav1.CreateOptions{})).Status.Token
}

const defaultAccount = "system:serviceaccount:default:default"
