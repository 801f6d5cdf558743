package cli_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func TestCommandsAnswerAUserWhoMayViewOneNamespace(t *testing.T) {
	c, ctx := clustertest.Start(t), t.Context()
	create := func(name string, owner metav1.Object, kind string) *corev1.ConfigMap {
		obj := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
		if owner != nil {
			obj.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: kind, Name: owner.GetName(), UID: owner.GetUID()}}
		}
		return clustertest.Must(c.CoreV1().ConfigMaps("default").Create(ctx, obj, metav1.CreateOptions{}))
	}
	create("child", create("parent", nil, ""), "ConfigMap")
	// The role view does not cover Secrets.
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "key"}}
	secret = clustertest.Must(c.CoreV1().Secrets("default").Create(ctx, secret, metav1.CreateOptions{}))
	create("derived", secret, "Secret")
	clustertest.Must(c.RbacV1().RoleBindings("default").Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "ann"}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: "ann"}},
	}, metav1.CreateOptions{}))
	c.Settle()

	config, kubeconfig := c.Config(), filepath.Join(t.TempDir(), "kubeconfig")
	err := clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{"c": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"c": {Token: config.BearerToken}},
		Contexts:  map[string]*clientcmdapi.Context{"c": {Cluster: "c", AuthInfo: "c"}}, CurrentContext: "c",
	}, kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	for command, wants := range map[string][]string{
		"tree --as ann":                       {`ConfigMap/parent.*\n└─ ConfigMap/child`, `Secret/key +unknown`},
		"plan configmap/parent --as ann":      {`ConfigMap child +owned by ConfigMap parent`, `could not be listed`},
		"why configmap/child --as ann":        {`ConfigMap default/parent +owns it`},
		"audit -A --fail-on warning --as ann": {`its owner Secret key is unknown`},
		"audit -A --fail-on info":             {`no findings`},
	} {
		out, err := exec.CommandContext(ctx, "kinship", append(strings.Fields(command), "--kubeconfig", kubeconfig)...).CombinedOutput()
		if err != nil {
			t.Errorf("kinship %s: %v\n%s", command, err, out)
		}
		for _, want := range wants {
			if !regexp.MustCompile(want).Match(out) {
				t.Errorf("kinship %s printed no %s:\n%s", command, want, out)
			}
		}
	}
}
