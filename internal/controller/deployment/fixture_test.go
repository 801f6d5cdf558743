package deployment_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	typed "k8s.io/client-go/kubernetes/typed/apps/v1"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

// fixture is a cluster with one Deployment.
type fixture struct {
	*clustertest.Cluster
	t           testing.TB
	name        string
	deployments typed.DeploymentInterface
}

func newFixture(t testing.TB, options ...kinship.Option) *fixture {
	c := clustertest.Start(t, options...)
	return &fixture{c, t, "web", c.AppsV1().Deployments("default")}
}

// create makes the Deployment, with the image web:1 and more of its spec in YAML, and settles.
func (f *fixture) create(spec string) *fixture {
	app := map[string]string{"app": "web"}
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: f.name}, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: app},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: app},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web:1"}}},
		},
	}}
	if err := yaml.UnmarshalStrict([]byte("{"+spec+"}"), &d.Spec); err != nil {
		f.t.Fatal(err)
	}
	clustertest.Must(f.deployments.Create(f.t.Context(), d, metav1.CreateOptions{}))
	f.Settle()
	return f
}

// patch changes the spec by YAML, and settles.
func (f *fixture) patch(spec string) {
	patch := clustertest.Must(yaml.YAMLToJSON([]byte("spec: {" + spec + "}")))
	clustertest.Must(f.deployments.Patch(f.t.Context(), f.name, types.StrategicMergePatchType, patch, metav1.PatchOptions{}))
	f.Settle()
}

// template returns the patch to an image, whose Pods become ready or never do.
func template(version int, ready bool) string {
	const format = `template: {metadata: {annotations: {kinship.dev/ready: "%t"}}, spec: {containers: [{name: web, image: "web:%d"}]}}`
	return fmt.Sprintf(format, ready, version)
}

func (f *fixture) get() *appsv1.Deployment {
	return clustertest.Must(f.deployments.Get(f.t.Context(), f.name, metav1.GetOptions{}))
}

func (f *fixture) replicaSets() []appsv1.ReplicaSet {
	return clustertest.Must(f.AppsV1().ReplicaSets("default").List(f.t.Context(), metav1.ListOptions{})).Items
}

// wantSets checks each ReplicaSet's image and size, as in "web:1*3 web:2*0".
func (f *fixture) wantSets(want string) {
	f.t.Helper()
	var sets []string
	for _, rs := range f.replicaSets() {
		sets = append(sets, fmt.Sprintf("%s*%d", rs.Spec.Template.Spec.Containers[0].Image, *rs.Spec.Replicas))
	}
	slices.Sort(sets)
	if got := strings.Join(sets, " "); got != want {
		f.t.Errorf("the ReplicaSets are %q, want %q", got, want)
	}
}

// wantProgress checks the status and reason of the Progressing condition.
func (f *fixture) wantProgress(want string) {
	f.t.Helper()
	got := ""
	for _, c := range f.get().Status.Conditions {
		if c.Type == appsv1.DeploymentProgressing {
			got = string(c.Status) + " " + c.Reason
		}
	}
	if got != want {
		f.t.Errorf("Progressing is %q, want %q", got, want)
	}
}
