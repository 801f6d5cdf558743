package change

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
)

// Kubectl is one kubectl apply --prune. One of Selector, Parent and Objects says what it may prune.
type Kubectl struct {
	// Namespace is given to the manifests that name none. If it is Explicit, as with -n, no manifest may name another.
	Namespace string
	Explicit  bool
	Cascade   metav1.DeletionPropagation

	// Selector chooses both the manifests and what is pruned. Kinds replaces kubectl's allow-list. AllNamespaces prunes in the
	// namespaces that no manifest names, too.
	Selector      labels.Selector
	Kinds         []schema.GroupKind
	AllNamespaces bool
	// Parent is an ApplySet's.
	Parent *snapshot.Object
	// Objects are those of the old manifests.
	Objects []*snapshot.Object
}

const applySetPrefix = "applyset.kubernetes.io/"

// IsApplySetParent reports whether an object records an ApplySet.
func IsApplySetParent(obj *snapshot.Object) bool { return obj.Labels[applySetPrefix+"id"] != "" }

// defaultAllowList returns the kinds that kubectl prunes by label, unless it is given others.
func defaultAllowList() (kinds []schema.GroupKind) {
	for kind := range strings.FieldsSeq(`ConfigMap Endpoints Namespace PersistentVolume PersistentVolumeClaim Pod ReplicationController
		Secret Service CronJob.batch Job.batch Ingress.networking.k8s.io DaemonSet.apps Deployment.apps ReplicaSet.apps StatefulSet.apps`) {
		kinds = append(kinds, schema.ParseGroupKind(kind))
	}
	return kinds
}

// Apply predicts kubectl apply --prune.
func Apply(snap *snapshot.Snapshot, k Kubectl, to Manifests) (*plan.Plan, error) {
	d := newDraft(snap, to.Checker)
	in := &tools.Inventory{Local: true, Namespace: cmp.Or(k.Namespace, metav1.NamespaceDefault)}
	d.sources = slices.DeleteFunc(d.place(in, to.Objects), func(src source) bool {
		return k.Selector != nil && !k.Selector.Matches(labels.Set(src.GetLabels()))
	})
	if len(d.sources) == 0 {
		return nil, errors.New("the selector matches none of the manifests, so kubectl would refuse to apply them")
	}
	for _, src := range d.sources {
		if place := src.member.Namespace; k.Explicit && place != "" && place != in.Namespace && snap.Kind(src.member.Kind) != nil {
			return nil, fmt.Errorf("%s %s is in the namespace %s, so kubectl would refuse -n %s", src.GetKind(), src.GetName(), place, in.Namespace)
		}
	}
	in.Pruning = tools.Pruning{Policy: k.Cascade, Deletes: k.Objects}
	of := "the old set"
	switch {
	case k.Parent != nil:
		of = "the ApplySet " + k.Parent.Name
		in.Pruning.Deletes, in.Pruning.Spared = d.applySetMembers(k.Parent)
	case k.Selector != nil:
		of = "the set " + cmp.Or(k.Selector.String(), "of all that kubectl applied")
		in.Pruning.Deletes, in.Pruning.Spared = d.labelledMembers(k)
	}
	deletions, failed, err := d.update(applier{name: "kubectl", failure: "kubectl applies the rest, and prunes nothing."})
	if err != nil {
		return nil, err
	}
	d.addBackground(deletions...)
	if failed {
		d.postpone("the manifests can be applied")
	}
	pruning := d.prune(in, nil, of)
	d.leave(pruning.Spared, "kubectl does not prune %s: "+
		"it looks only at the kinds on its list, and the namespaces that the set is known to use.")
	return d.finish()
}

// reach is where kubectl looks for objects to prune.
type reach struct {
	kinds []schema.GroupKind
	// namespaces has "" for all of them.
	namespaces map[string]bool
}

// members sorts the objects of a set into those that kubectl finds, and those that it misses.
func (d *draft) members(r reach, isMember func(*snapshot.Object) bool) (found, missed []*snapshot.Object) {
	for _, obj := range d.snap.Objects() {
		switch {
		case !isMember(obj):
		case slices.Contains(r.kinds, obj.Type.GroupKind()) && (obj.Namespace == "" || r.namespaces[obj.Namespace] || r.namespaces[""]):
			found = append(found, obj)
		case obj.Controller() == nil && !obj.Is(schema.GroupKind{Kind: "Endpoints"}): // The others inherited their labels.
			missed = append(missed, obj)
		}
	}
	namespaces := slices.Sorted(maps.Keys(r.namespaces))
	unseen := slices.DeleteFunc(slices.Clone(r.kinds), func(gk schema.GroupKind) bool {
		if kind := d.snap.Kind(gk); kind != nil && !kind.Namespaced {
			return d.snap.Sees(gk, "")
		}
		return !slices.ContainsFunc(namespaces, func(namespace string) bool { return !d.snap.Sees(gk, namespace) })
	})
	if len(unseen) > 0 {
		names := make([]string, len(unseen))
		for i, kind := range unseen {
			names[i] = kind.Kind
		}
		d.warn(plan.Unseen, nil, "More may be pruned than is shown. Not all objects of these kinds were seen: %s.", strings.Join(names, ", "))
	}
	return found, missed
}

func (d *draft) labelledMembers(k Kubectl) (found, missed []*snapshot.Object) {
	r := reach{kinds: k.Kinds, namespaces: map[string]bool{}}
	if len(r.kinds) == 0 {
		r.kinds = defaultAllowList()
	}
	for _, src := range d.sources {
		if src.member.Namespace != "" {
			r.namespaces[src.member.Namespace] = true
		}
	}
	if k.AllNamespaces {
		r.namespaces[""] = true
	} else if k.Explicit {
		r.namespaces[k.Namespace] = true
	}
	found, missed = d.members(r, func(obj *snapshot.Object) bool {
		_, applied := obj.Annotations[corev1.LastAppliedConfigAnnotation]
		return applied && k.Selector.Matches(labels.Set(obj.Labels))
	})
	if k.Selector.Empty() {
		return found, nil // The rest of the cluster is no part of this set.
	}
	return found, missed
}

func (d *draft) applySetMembers(parent *snapshot.Object) (found, missed []*snapshot.Object) {
	items := func(annotation string) []string {
		return strings.FieldsFunc(parent.Annotations[applySetPrefix+annotation], func(r rune) bool { return r == ',' })
	}
	r := reach{namespaces: map[string]bool{}}
	for _, namespace := range append(items("additional-namespaces"), parent.Namespace) {
		if namespace != "" {
			r.namespaces[namespace] = true
		}
	}
	for _, kind := range items("contains-group-kinds") {
		r.kinds = append(r.kinds, schema.ParseGroupKind(kind))
	}
	// An old kubectl lists resources instead, and an old snapshot file has lost the annotations' values.
	if len(r.kinds) == 0 {
		r.namespaces[""] = true
		for _, kind := range d.snap.Kinds() {
			if len(d.snap.OfKind(kind.GroupKind())) > 0 {
				r.kinds = append(r.kinds, kind.GroupKind())
			}
		}
	}
	return d.members(r, func(obj *snapshot.Object) bool {
		return obj.Labels[applySetPrefix+"part-of"] == parent.Labels[applySetPrefix+"id"]
	})
}
