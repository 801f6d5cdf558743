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
	// Authority is the PEM certificate by which clients trust the API server.
	Authority []byte
}

// claim is a Secret that names a ServiceAccount. Only its body says whether it is a token.
type claim struct {
	reconcile.Key
	uid     types.UID
	account string
}

type controller struct {
	Config
	cluster client.Client
	queue   *reconcile.Queue[claim]
	// claims are filed by namespace and then by Secret. Only handlers use them. A cache would hold every
	// Secret whole, for the sake of a few.
	claims map[string]map[string]claim
	// tokens is the set of the claims that have proved to be tokens.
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
	c := &controller{Config: config, cluster: rt.Client(identity), claims: map[string]map[string]claim{}}
	c.queue = reconcile.NewQueue(rt, "serviceaccount-token", c.reconcile)
	rt.OnMetadata(func(change client.Change) {
		switch change.Kind {
		case secretKind:
			c.observeSecret(change.Object, change.Deleted)
		case accountKind:
			for _, known := range c.claims[change.Object.GetNamespace()] {
				if known.account == change.Object.GetName() {
					c.queue.Add(known)
				}
			}
		}
	})
}

func (c *controller) observeSecret(secret metav1.Object, deleted bool) {
	namespace, name := secret.GetNamespace(), secret.GetName()
	if before, ok := c.claims[namespace][name]; ok {
		c.queue.Add(before)
		if delete(c.claims[namespace], name); len(c.claims[namespace]) == 0 {
			delete(c.claims, namespace)
		}
	}
	now := claim{reconcile.KeyOf(secret), secret.GetUID(), secret.GetAnnotations()[corev1.ServiceAccountNameKey]}
	if deleted || now.account == "" {
		return
	}
	if c.claims[namespace] == nil {
		c.claims[namespace] = map[string]claim{}
	}
	c.claims[namespace][name] = now
	c.queue.Add(now)
}

func (c *controller) reconcile(ctx context.Context, key claim) error {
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
	return client.Delete(ctx, c.cluster, secret, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{ResourceVersion: &secret.ResourceVersion}})
}

// accountOf returns nil if there is no such account.
func (c *controller) accountOf(ctx context.Context, key claim) (*corev1.ServiceAccount, error) {
	if len(content.IsPathSegmentName(key.account)) > 0 {
		return nil, nil
	}
	account, err := client.Get[*corev1.ServiceAccount](ctx, c.cluster, key.Namespace, key.account)
	return account, client.IgnoreNotFound(err)
}

func (c *controller) fill(ctx context.Context, secret *corev1.Secret, account *corev1.ServiceAccount) error {
	const tokenKey, namespaceKey, authorityKey = corev1.ServiceAccountTokenKey, corev1.ServiceAccountNamespaceKey, corev1.ServiceAccountRootCAKey
	data := secret.Data
	if c.Issue == nil || len(data[tokenKey]) > 0 && len(data[namespaceKey]) > 0 && bytes.Equal(data[authorityKey], c.Authority) {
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
	data[authorityKey] = c.Authority
	secret.Data, secret.Annotations[corev1.ServiceAccountUIDKey] = data, string(account.UID)
	_, err := client.Update(ctx, c.cluster, secret)
	return client.IgnoreNotFound(err)
}

// unlist takes a token that has gone off its account's list of Secrets.
func (c *controller) unlist(ctx context.Context, key claim) error {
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
