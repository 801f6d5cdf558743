package bootstrap_test

import (
	"errors"
	"testing"
	"time"

	v1 "k8s.io/api/flowcontrol/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func TestFlowControlDefaultsAreRestoredEachMinute(t *testing.T) {
	c, ctx := clustertest.Start(t), t.Context()
	schemas, levels := c.FlowcontrolV1().FlowSchemas(), c.FlowcontrolV1().PriorityLevelConfigurations()
	edit := func(name, annotation, spec string) {
		patch := `{"metadata": {"annotations": {"` + v1.AutoUpdateAnnotationKey + `": ` + annotation + `}}, "spec": {` + spec + `}}`
		clustertest.Must(schemas.Patch(ctx, name, types.MergePatchType, []byte(patch), metav1.PatchOptions{}))
	}
	edit("probes", `"true"`, `"matchingPrecedence": 7`)
	edit("system-nodes", `"false"`, `"matchingPrecedence": 7`)
	edit("kube-scheduler", "null", `"matchingPrecedence": 7`)
	edit("global-default", "null", "")
	edit("catch-all", `"false"`, "")
	clustertest.Must(levels.Patch(ctx, "exempt", types.MergePatchType, []byte(`{"spec": {"exempt": {"lendablePercent": 9}}}`),
		metav1.PatchOptions{}))
	retired := clustertest.Must(schemas.Get(ctx, "probes", metav1.GetOptions{}))
	retired.Name, retired.ResourceVersion = "retired", ""
	_, err := schemas.Create(ctx, retired, metav1.CreateOptions{})
	if err = errors.Join(err, levels.Delete(ctx, "workload-low", metav1.DeleteOptions{})); err != nil {
		t.Fatal(err)
	}
	dangling := func() v1.ConditionStatus {
		return clustertest.Must(schemas.Get(ctx, "service-accounts", metav1.GetOptions{})).Status.Conditions[0].Status
	}
	if c.Advance(59 * time.Second); dangling() != v1.ConditionTrue {
		t.Error("the deleted level came back before the minute was over")
	}
	if c.Advance(time.Second); dangling() != v1.ConditionFalse {
		t.Error("the deleted level did not come back")
	}

	for name, want := range map[string]struct {
		precedence int32
		autoUpdate string
	}{
		"probes": {2, "true"}, "system-nodes": {7, "false"}, "kube-scheduler": {7, "false"},
		"global-default": {9900, "true"}, "catch-all": {10000, "true"},
	} {
		got := clustertest.Must(schemas.Get(ctx, name, metav1.GetOptions{}))
		if got.Spec.MatchingPrecedence != want.precedence || got.Annotations[v1.AutoUpdateAnnotationKey] != want.autoUpdate {
			t.Errorf("%s has precedence %d and %v, want %v", name, got.Spec.MatchingPrecedence, got.Annotations, want)
		}
	}
	if percent := *clustertest.Must(levels.Get(ctx, "exempt", metav1.GetOptions{})).Spec.Exempt.LendablePercent; percent != 9 {
		t.Errorf("the exempt level lends %d%%, want the administrator's 9", percent)
	}
	if _, err := schemas.Get(ctx, "retired", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("getting a schema that is marked as the server's, but is no default: %v", err)
	}
}
