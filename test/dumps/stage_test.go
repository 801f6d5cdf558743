package dumps

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/dump"
	"kinship.dev/kinship/internal/analysis/snapshot/live"
	"kinship.dev/kinship/internal/cli/rehearsal"
	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

// stage is a cluster that has started from a dump, as with `kinship up --from`, but on a fake clock.
type stage struct {
	*controlplane.Cluster
	t       *testing.T
	dump    *snapshot.Snapshot
	report  string
	clock   *clocktesting.FakeClock
	objects dynamic.Interface
	mapper  meta.RESTMapper
}

func load(t *testing.T, text string, complete bool) *stage {
	t.Helper()
	snap, err := dump.Read([]string{"-"}, dump.Options{
		Stdin: strings.NewReader(text), Complete: complete, Keep: snapshot.Keep{Applied: true, Secrets: true}, Check: rehearsal.Check,
	})
	if err != nil {
		t.Fatal(err)
	}
	staged, config := rehearsal.New(snap, rehearsal.ReleaseOf(snap)), controlplane.DefaultConfig()
	if staged.Configure(&config); staged.HasNodes() {
		config.Nodes = 0
	}
	s := &stage{t: t, dump: snap, clock: clocktesting.NewFakeClock(config.Clock.Now())}
	config.Clock, config.Log = s.clock, slog.New(slog.NewTextHandler(failing{t}, &slog.HandlerOptions{Level: slog.LevelError}))
	if s.Cluster, err = controlplane.Start(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.check(s.Stop()) })
	quiet := s.Config()
	quiet.WarningHandler = rest.NoWarnings{}
	s.report, s.objects = strings.Join(staged.Report(), "\n"), dynamic.NewForConfigOrDie(quiet)
	groups := clustertest.Must(restmapper.GetAPIGroupResources(discovery.NewDiscoveryClientForConfigOrDie(s.Config())))
	s.mapper = restmapper.NewDiscoveryRESTMapper(groups)
	return s
}

type failing struct{ t *testing.T }

func (f failing) Write(line []byte) (int, error) {
	f.t.Errorf("%s", line)
	return len(line), nil
}

// saved returns a case's dump, without the objects whose Kind/namespace/name has one of the prefixes.
func saved(t *testing.T, folder string, without ...string) string {
	t.Helper()
	text := clustertest.Must(os.ReadFile(filepath.Join(folder, "cluster.yaml")))
	if len(without) == 0 {
		return string(text)
	}
	var list unstructured.UnstructuredList
	if err := list.UnmarshalJSON(clustertest.Must(yaml.YAMLToJSON(text))); err != nil {
		t.Fatal(err)
	}
	for _, prefix := range without {
		before := len(list.Items)
		list.Items = slices.DeleteFunc(list.Items, func(obj unstructured.Unstructured) bool {
			return strings.HasPrefix(obj.GetKind()+"/"+obj.GetNamespace()+"/"+obj.GetName(), prefix)
		})
		if len(list.Items) == before {
			t.Fatalf("%s has no %s", folder, prefix)
		}
	}
	return string(clustertest.Must(list.MarshalJSON()))
}

func (s *stage) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// at returns the client and the name for a kubectl-style TYPE/NAME.
func (s *stage) at(namespace, target string) (dynamic.ResourceInterface, string) {
	resource, name, _ := strings.Cut(target, "/")
	gvr := clustertest.Must(s.mapper.ResourceFor(schema.ParseGroupResource(resource).WithVersion("")))
	return s.objects.Resource(gvr).Namespace(namespace), name
}

func (s *stage) get(namespace, target string) *unstructured.Unstructured {
	s.t.Helper()
	objects, name := s.at(namespace, target)
	obj, err := objects.Get(s.t.Context(), name, metav1.GetOptions{})
	s.check(err)
	return obj
}

func (s *stage) delete(namespace, target, cascade string) {
	s.t.Helper()
	objects, name := s.at(namespace, target)
	policy := metav1.DeletionPropagation(strings.ToUpper(cascade[:1]) + cascade[1:])
	s.check(objects.Delete(s.t.Context(), name, metav1.DeleteOptions{PropagationPolicy: &policy}))
	s.check(s.Settle(s.t.Context()))
}

func (s *stage) patch(namespace, target, patch string) {
	s.t.Helper()
	objects, name := s.at(namespace, target)
	_, err := objects.Patch(s.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	s.check(err)
	s.check(s.Settle(s.t.Context()))
}

func (s *stage) wait(d time.Duration) {
	s.clock.Step(d)
	s.check(s.Settle(s.t.Context()))
}

func (s *stage) now() *snapshot.Snapshot {
	return clustertest.Must(live.Read(s.t.Context(), s.Config(), live.Options{
		Needs: snapshot.Needs{Bodies: func(*snapshot.Kind) bool { return true }}, Keep: snapshot.Keep{Applied: true, Secrets: true},
	}))
}

// outcome compares the cluster with its dump, as the cases' plans do. Stuck lists only objects that were live in the dump.
func (s *stage) outcome() (got question) {
	now := s.now()
	for _, was := range s.dump.Objects() {
		switch is := now.Get(was.UID); {
		case was.Is(snapshot.Event) || was.Manifest:
		case is == nil:
			got.Deleted = append(got.Deleted, was.String())
		case is.Terminating && !was.Terminating:
			got.Stuck = append(got.Stuck, was.String())
		case len(is.Owners) < len(was.Owners):
			got.Orphaned = append(got.Orphaned, was.String())
		}
	}
	return got
}

func (s *stage) want(want question) {
	s.t.Helper()
	got := s.outcome()
	wantSet(s.t, "deleted", want.Deleted, got.Deleted)
	wantSet(s.t, "orphaned", want.Orphaned, got.Orphaned)
	wantSet(s.t, "stuck", want.Stuck, got.Stuck)
}

func (s *stage) wantDeleted(objects ...string) {
	s.t.Helper()
	s.want(question{Deleted: objects})
}

func (s *stage) wantReport(parts ...string) {
	s.t.Helper()
	for _, part := range parts {
		if !strings.Contains(s.report, part) {
			s.t.Errorf("the report lacks %q:\n%s", part, s.report)
		}
	}
}
