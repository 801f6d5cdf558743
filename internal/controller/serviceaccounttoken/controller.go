// Package serviceaccounttoken fills the Secrets that ask for a ServiceAccount's token, and deletes
// those whose account does not exist.
package serviceaccounttoken

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
)

// Config is what the controller needs of its cluster.
type Config struct {
	// Issue returns an account's token for the Secret of that name. Without it, no Secret is filled.
	Issue func(account *corev1.ServiceAccount, secret string) (string, error)
	// CABundle is the PEM CA bundle that clients use to verify the API server.
	CABundle []byte
}

// candidate is a Secret whose annotation names a ServiceAccount. Its metadata does not show whether it is a token.
type candidate struct {
	reconcile.Key
	uid     types.UID
	account string
}

type controller struct {
	Config
	cluster client.Client
	queue   *reconcile.Queue[candidate]
	// candidates is keyed by namespace and then by name. Only handlers use it. A cache would hold every Secret in full,
	// and we need only a few.
	candidates map[string]map[string]candidate
	// tokens is the set of candidates that are known to be tokens.
	tokens sync.Map
}

var (
	secretKind  = catalog.For[*corev1.Secret]()
	accountKind = catalog.For[*corev1.ServiceAccount]()
)

// Register adds the controller to a runtime.
func Register(rt *reconcile.Runtime, config Config) {
	// It has no ServiceAccount in Kubernetes, since that would need a token.
	identity := client.Identity{User: user.KubeControllerManager, Groups: []string{user.AllAuthenticated}, Manager: "kube-controller-manager"}
	c := &controller{Config: config, cluster: rt.Client(identity), candidates: map[string]map[string]candidate{}}
	c.queue = reconcile.NewQueue(rt, "serviceaccount-token", c.reconcile)
	rt.OnMetadata(func(change client.Change) {
		switch change.Kind {
		case secretKind:
			c.observeSecret(change.Object, change.Deleted)
		case accountKind:
			for _, known := range c.candidates[change.Object.GetNamespace()] {
				if known.account == change.Object.GetName() {
					c.queue.Add(known)
				}
			}
		}
	})
}

func (c *controller) observeSecret(secret metav1.Object, deleted bool) {
	namespace, name := secret.GetNamespace(), secret.GetName()
	if before, ok := c.candidates[namespace][name]; ok {
		c.queue.Add(before)
		delete(c.candidates[namespace], name)
		if len(c.candidates[namespace]) == 0 {
			delete(c.candidates, namespace)
		}
	}
	now := candidate{reconcile.KeyOf(secret), secret.GetUID(), secret.GetAnnotations()[corev1.ServiceAccountNameKey]}
	if deleted || now.account == "" {
		return
	}
	if c.candidates[namespace] == nil {
		c.candidates[namespace] = map[string]candidate{}
	}
	c.candidates[namespace][name] = now
	c.queue.Add(now)
}

func (c *controller) reconcile(ctx context.Context, key candidate) error {
	secret, err := client.Get[*corev1.Secret](ctx, c.cluster, key.Namespace, key.Name)
	switch {
	case apierrors.IsNotFound(err) || err == nil && secret.UID != key.uid:
		return c.unlist(ctx, key)
	case err != nil:
		return err
	case secret.Type != corev1.SecretTypeServiceAccountToken || secret.Annotations[corev1.ServiceAccountNameKey] != key.account:
		c.tokens.Delete(key)
		return nil
	}
	c.tokens.Store(key, true)
	account, err := c.accountOf(ctx, key)
	switch {
	case err != nil:
		return err
	case account != nil && serviceaccount.IsServiceAccountToken(secret, account):
		return c.fill(ctx, secret, account)
	case secret.DeletionTimestamp != nil:
		return nil
	}
	// Someone may have given the Secret to another account since it was read.
	unchanged := &metav1.Preconditions{ResourceVersion: &secret.ResourceVersion}
	return client.Delete(ctx, c.cluster, secret, metav1.DeleteOptions{Preconditions: unchanged})
}

// accountOf returns nil if there is no such account.
func (c *controller) accountOf(ctx context.Context, key candidate) (*corev1.ServiceAccount, error) {
	if len(content.IsPathSegmentName(key.account)) > 0 {
		return nil, nil
	}
	account, err := client.Get[*corev1.ServiceAccount](ctx, c.cluster, key.Namespace, key.account)
	return account, client.IgnoreNotFound(err)
}

func (c *controller) fill(ctx context.Context, secret *corev1.Secret, account *corev1.ServiceAccount) error {
	const (
		tokenKey     = corev1.ServiceAccountTokenKey
		namespaceKey = corev1.ServiceAccountNamespaceKey
		caKey        = corev1.ServiceAccountRootCAKey
	)
	data := secret.Data
	if c.Issue == nil || len(data[tokenKey]) > 0 && len(data[namespaceKey]) > 0 && bytes.Equal(data[caKey], c.CABundle) {
		return nil
	}
	if data == nil {
		data = map[string][]byte{}
	}
	if len(data[tokenKey]) == 0 {
		token, err := c.Issue(account, secret.Name)
		if err != nil {
			return fmt.Errorf("issue a token: %w", err)
		}
		data[tokenKey] = []byte(token)
	}
	if len(data[namespaceKey]) == 0 {
		data[namespaceKey] = []byte(secret.Namespace)
	}
	data[caKey] = c.CABundle
	secret.Data, secret.Annotations[corev1.ServiceAccountUIDKey] = data, string(account.UID)
	_, err := client.Update(ctx, c.cluster, secret)
	return client.IgnoreNotFound(err)
}

// unlist removes a deleted token from its ServiceAccount's list of Secrets.
func (c *controller) unlist(ctx context.Context, key candidate) error {
	if _, wasToken := c.tokens.Load(key); !wasToken {
		return nil
	}
	account, err := c.accountOf(ctx, key)
	if account != nil {
		_, err = client.Edit(ctx, c.cluster, account, func(live *corev1.ServiceAccount) bool {
			before := len(live.Secrets)
			live.Secrets = slices.DeleteFunc(live.Secrets, func(ref corev1.ObjectReference) bool { return ref.Name == key.Name })
			return len(live.Secrets) < before
		})
	}
	if err = client.IgnoreNotFound(err); err == nil {
		c.tokens.Delete(key)
	}
	return err
}
