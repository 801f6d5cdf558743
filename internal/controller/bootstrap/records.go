package bootstrap

import (
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/reconcile"
)

// RegisterRecords also maintains the objects in which kube-apiserver describes itself, such as its ServiceCIDR and
// its client CA. Nothing in Kinship reads them.
func RegisterRecords(rt *reconcile.Runtime, services netip.Prefix, clientCA []byte) {
	now, authentication := rt.Clock().Now(), map[string]string{}
	if len(clientCA) > 0 {
		authentication["client-ca-file"] = string(clientCA)
	}
	keepAll(rt,
		&networkingv1.ServiceCIDR{
			ObjectMeta: metav1.ObjectMeta{Name: serviceName},
			Spec:       networkingv1.ServiceCIDRSpec{CIDRs: []string{services.String()}},
			Status: networkingv1.ServiceCIDRStatus{Conditions: []metav1.Condition{{
				Type: networkingv1.ServiceCIDRConditionReady, Status: metav1.ConditionTrue,
				Message: "Kubernetes default Service CIDR is ready", LastTransitionTime: metav1.NewTime(now),
			}}},
		},
		systemConfigMap("extension-apiserver-authentication", authentication),
		systemConfigMap("kube-apiserver-legacy-service-account-token-tracking", map[string]string{"since": now.UTC().Format(time.DateOnly)}),
	)
}

func systemConfigMap(name string, data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name}, Data: data}
}
