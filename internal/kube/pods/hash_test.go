package pods

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/dump"

	"kinship.dev/kinship/internal/kube/release"
)

// The scenario workload-revisions-have-the-same-names checks the values of 1.34.
func TestEachReleasePrintsItsOwnLastFieldOfAPodSpec(t *testing.T) {
	last := []string{"HostnameOverride", "WorkloadRef", "SchedulingGroup", "EvictionResponders"}
	for i, rel := range release.All() {
		printout := asPrintedBy(rel, dump.ForHash(corev1.PodSpec{}))
		if got := printout[strings.LastIndexByte(printout, ' ')+1:]; !strings.HasPrefix(got, last[i]+":") {
			t.Errorf("%s ends in %s, want %s", rel, got, last[i])
		}
	}
}
