package view

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/change"
	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
	"kinship.dev/kinship/internal/base/shell"
)

// Policies are the values of --cascade, for kubectl and for helm.
var Policies = []string{"background", "foreground", "orphan"}

var propagation = map[string]metav1.DeletionPropagation{
	"background": metav1.DeletePropagationBackground,
	"foreground": metav1.DeletePropagationForeground,
	"orphan":     metav1.DeletePropagationOrphan,
}

// helmFlags has helm's names for kubectl's flags. A flag that helm lacks is left as it is, so that the command fails rather than
// reach another cluster.
var helmFlags = map[string]string{
	"--context": "--kube-context", "--server": "--kube-apiserver", "--as": "--kube-as-user", "--as-group": "--kube-as-group",
	"--certificate-authority": "--kube-ca-file", "--tls-server-name": "--kube-tls-server-name",
	"--insecure-skip-tls-verify": "--kube-insecure-skip-tls-verify",
}

// Release names a Helm release, by the namespace that stores its records.
type Release struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// Target is what a plan deletes: an object or, if that is nil, a release.
type Target struct {
	Object  *snapshot.Object
	Release Release
}

func (t Target) ref() Ref {
	if t.Object != nil {
		return RefTo(t.Object)
	}
	return Ref{Kind: "Helm release", Namespace: t.Release.Namespace, Name: t.Release.Name}
}

func (t Target) plan(snap *snapshot.Snapshot, policy string) (*plan.Plan, error) {
	if t.Object != nil {
		return plan.Delete(snap, plan.Request{Targets: []*snapshot.Object{t.Object}, Cascade: propagation[policy]}), nil
	}
	return change.Uninstall(snap, change.Helm{Namespace: t.Release.Namespace, Name: t.Release.Name, Cascade: propagation[policy]})
}

func (t Target) command(policy string, kubectlFlags []string) string {
	words, flags := []string{"helm", "uninstall", t.Release.Name}, slices.Clone(kubectlFlags)
	if t.Object != nil {
		words = []string{"kubectl", "delete", t.Object.Target()}
	} else {
		for i, flag := range flags {
			flags[i] = cmp.Or(helmFlags[flag], flag)
		}
	}
	words = append(words, "--cascade="+policy)
	if namespace := t.ref().Namespace; namespace != "" {
		words = append(words, "-n", namespace)
	}
	return shell.Line(append(words, flags...)...)
}

// releaseOf returns the release that an object records, or that installed it. It is zero if there is none.
func (m *Moment) releaseOf(obj *snapshot.Object) Release {
	if obj.IsHelmRecord() {
		return Release{obj.Namespace, obj.Labels["name"]}
	}
	if _, named := tools.ReleaseOf(obj); named {
		if history := tools.New(m.Snapshot).HistoryOf(obj); history != nil {
			return Release{history.Storage, history.Name}
		}
	}
	return Release{}
}

// Candidates are targets whose plans matter most, and which a graph of owners leaves out.
type Candidates struct {
	Releases   List[Release] `json:"releases"`
	Namespaces List[Ref]     `json:"namespaces"`
	Claims     List[Ref]     `json:"claims"`
}

// Candidates returns those of a namespace, or for "" all.
func (m *Moment) Candidates(namespace string) Candidates {
	var releases []Release
	var namespaces, claims []*snapshot.Object
	for _, obj := range m.inScope(namespace) {
		switch {
		case obj.IsHelmRecord():
			releases = append(releases, m.releaseOf(obj))
		case obj.IsNamespace():
			namespaces = append(namespaces, obj)
		case obj.Is(claimKind):
			claims = append(claims, obj)
		}
	}
	slices.SortFunc(releases, func(a, b Release) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return Candidates{listOf(slices.Compact(releases), same), listOf(namespaces, RefTo), listOf(claims, RefTo)}
}
