package kinds_test

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship/internal/apiserver/kinds"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

// stored returns an object as a release would have stored it.
func stored[T catalog.Object](t *testing.T, rel release.Release, text string) T {
	t.Helper()
	kind := catalog.For[T]()
	obj, rules := kind.New(), kinds.Rules(rel, kind)
	if err := yaml.Unmarshal([]byte(text), obj); err != nil {
		t.Fatal(err)
	}
	obj.SetName("x")
	obj.SetNamespace(namespace)
	rules.Default(obj)
	rules.PrepareCreate(obj, time.Time{})
	if errs := rules.ValidateCreate(obj); len(errs) > 0 {
		t.Fatal(errs)
	}
	return obj.(T)
}

func TestAnUpdateMayKeepAnAmbiguousAddressButNotAddOne(t *testing.T) {
	old := stored[*corev1.Service](t, release.Oldest(), `{spec: {ports: [{port: 80}], externalIPs: [01.2.3.4]}}`)
	update := kinds.Rules(release.Release{}, catalog.For[*corev1.Service]()).Updates[""]
	svc := old.DeepCopy()
	svc.Spec.ExternalIPs = []string{"5.6.7.8", "01.2.3.4"}
	if errs := update.Validate(svc, old); len(errs) > 0 {
		t.Errorf("keeping it: %v", errs)
	}
	svc.Spec.ExternalIPs[0] = "05.6.7.8"
	if errs := update.Validate(svc, old); len(errs) != 1 || errs[0].Field != "spec.externalIPs[0]" {
		t.Errorf("adding one: %v", errs)
	}
}

func TestAnUpdateKeepsOnlyTheGatedFieldsThatTheOldObjectUses(t *testing.T) {
	old := stored[*appsv1.StatefulSet](t, release.Release{}, statefulSet)
	set := old.DeepCopy()
	set.Spec.UpdateStrategy.RollingUpdate.MaxUnavailable.IntVal = 2
	set.Spec.Template.Spec.HostnameOverride = new("a")
	kinds.Rules(release.Oldest(), catalog.For[*appsv1.StatefulSet]()).Updates[""].Prepare(set, old)
	if got := set.Spec.UpdateStrategy.RollingUpdate.MaxUnavailable; got.String() != "2" {
		t.Errorf("maxUnavailable is %v", got)
	}
	if got := set.Spec.Template.Spec.HostnameOverride; got != nil {
		t.Errorf("hostnameOverride is %q", *got)
	}
	if got := old.Spec.UpdateStrategy.RollingUpdate.MaxUnavailable; got.String() != "1" {
		t.Errorf("the old object's maxUnavailable is %v", got)
	}
}
