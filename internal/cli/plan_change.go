package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/change"
	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/tools"
	"kinship.dev/kinship/internal/apiserver/immutable"
	"kinship.dev/kinship/internal/base/term"
	"kinship.dev/kinship/internal/controlplane/manifest"
)

// changeFlags are the flags that plan shares with helm uninstall, helm upgrade and kubectl apply --prune.
type changeFlags struct {
	release, applySet           string
	to, allowList               []string
	prune, noHooks, keepHistory bool
}

func addChangeFlags(cmd *cobra.Command) *changeFlags {
	f, flags := &changeFlags{}, cmd.Flags()
	flags.StringVar(&f.release, "release", "", "plan helm uninstall of the release `NAME`, or with --to its upgrade")
	flags.StringArrayVar(&f.to, "to", nil,
		"plan a change to the rendered manifests at `PATH`: a file, a folder, a kustomization, or - for stdin")
	flags.BoolVar(&f.noHooks, "no-hooks", false, "as for helm: run no hooks")
	flags.BoolVar(&f.keepHistory, "keep-history", false, "as for helm uninstall: keep the release's records")
	flags.BoolVar(&f.prune, "prune", false, "plan kubectl apply --prune, for the set that -l, --all or --applyset names")
	flags.StringArrayVar(&f.allowList, "prune-allowlist", nil, "as for kubectl apply: prune only this `GROUP/VERSION/KIND`")
	flags.StringVar(&f.applySet, "applyset", "", "as for kubectl apply: the ApplySet whose parent is `[TYPE/]NAME`")
	return f
}

// checkChange checks the flags of --release and --to. With --prune and no --to, it takes -f or -k for --to, as kubectl apply does.
func (q planQuery) checkChange() error {
	if q.prune && len(q.to) == 0 && q.hasFiles() {
		if q.to = q.files; q.kustomize != "" {
			q.to = []string{q.kustomize}
		}
		q.files, q.kustomize = nil, ""
	}
	given := func(names ...string) string {
		if i := slices.IndexFunc(names, q.cmd.Flags().Changed); i >= 0 {
			return "--" + names[i]
		}
		return ""
	}
	forKubectl, forHelm := given("prune", "prune-allowlist", "applyset"), given("no-hooks", "keep-history")
	selects := len(q.args) > 0 || q.hasFiles() || q.all || q.selector != "" || q.fieldSelector != ""
	readers := slices.DeleteFunc(slices.Concat(q.to, q.files, q.src.from), func(path string) bool { return path != "-" })
	switch {
	case given("release") != "" && q.release == "":
		return errors.New("--release needs the name of a Helm release")
	case q.release != "" && (selects || forKubectl != ""):
		return errors.New("--release names the whole target: leave out types, selectors, -f, -k and kubectl's prune flags")
	case q.release == "" && forHelm != "":
		return fmt.Errorf("%s needs --release", forHelm)
	case q.force && (q.release != "" || len(q.to) > 0):
		return errors.New("--force is only for a delete: leave it out with --release or --to")
	case len(q.to) == 0 && forKubectl != "":
		return fmt.Errorf("%s needs the new manifests: name them with --to", forKubectl)
	case len(q.to) == 0:
		return nil
	case len(readers) > 1:
		return errors.New("standard input can be read only once, by one of --to, -f and --from")
	case q.release != "" && given("cascade", "keep-history") != "":
		return fmt.Errorf("helm upgrade has no %s", given("cascade", "keep-history"))
	case q.applySet != "" && (selects || len(q.allowList) > 0):
		return errors.New("--applyset names the whole set: leave out types, selectors, -f and --prune-allowlist")
	case q.all && q.selector != "":
		return errors.New("give either --all or -l, not both")
	case q.release == "" && q.applySet == "" && !selects:
		return errors.New("--to needs a target: --release NAME, application/NAME, kustomization/NAME, -l SELECTOR, --applyset NAME or -f OLD")
	}
	return nil
}

func (q planQuery) helm() change.Helm {
	return change.Helm{Namespace: q.src.namespace, Name: q.release, NoHooks: q.noHooks, Cascade: q.policy(), KeepHistory: q.keepHistory}
}

// ignoreNoRelease applies --ignore-not-found to the plan of a release. The note shows up a wrong name or namespace.
func (q planQuery) ignoreNoRelease(p *plan.Plan, err error) (*plan.Plan, error) {
	if q.ignoreNotFound && errors.Is(err, tools.ErrNoRelease) {
		return &plan.Plan{Notes: []plan.Warning{{Code: plan.NotFound, Message: "Nothing was planned, because " + err.Error()}}}, nil
	}
	return p, err
}

func (q planQuery) answerUninstall() (r planReport, _ error) {
	snap, err := q.load(nil)
	if err != nil {
		return r, err
	}
	r = planReport{verb: "Uninstalling the Helm release", what: q.release, how: []string{q.describePolicy()}}
	r.Plan, err = q.ignoreNoRelease(q.withAccess(change.Uninstall(snap, q.helm())))
	return r, err
}

// readTo returns the manifests that --to names.
func (q planQuery) readTo() (change.Manifests, error) {
	to := change.Manifests{Checker: &immutable.Checker{}, InChartCRDs: map[*unstructured.Unstructured]bool{}}
	reader := manifest.Rendered{Kustomize: manifest.WithKubectl, Stdin: q.cmd.InOrStdin(), Recursive: q.recursive}
	reader.Skipped = func(folder string) {
		q.cmd.PrintErrln(term.Safe("kinship: skipped the folder " + folder + " (-R reads it)"))
	}
	for _, path := range q.to {
		found, err := reader.Read(path)
		if err != nil {
			return to, fmt.Errorf("--to: %w", err)
		}
		for _, obj := range found {
			to.Objects = append(to.Objects, &obj.Unstructured)
			to.InChartCRDs[&obj.Unstructured] = obj.InChartCRDs
		}
	}
	return to, nil
}

func (q planQuery) answerChange() (r planReport, err error) {
	to, err := q.readTo()
	if err != nil {
		return r, err
	}
	old, err := q.manifests(q.cmd)
	if err != nil {
		return r, err
	}
	snap, err := q.load(to.Objects)
	if err != nil {
		return r, err
	}
	count := term.Count(len(to.Objects), "manifest")
	if q.release != "" {
		r = planReport{verb: "Upgrading the Helm release", what: q.release, how: []string{"to " + count}}
		r.Plan, err = q.ignoreNoRelease(q.withAccess(change.Upgrade(snap, q.helm(), to)))
		return r, err
	}
	set, missing, err := q.kubectlSet(snap, old)
	if err != nil {
		return r, err
	}
	switch only := set.Objects; {
	case q.isNamed() && len(only) == 1 && change.IsManager(only[0]):
		if q.cmd.Flags().Changed("cascade") || q.prune {
			return r, fmt.Errorf("%s decides by itself how it prunes: leave out --cascade and --prune", plan.Names(only[0]))
		}
		r = planReport{verb: "Syncing", targets: only, how: []string{"to " + count}}
		r.Plan, err = change.Sync(snap, only[0], to)
		return r, err
	case q.isNamed() && slices.ContainsFunc(only, change.IsManager):
		return r, errors.New("--to has the manifests of one Application, Kustomization or HelmRelease: name only that one")
	case q.isNamed() && len(only) == 1 && change.IsApplySetParent(only[0]):
		set.Parent = only[0]
	}
	r = planReport{verb: "Applying and pruning", what: count, how: []string{q.describePolicy()}}
	if r.Plan, err = q.withAccess(change.Apply(snap, set, to)); err == nil {
		r.Warnings = append(missing, r.Warnings...)
	}
	return r, err
}

// isNamed reports whether the arguments name objects, rather than types to select from.
func (q planQuery) isNamed() bool {
	targets, err := snapshot.ParseTargets(q.args)
	return err == nil && targets[0].Name != ""
}

// kubectlSet returns the set that the arguments and flags name, with warnings of the members that were not seen.
func (q planQuery) kubectlSet(snap *snapshot.Snapshot, old []*snapshot.Object) (set change.Kubectl, unseen []plan.Warning, err error) {
	set = change.Kubectl{
		Namespace: q.src.namespace, Explicit: q.src.connection.namespace() != "" && !q.src.allNamespaces,
		AllNamespaces: q.src.allNamespaces, Cascade: q.policy(),
	}
	switch {
	case q.applySet != "":
		if set.Parent, err = q.applySetParent(snap); set.Parent != nil {
			set.Namespace = cmp.Or(set.Namespace, set.Parent.Namespace)
		}
	case q.hasFiles() || q.isNamed() || q.fieldSelector != "":
		set.Explicit = false
		set.Objects, unseen, err = q.targets(snap, q.args, old, q.src.namespace)
		unseen = slices.DeleteFunc(unseen, func(w plan.Warning) bool { return w.Code == plan.NotFound })
		if len(set.Objects) > 0 && !q.hasFiles() {
			set.Namespace = cmp.Or(set.Namespace, set.Objects[0].Namespace)
		}
	case q.selector == "" && !q.all:
		err = errors.New("name an object as TYPE/NAME, or choose the set with -l or --all")
	default:
		if set.Selector, err = labels.Parse(q.selector); err != nil {
			return set, nil, fmt.Errorf("read the selector: %w", err)
		}
		set.Kinds, err = q.prunedKinds(snap)
	}
	return set, unseen, err
}

// applySetParent returns nil for a parent that does not exist, if that is to be ignored.
func (q planQuery) applySetParent(snap *snapshot.Snapshot) (*snapshot.Object, error) {
	target := q.applySet
	if !strings.Contains(target, "/") {
		target = "secret/" + target
	}
	found, unseen, err := q.resolve(snap, []string{target}, q.src.namespace)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--applyset: %w", err)
	case len(unseen) > 0:
		return nil, fmt.Errorf("--applyset: %s was not seen", target)
	case len(found) == 0:
		return nil, nil
	case !change.IsApplySetParent(found[0]):
		return nil, fmt.Errorf("--applyset: %s is not the parent of an ApplySet", target)
	}
	return found[0], nil
}

// prunedKinds returns the kinds of --prune-allowlist, and the types among the arguments.
func (q planQuery) prunedKinds(snap *snapshot.Snapshot) (kinds []schema.GroupKind, _ error) {
	for _, entry := range q.allowList {
		parts := strings.Split(entry, "/")
		if len(parts) != 3 {
			return nil, fmt.Errorf("--prune-allowlist %q: give it as GROUP/VERSION/KIND, such as core/v1/ConfigMap", entry)
		}
		kind := schema.GroupKind{Group: parts[0], Kind: parts[2]}
		if kind.Group == "core" {
			kind.Group = ""
		}
		if snap.Kind(kind) == nil && !snap.Partial() {
			return nil, fmt.Errorf("--prune-allowlist %q: the cluster has no such kind", entry)
		}
		kinds = append(kinds, snapshot.Current(kind))
	}
	targets, _ := snapshot.ParseTargets(q.args) // There may be none.
	for _, target := range targets {
		resolved, err := snap.ResolveType(target.Type)
		if err != nil {
			return nil, err
		}
		for _, kind := range resolved {
			kinds = append(kinds, kind.GroupKind())
		}
	}
	return kinds, nil
}
