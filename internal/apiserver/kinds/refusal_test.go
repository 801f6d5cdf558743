package kinds_test

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/apiserver/kinds"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

// An apply or a strategic merge patch is not decoded, so validation must refuse this too. Kubernetes gives 500.
func TestARollbackToWhatIsNoNumberIsRefused(t *testing.T) {
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{appsv1.DeprecatedRollbackTo: "last"}}}
	rules := kinds.Rules(release.Release{}, catalog.For[*appsv1.Deployment]())
	rules.Default(d)
	if faults := rules.ValidateCreate(d).ToAggregate().Error(); !strings.Contains(faults, `rollback.to]: Invalid value: "last"`) {
		t.Errorf("the faults are %s", faults)
	}
}
