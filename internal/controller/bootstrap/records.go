package bootstrap

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/reconcile"
)

// RegisterRecords also maintains the ConfigMap in which kube-apiserver publishes its client CA.
func RegisterRecords(rt *reconcile.Runtime, clientCA []byte) {
	authentication := map[string]string{}
	if len(clientCA) > 0 {
		authentication["client-ca-file"] = string(clientCA)
	}
	keepAll(rt, &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "extension-apiserver-authentication"}, Data: authentication,
	})
}
