package catalog_test

import (
	"testing"

	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

func TestTheDefaultReleaseServesTheBuiltinKinds(t *testing.T) {
	for _, kind := range catalog.EveryVersion() {
		if served := (release.Release{}).Serves(kind.GVR()); served != (catalog.Builtin().ByKind(kind.GVK()) != nil) {
			t.Errorf("%s: the table says that served is %t", kind.GVR(), served)
		}
	}
}

func TestKindsAreServedForAsLongAsTheLibrarySays(t *testing.T) {
	for _, rel := range release.All() {
		gates := []string{"ClusterTrustBundle=true"}
		if rel.AtLeast(35) {
			gates = append(gates, "StorageVersionMigrator=true")
		}
		if rel.AtLeast(36) {
			gates = append(gates, "DRADeviceTaintRules=true")
		}
		rel, err := release.Options{FeatureGates: gates, RuntimeConfig: []string{"api/all"}}.Resolve(rel)
		if err != nil {
			t.Fatal(err)
		}
		for _, kind := range catalog.EveryVersion() {
			want := true
			if obj, ok := kind.New().(interface{ APILifecycleIntroduced() (int, int) }); ok {
				_, minor := obj.APILifecycleIntroduced()
				want = rel.AtLeast(minor)
			}
			if obj, ok := kind.New().(interface{ APILifecycleRemoved() (int, int) }); ok {
				_, minor := obj.APILifecycleRemoved()
				want = want && !rel.AtLeast(minor)
			}
			if got := catalog.BuiltinIn(rel).ByKind(kind.GVK()) != nil; got != want {
				t.Errorf("%s in %s: served is %t", kind.GVR(), rel, got)
			}
		}
	}
}
