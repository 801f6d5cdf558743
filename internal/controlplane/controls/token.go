package controls

import (
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

// longestTokenSeconds is the most that Kubernetes allows a ServiceAccount token.
const longestTokenSeconds = 1 << 32

// AsServiceAccount returns a copy of an administrator's config that acts as a ServiceAccount. Its token outlasts any advance
// of the clock.
func AsServiceAccount(ctx context.Context, admin *rest.Config, namespace, name string) (*rest.Config, error) {
	core, err := corev1client.NewForConfig(admin)
	if err != nil {
		return nil, err
	}
	request := &authenticationv1.TokenRequest{}
	request.Spec.ExpirationSeconds = new(int64(longestTokenSeconds))
	granted, err := core.ServiceAccounts(namespace).CreateToken(ctx, name, request, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	config := rest.AnonymousClientConfig(admin)
	config.BearerToken = granted.Status.Token
	return config, nil
}
