// Package rootca publishes the ConfigMap kube-root-ca.crt in every active namespace. It holds the CA bundle that Pods
// use to verify the API server.
package rootca

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/reconcile"
)

const (
	descriptionAnnotation = "kubernetes.io/description"
	description           = "Contains a CA bundle that can be used to verify the kube-apiserver when using internal endpoints such as " +
		"the internal service IP or kubernetes.default.svc. No other usage is guaranteed across distributions of Kubernetes clusters."
)

// Register adds to a runtime the controller that publishes a PEM CA bundle.
func Register(rt *reconcile.Runtime, caBundle []byte) {
	cluster := rt.Client(client.Controller("root-ca-cert-publisher"))
	namespaces := reconcile.CacheOf[*corev1.Namespace](rt)
	data := map[string]string{corev1.ServiceAccountRootCAKey: string(caBundle)}
	queue := reconcile.NewQueue(rt, "root-ca-cert-publisher", func(ctx context.Context, key reconcile.Key) error {
		if namespace := namespaces.Get(key); namespace == nil || namespace.DeletionTimestamp != nil {
			return nil
		}
		return publish(ctx, cluster, key.Name, data)
	})
	namespaces.Enqueue(queue)
	// Watch metadata only. A cache would hold every ConfigMap in full, and we need just one in each namespace.
	configMaps := catalog.For[*corev1.ConfigMap]()
	rt.OnMetadata(func(change client.Change) {
		if change.Kind == configMaps && change.Object.GetName() == pods.RootCAConfigMap {
			queue.Add(reconcile.Key{Name: change.Object.GetNamespace()})
		}
	})
}

func publish(ctx context.Context, cluster client.Client, namespace string, data map[string]string) error {
	fill := func(configMap *corev1.ConfigMap) bool {
		if maps.Equal(configMap.Data, data) && configMap.Annotations[descriptionAnnotation] != "" {
			return false
		}
		configMap.Data = maps.Clone(data)
		metav1.SetMetaDataAnnotation(&configMap.ObjectMeta, descriptionAnnotation, description)
		return true
	}
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: pods.RootCAConfigMap}}
	if _, err := client.Edit(ctx, cluster, configMap, fill); !apierrors.IsNotFound(err) {
		return err
	}
	fill(configMap)
	if _, err := client.Create(ctx, cluster, configMap); !client.IsNamespaceClosed(err) {
		return err
	}
	return nil
}
