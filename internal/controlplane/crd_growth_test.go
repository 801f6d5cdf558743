package controlplane_test

import (
	"fmt"
	"runtime"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func TestACRDCostsTheSameAmongMany(t *testing.T) {
	cluster, ctx := clustertest.Start(t), t.Context()
	config := rest.CopyConfig(cluster.Config())
	config.QPS = -1
	crds := apiextensions.NewForConfigOrDie(config).CustomResourceDefinitions()
	clustertest.Must(cluster.CoreV1().ResourceQuotas("default").Create(ctx, &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "pods"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"pods": resource.MustParse("1")}},
	}, metav1.CreateOptions{}))
	name := func(i int) string { return fmt.Sprintf("k%ds.example.com", i) }
	create := func(i int) {
		clustertest.Must(crds.Create(ctx, &apiextensionsv1.CustomResourceDefinition{
			ObjectMeta: metav1.ObjectMeta{Name: name(i)},
			Spec: apiextensionsv1.CustomResourceDefinitionSpec{
				Group: "example.com", Scope: apiextensionsv1.NamespaceScoped,
				Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: fmt.Sprint("K", i), Plural: fmt.Sprintf("k%ds", i)},
				Versions: []apiextensionsv1.CustomResourceDefinitionVersion{{
					Name: "v1", Served: true, Storage: true,
					Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: &apiextensionsv1.JSONSchemaProps{Type: "object"}},
				}},
			},
		}, metav1.CreateOptions{}))
		cluster.Settle()
	}
	const few, many, rounds = 5, 500, 30
	bytesPerCRD := func() uint64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for i := many; i < many+rounds; i++ {
			create(i)
			if err := crds.Delete(ctx, name(i), metav1.DeleteOptions{}); err != nil {
				t.Fatal(err)
			}
			cluster.Settle()
		}
		runtime.ReadMemStats(&after)
		return (after.TotalAlloc - before.TotalAlloc) / rounds
	}
	for i := range few {
		create(i)
	}
	bytesPerCRD() // The first use builds the CRDs' own endpoints.
	amongFew := bytesPerCRD()
	for i := few; i < many; i++ {
		create(i)
	}
	amongMany := bytesPerCRD()
	t.Logf("to create and delete a CRD allocates %d bytes among %d, and %d among %d", amongFew, few, amongMany, many)
	if amongMany > amongFew*5/4 {
		t.Error("the cost of one CRD grows with the number of others")
	}
}
