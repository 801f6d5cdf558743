package controlplane

import (
	"strings"
	"testing"
)

func TestEtcdOpensAsTheReleaseThatWroteItOrLater(t *testing.T) {
	client := startEtcd(t)
	expect := func(version, refusal string) {
		t.Helper()
		config, _ := configOn(client, true)
		config.ReleaseOptions.Version, config.Controllers = version, nil
		cluster, err := Start(t.Context(), config)
		if err == nil {
			check(t, cluster.Stop())
		}
		if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("as %s, the error is %v, want %q", version, err, refusal)
		}
	}
	const key = "/kinship/settings/release"
	expect("1.35", "")
	expect("1.34", "written as Kubernetes 1.35")
	expect("1.36", "")
	expect("1.35", "written as Kubernetes 1.36")

	// Kinship was always 1.37 before it kept this record.
	ok(client.Delete(t.Context(), key))
	expect("1.36", "written as Kubernetes 1.37")
	expect("1.37", "")

	ok(client.Put(t.Context(), key, "1.99"))
	expect("1.37", "use a newer one")
}
