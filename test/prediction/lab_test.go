package prediction

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/retry"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/live"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

const waitTimeout = 5 * time.Minute

// lab is the cluster on which the deletes are really done.
type lab struct {
	t      *testing.T
	config *rest.Config
	client dynamic.Interface
	// kinship is nil for any other cluster.
	kinship *clustertest.Cluster
	// prefix starts the name of every graph.
	prefix string
	graphs map[string]*graph
	// guarded means that the graphs' guards are in force.
	guarded bool
}

func newLab(t *testing.T, kubeconfig string) *lab {
	l := &lab{t: t, prefix: "g", graphs: map[string]*graph{}}
	if kubeconfig == "" {
		l.kinship = clustertest.Start(t)
		l.config = l.kinship.Config()
	} else {
		l.config = clustertest.Must(clientcmd.BuildConfigFromFlags("", kubeconfig))
		l.prefix = fmt.Sprintf("run%xg", time.Now().Unix()%0x10000) // The cluster may hold earlier runs.
	}
	l.config.QPS, l.config.WarningHandler = -1, rest.NoWarnings{}
	l.client = dynamic.NewForConfigOrDie(l.config)
	return l
}

func (l *lab) at(n *node) dynamic.ResourceInterface {
	return l.client.Resource(n.resource()).Namespace(n.GetNamespace())
}

// each calls a function for all items concurrently.
func each[T any](l *lab, items []T, do func(T) error) {
	l.t.Helper()
	var all errgroup.Group
	all.SetLimit(16)
	for _, item := range items {
		all.Go(func() error { return do(item) })
	}
	if err := all.Wait(); err != nil {
		l.t.Fatal(err)
	}
}

// eventually tries until there is no error, and returns the last error on timeout.
func (l *lab) eventually(period time.Duration, try func() error) (last error) {
	_ = wait.PollUntilContextTimeout(l.t.Context(), period, waitTimeout, true, func(context.Context) (bool, error) {
		last = try()
		return last == nil, nil
	})
	return last
}

// create waits out a kind that is not yet served, and a namespace that has no ServiceAccount yet.
func (l *lab) create(n *node) error {
	var fatal error
	err := l.eventually(20*time.Millisecond, func() error {
		created, err := l.at(n).Create(l.t.Context(), n.Unstructured, metav1.CreateOptions{})
		switch {
		case err == nil:
			n.SetUID(created.GetUID())
		case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
			return err
		case !apierrors.IsAlreadyExists(err):
			fatal = err
		}
		return nil
	})
	if err = cmp.Or(err, fatal); err != nil {
		return fmt.Errorf("create %s: %w", n, err)
	}
	return nil
}

func (l *lab) build(g *graph) error {
	// A PVC that is created before its PV waits for the binder's next resync.
	early := func(n *node) bool { return isContainer(n) || n.GetKind() == "PersistentVolume" }
	for _, first := range []bool{true, false} {
		for _, n := range g.nodes {
			if early(n) != first {
				continue
			}
			if err := l.create(n); err != nil {
				return err
			}
		}
	}
	for _, n := range g.nodes {
		if len(n.owners) == 0 {
			continue
		}
		patch := clustertest.Must(json.Marshal(map[string]any{"metadata": map[string]any{"ownerReferences": n.references()}}))
		if _, err := l.at(n).Patch(l.t.Context(), n.GetName(), types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
			return fmt.Errorf("give %s its owners: %w", n, err)
		}
	}
	return nil
}

// probe lets settle wait until the collector has seen the graphs. It gets each kind's events in order, so it
// has seen them once it deletes a newer object of each kind, whose owner does not exist.
func (l *lab) probe(graphs []*graph) {
	probes := map[string]*node{}
	for _, g := range graphs {
		for _, n := range g.nodes {
			if !isContainer(n) {
				probes[n.resource().String()] = object(n.GetKind(), g.name, "probe")
			}
		}
	}
	each(l, slices.Collect(maps.Values(probes)), func(probe *node) error {
		probe.SetOwnerReferences([]metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: "never-was", UID: "never-was"}})
		return l.create(probe)
	})
}

func (l *lab) delete(d deletion) error {
	for _, n := range d.targets {
		err := l.at(n).Delete(l.t.Context(), n.GetName(), metav1.DeleteOptions{PropagationPolicy: &d.policy})
		if err != nil && !apierrors.IsNotFound(err) && !isRefusal(err) {
			return fmt.Errorf("delete %s: %w", n, err)
		}
	}
	return nil
}

func (l *lab) read() *snapshot.Snapshot {
	ctx := logr.NewContext(l.t.Context(), logr.Discard())
	return clustertest.Must(live.Read(ctx, l.config, live.Options{Needs: plan.Needs(nil), Namespace: metav1.NamespaceDefault}))
}

// knowsUsers reports whether each controller acts as its own ServiceAccount.
func (l *lab) knowsUsers() bool {
	account := parse(`{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: kube-system, name: %s}}`, collector)
	_, err := l.at(account).Get(l.t.Context(), collector, metav1.GetOptions{})
	return err == nil || l.kinship != nil
}

// user returns whom the test's requests come from.
func (l *lab) user() *authenticationv1.UserInfo {
	return clustertest.Must(live.MayDelete(l.t.Context(), l.config, nil)).User
}

// lift deletes the guards, and waits for the controllers to repeat what was refused.
func (l *lab) lift(graphs []*graph, after *snapshot.Snapshot) *snapshot.Snapshot {
	l.setGuards(graphs, false)
	if l.kinship != nil {
		l.kinship.Advance(time.Hour)
		return l.settle()
	}
	// A kubelet repeats a Pod's final delete if that is refused, but the reference cluster's stand-in does not.
	each(l, after.OfKind(podKind), func(pod *snapshot.Object) error {
		if pod.Grace == 0 || l.graphOf(pod) == nil {
			return nil
		}
		err := l.client.Resource(pod.Type.GVR()).Namespace(pod.Namespace).Delete(l.t.Context(), pod.Name, *metav1.NewDeleteOptions(0))
		if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	})
	return l.settle()
}

// settle returns the graphs' objects once no controller has anything left to do to them. Kinship says
// when that is. Elsewhere nothing may be left undone, and two readings must agree.
func (l *lab) settle() *snapshot.Snapshot {
	l.t.Helper()
	var snap *snapshot.Snapshot
	var previous []string
	check := func() error {
		snap = l.read()
		var lives []string
		for _, obj := range snap.Objects() {
			g, w := l.graphOf(obj), world{Snapshot: snap}
			if g == nil {
				continue
			}
			if l.guarded {
				w.guard = g.guard
			}
			if work := w.undone(obj); work != "" {
				previous = nil
				return fmt.Errorf("%s has not settled: %s\n%s", obj, work, g)
			}
			lives = append(lives, fmt.Sprint(obj.UID, obj.Terminating, obj.Finalizers, len(obj.Owners)))
		}
		if quiet := slices.Equal(lives, previous); !quiet && l.kinship == nil {
			previous = lives
			return errors.New("the cluster is still changing")
		}
		return nil
	}
	var err error
	if l.kinship != nil {
		l.kinship.Settle()
		err = check()
	} else {
		err = l.eventually(time.Second, check)
	}
	if err != nil {
		l.t.Fatal(err)
	}
	return snap
}

// release takes away what holds the graphs' terminating objects, as plan does for "later": first the
// test's finalizer, for as long as that frees anything, and then every other finalizer but a CRD's.
func (l *lab) release(snap *snapshot.Snapshot) *snapshot.Snapshot {
	for ; ; snap = l.settle() {
		held, stuck := map[*graph][]*snapshot.Object{}, map[*graph][]*snapshot.Object{}
		for _, obj := range snap.Objects() {
			switch g := l.graphOf(obj); {
			case g == nil || !obj.Terminating:
			case slices.Contains(obj.Finalizers, finalizer):
				held[g] = append(held[g], obj)
			case slices.ContainsFunc(obj.Finalizers, isForced):
				stuck[g] = append(stuck[g], obj)
			}
		}
		maps.Copy(stuck, held)
		if len(stuck) == 0 {
			return snap
		}
		each(l, slices.Concat(slices.Collect(maps.Values(stuck))...), func(obj *snapshot.Object) error {
			if slices.Contains(obj.Finalizers, finalizer) {
				return l.unfinalize(obj, func(name string) bool { return name == finalizer })
			}
			return l.unfinalize(obj, isForced)
		})
	}
}

func isForced(name string) bool { return name != apiextensionsv1.CustomResourceCleanupFinalizer }

func (l *lab) unfinalize(obj *snapshot.Object, goes func(string) bool) error {
	resource := l.client.Resource(obj.Type.GVR()).Namespace(obj.Namespace)
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		current, err := resource.Get(l.t.Context(), obj.Name, metav1.GetOptions{})
		if err == nil {
			current.SetFinalizers(slices.DeleteFunc(current.GetFinalizers(), goes))
			_, err = resource.Update(l.t.Context(), current, metav1.UpdateOptions{})
		}
		return err
	})
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("release %s: %w", obj, err)
	}
	return nil
}

// graphOf returns the graph to which an object belongs, or nil. Events belong to none.
func (l *lab) graphOf(obj *snapshot.Object) *graph {
	if obj.Is(snapshot.Event) {
		return nil
	}
	name := cmp.Or(obj.Namespace, strings.TrimPrefix(obj.Name, "gadgets."))
	if end := strings.IndexAny(name, "-."); end >= 0 {
		name = name[:end]
	}
	return l.graphs[name]
}
