// Package envtest_test checks, through envtest itself, what `kinship assets` adds to it. ./run sets KUBEBUILDER_ASSETS.
package envtest_test

import (
	"io"
	"testing"
	"time"

	"github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

func start(t *testing.T, env *envtest.Environment) (*gomega.WithT, client.Client) {
	t.Helper()
	g := gomega.NewWithT(t)
	config, err := env.Start()
	g.Expect(err).NotTo(gomega.HaveOccurred())
	t.Cleanup(func() { g.Expect(env.Stop()).To(gomega.Succeed()) })
	c, err := client.New(config, client.Options{})
	g.Expect(err).NotTo(gomega.HaveOccurred())
	return g, c
}

func configMap(namespace, name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
}

func TestDependentsAndNamespacesGo(t *testing.T) {
	t.Setenv("KINSHIP_CONTROLLERS", "garbagecollector,namespace")
	g, c := start(t, &envtest.Environment{})
	ctx := t.Context()
	gone := func(obj client.Object) bool {
		return apierrors.IsNotFound(c.Get(ctx, client.ObjectKeyFromObject(obj), obj))
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "shop"}}
	owner, dependent, other := configMap("shop", "owner"), configMap("shop", "dependent"), configMap("shop", "other")
	for _, obj := range []client.Object{namespace, owner, other} {
		g.Expect(c.Create(ctx, obj)).To(gomega.Succeed())
	}
	g.Expect(controllerutil.SetControllerReference(owner, dependent, c.Scheme())).To(gomega.Succeed())
	g.Expect(c.Create(ctx, dependent)).To(gomega.Succeed())

	g.Expect(c.Delete(ctx, owner)).To(gomega.Succeed())
	g.Eventually(gone, time.Minute).WithArguments(dependent).Should(gomega.BeTrue())

	deleted := time.Now()
	g.Expect(c.Delete(ctx, namespace)).To(gomega.Succeed())
	g.Eventually(gone, time.Minute).WithArguments(other).Should(gomega.BeTrue())
	g.Expect(time.Since(deleted)).To(gomega.BeNumerically(">=", 5*time.Second))
	g.Eventually(gone, time.Minute).WithArguments(namespace).Should(gomega.BeTrue())
}

// Suites play the garbage collector themselves, and need the object to wait for them.
func TestNoControllerRunsByDefault(t *testing.T) {
	g, c := start(t, &envtest.Environment{})
	owner := configMap("default", "owner")
	g.Expect(c.Create(t.Context(), owner)).To(gomega.Succeed())
	g.Expect(c.Delete(t.Context(), owner, client.PropagationPolicy(metav1.DeletePropagationForeground))).To(gomega.Succeed())
	g.Consistently(c.Get).WithArguments(t.Context(), client.ObjectKeyFromObject(owner), owner).Should(gomega.Succeed())
	g.Expect(owner.Finalizers).To(gomega.ConsistOf(metav1.FinalizerDeleteDependents))
}

func TestAnUnscheduledPodIsTerminatingForAMoment(t *testing.T) {
	g, c := start(t, &envtest.Environment{})
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web"}}},
	}
	g.Expect(c.Create(t.Context(), pod)).To(gomega.Succeed())
	began := time.Now()
	g.Expect(c.Delete(t.Context(), pod)).To(gomega.Succeed())
	g.Expect(time.Since(began)).To(gomega.BeNumerically(">=", 25*time.Millisecond))
	g.Expect(c.Get(t.Context(), client.ObjectKeyFromObject(pod), pod)).To(gomega.MatchError(apierrors.IsNotFound, "IsNotFound"))
}

func TestARefusedFlagReachesTheTest(t *testing.T) {
	env := &envtest.Environment{}
	env.ControlPlane.GetAPIServer().Configure().Append("enable-admission-plugins", "AlwaysPullImages")
	g, c := start(t, env)
	g.Expect(c.Create(t.Context(), configMap("default", "any"))).To(
		gomega.MatchError(gomega.ContainSubstring("--enable-admission-plugins=AlwaysPullImages is not supported")))
}

func TestKubectlActsAsAnAddedUser(t *testing.T) {
	env := &envtest.Environment{}
	g, _ := start(t, env)
	user, err := env.AddUser(envtest.User{Name: "ann"}, nil)
	g.Expect(err).NotTo(gomega.HaveOccurred())
	kubectl, err := user.Kubectl()
	g.Expect(err).NotTo(gomega.HaveOccurred())
	_, stderr, err := kubectl.Run("get", "secrets", "--cache-dir", t.TempDir())
	g.Expect(err).To(gomega.HaveOccurred())
	g.Expect(io.ReadAll(stderr)).To(gomega.ContainSubstring(`User "ann" cannot list resource "secrets"`))
}
