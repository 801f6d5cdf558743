package controlplane

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

func TestAStartStoresNoAPIServiceAndGeneratesNoFrontProxyCA(t *testing.T) {
	c := startForAuthorization(t, Authorization{})
	before := c.db.Counts()
	if count := before["/registry/apiregistration.k8s.io/apiservices"]; count != 0 {
		t.Errorf("%d APIServices are stored", count)
	}
	configMaps := kubernetes.NewForConfigOrDie(c.Config()).CoreV1().ConfigMaps(metav1.NamespaceSystem)
	if _, err := configMaps.Get(t.Context(), "extension-apiserver-authentication", metav1.GetOptions{}); err != nil {
		t.Fatal(err)
	}
	if added := c.db.Counts()["/registry/configmaps"] - before["/registry/configmaps"]; added != 1 {
		t.Errorf("reading the ConfigMap stored %d", added)
	}
}
