package apiserver_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func TestACreateIsRecordedUnderItsManager(t *testing.T) {
	c := clustertest.Start(t)
	for _, test := range []struct{ userAgent, fieldManager, want string }{
		{"operator/v1 (linux)", "", "operator"},
		{"operator/v1", "named", "named"},
		{"/v1", "", "unknown"},
		// Kubernetes' own field manager serves the rest.
		{strings.Repeat("x", 200), "", strings.Repeat("x", 128)},
		{"oper\tator/v1", "", "operator"},
	} {
		config := c.Config()
		config.UserAgent = test.userAgent
		created := clustertest.Must(kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps("default").Create(t.Context(),
			&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{GenerateName: "c-"}, Data: map[string]string{"a": "1"}},
			metav1.CreateOptions{FieldManager: test.fieldManager}))
		const fields = `{"f:data":{".":{},"f:a":{}},"f:metadata":{"f:generateName":{}}}`
		if got := created.ManagedFields; len(got) != 1 || got[0].Manager != test.want || got[0].FieldsV1.GetRawString() != fields {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}
