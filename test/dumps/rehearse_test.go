package dumps

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

func TestRehearsedDeletesEndAsPlanned(t *testing.T) {
	eachCase(t, func(c dumpCase) bool { return c.Plan != nil && !c.Staged }, func(t *testing.T, c dumpCase) {
		for _, q := range c.Plan {
			whole := saved(t, c.folder)
			for _, from := range []struct {
				text     string
				complete bool
			}{{whole, false}, {whole, true}, {defaultSnapshot(whole, true), false}} {
				s := load(t, from.text, from.complete)
				s.delete(q.Namespace, q.Target, q.Cascade)
				s.want(q)
				if len(q.Later) == 0 {
					continue
				}
				for _, stuck := range q.Stuck {
					parts := strings.Split(stuck, "/")
					s.patch(parts[1], strings.ToLower(parts[0])+"/"+parts[2], `{"metadata":{"finalizers":null}}`)
				}
				s.wantDeleted(slices.Concat(q.Deleted, q.Stuck, q.Later)...)
			}
		}
	})
}

func TestDumpsAreLoadedAsTheyAreAndStaySo(t *testing.T) {
	eachCase(t, func(c dumpCase) bool { return c.folder != "audit-hazards-after-restore" && !c.Staged }, func(t *testing.T, c dumpCase) {
		s := load(t, saved(t, c.folder), false)
		s.wait(30 * time.Minute)
		now := s.now()
		for _, was := range s.dump.Objects() {
			is := now.Get(was.UID)
			if is == nil {
				t.Errorf("%s has gone", was)
				continue
			}
			before, after := was.Unstructured(), is.Unstructured()
			after.SetResourceVersion(before.GetResourceVersion())
			// The controllers continue the deletions that were under way, and each cluster has its own CA.
			if was.Terminating || was.Name == "kube-root-ca.crt" {
				before.Object, after.Object = before.Object["metadata"].(map[string]any), after.Object["metadata"].(map[string]any)
			}
			if diff := cmp.Diff(before.Object, after.Object); diff != "" && !was.Is(snapshot.Event) && !onlyAdds(diff) {
				t.Errorf("%s (-dump +cluster):\n%s", was, diff)
			}
		}
		if pods := snapshot.For[*corev1.Pod](); len(now.OfKind(pods)) != len(s.dump.OfKind(pods)) {
			t.Errorf("the dump's %d Pods have become %d", len(s.dump.OfKind(pods)), len(now.OfKind(pods)))
		}
	})
}

// onlyAdds accepts added fields, since a newer Kubernetes has more defaults.
func onlyAdds(diff string) bool { return !strings.Contains(diff, "\n-") }

func TestACompleteDumpLosesWhatDangles(t *testing.T) {
	eachCase(t, func(c dumpCase) bool { return c.folder == "audit-hazards-after-restore" }, func(t *testing.T, c dumpCase) {
		var doomed []string
		for _, finding := range c.Audit {
			if finding.Code == "dangling-owner" || finding.Code == "cross-namespace-owner" {
				doomed = append(doomed, finding.Object)
			}
		}
		s := load(t, saved(t, c.folder), true)
		s.wantDeleted(doomed...)
		s.wantReport("deleted at the start: 2 objects")
	})
}

// nudge makes each controller reconcile every one of its objects.
func (s *stage) nudge() {
	for _, obj := range s.dump.Objects() {
		if !obj.Is(snapshot.Event) {
			s.patch(obj.Namespace, obj.Target(), `{"metadata":{"annotations":{"nudged":"yes"}}}`)
		}
	}
}

func TestNothingIsDeletedForWhatADumpLacks(t *testing.T) {
	for _, without := range [][]string{
		{}, {"Node/"}, {"Node//node-1"}, {"Namespace/"}, {"CustomResourceDefinition/"}, {"Widget/"}, {"CustomResourceDefinition/", "Widget/"},
		{"Deployment/"}, {"Deployment/shop/web"}, {"ReplicaSet/"}, {"ReplicaSet/shop/web"}, {"StatefulSet/"}, {"ControllerRevision/"}, {"Job/"},
		{"Pod/"},
		{"PersistentVolumeClaim/"}, {"PersistentVolume/"}, {"Service/"}, {"ServiceAccount/", "ConfigMap/"},
		{"Node/", "Namespace/", "ControllerRevision/", "PersistentVolume", "ServiceAccount/", "ConfigMap/", "Endpoint",
			"CustomResourceDefinition/"},
	} {
		t.Run(fmt.Sprint(without), func(t *testing.T) {
			t.Parallel()
			s := load(t, saved(t, "healthy-application", without...), false)
			s.wait(time.Hour)
			s.wantDeleted()
			s.nudge()
			s.wait(time.Hour)
			s.wantDeleted()
		})
	}
}

func TestAPodEndsOnAHealthyNodeOrAStandIn(t *testing.T) {
	for _, without := range [][]string{{}, {"Node/"}} {
		s := load(t, saved(t, "healthy-application", without...), false)
		s.delete("shop", "pod/db-0", "background")
		s.wantDeleted("Pod/shop/db-0")
		if phase := s.get("shop", "pod/db-0").Object["status"].(map[string]any)["phase"]; phase != "Running" {
			t.Errorf("without %v, its replacement is %v", without, phase)
		}
	}
}

func TestStuckDeletionsStayUntilTheirCauseGoes(t *testing.T) {
	for _, c := range []struct {
		folder  string
		without []string
		release func(*stage)
		gone    string
	}{
		{"why-pod-on-unreachable-node", nil, func(s *stage) { s.delete("", "node/node-4", "background") }, "Pod/"},
		{"why-pod-on-unreachable-node", []string{"Node/"}, func(s *stage) { s.delete("", "node/node-4", "background") }, "Pod/"},
		{"why-namespace-api-unavailable", nil, func(s *stage) { s.delete("", "apiservice/v1beta1.metrics.example.com", "background") },
			"Namespace/"},
		{"why-claim-held-by-pod", []string{"Pod/"}, nil, ""},
		{"why-volume-held-by-claim", []string{"PersistentVolumeClaim/"}, nil, ""},
		{"why-foreground-three-levels", []string{"Pod/"}, nil, ""},
		{"why-namespace-dead-finalizer", []string{"Database/"}, nil, ""},
		{"why-crd-held-by-instances", []string{"Database/"}, nil, ""},
	} {
		t.Run(fmt.Sprint(c.folder, c.without), func(t *testing.T) {
			t.Parallel()
			s := load(t, saved(t, c.folder, c.without...), false)
			s.wait(time.Hour)
			s.wantDeleted()
			if c.release == nil {
				return
			}
			c.release(s)
			if got := s.outcome().Deleted; !slices.ContainsFunc(got, func(name string) bool { return strings.HasPrefix(name, c.gone) }) {
				t.Errorf("only %v went", got)
			}
		})
	}
}
