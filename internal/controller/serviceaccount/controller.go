// Package serviceaccount keeps a ServiceAccount named default in every active namespace.
package serviceaccount

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/reconcile"
)

const accountName = "default"

// Register adds the ServiceAccount controller to a runtime.
func Register(rt *reconcile.Runtime) {
	cluster := rt.Client(client.Controller("service-account-controller"))
	namespaces, accounts := reconcile.CacheOf[*corev1.Namespace](rt), reconcile.CacheOf[*corev1.ServiceAccount](rt)
	queue := reconcile.NewQueue(rt, "serviceaccount", func(ctx context.Context, key reconcile.Key) error {
		namespace := namespaces.Get(key)
		if namespace == nil || namespace.DeletionTimestamp != nil || accounts.Get(reconcile.Key{Namespace: key.Name, Name: accountName}) != nil {
			return nil
		}
		_, err := client.Create(ctx, cluster, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: key.Name, Name: accountName}})
		if apierrors.IsAlreadyExists(err) || client.IsNamespaceClosed(err) {
			return nil
		}
		return err
	})
	namespaces.Enqueue(queue)
	accounts.OnChange(func(old, account *corev1.ServiceAccount) {
		if account == nil && old.Name == accountName {
			queue.Add(reconcile.Key{Name: old.Namespace})
		}
	})
}
