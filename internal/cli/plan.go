package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"kinship.dev/kinship/internal/analysis/change"
	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/base/term"
)

// failOnWords are the values of --fail-on, apart from the warning codes.
const failOnWords = "deleted, orphaned, stuck, later, warnings"

// deleteFlags are the flags that plan shares with kubectl delete.
type deleteFlags struct {
	selector, fieldSelector, cascade      string
	files                                 []string
	kustomize                             string
	all, recursive, force, ignoreNotFound bool
	grace                                 int
}

func newPlan() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan (TYPE/NAME... | TYPE NAME... | TYPE -l SELECTOR | TYPE --all | -f FILE | -k DIR | --release NAME) [--to PATH]",
		Short: "Show what a delete, an uninstall or new manifests would remove",
		Long: `Simulate a delete with Kubernetes' rules. Show which objects would be deleted, orphaned, stuck in Terminating,
deleted later or recreated, and warn about data loss. It changes nothing.

The arguments are those of kubectl delete. --release plans helm uninstall instead. --to plans new manifests for a
Helm release, an Argo CD Application, a Flux Kustomization, or a set that kubectl apply --prune manages.`,
		Example: `  kinship plan deployment/web -n shop --cascade=foreground
  kinship plan namespace/shop --from backup.tar.gz
  kinship plan --release shop -n shop
  helm template shop ./chart -n shop | kinship plan --release shop -n shop --to - --fail-on data-loss -o markdown
  kinship plan kustomization/shop -n flux-system --to clusters/prod/shop
  kinship plan --prune -l app=shop -n shop --to manifests/`,
	}
	src, output, flags, changes := addSource(cmd), addFormat(cmd, "markdown"), addDeleteFlags(cmd), addChangeFlags(cmd)
	failOn := cmd.Flags().StringSlice("fail-on", nil,
		"exit with status 1 if the plan contains anything in `LIST`: "+failOnWords+", or a warning code")
	expand := addExpand(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		q := planQuery{cmd: cmd, args: args, src: src, deleteFlags: flags, changeFlags: changes}
		_, badFailOn := planHas(&plan.Plan{}, *failOn)
		if err := errors.Join(q.check(), badFailOn); err != nil {
			return err
		}
		report, err := q.answer()
		if err != nil {
			return err
		}
		switch output.name {
		case "json":
			err = term.JSON(cmd.OutOrStdout(), newPlanJSON(report.Plan))
		case "markdown":
			err = printPlanMarkdown(cmd.OutOrStdout(), report, *expand)
		default:
			err = printPlan(cmd.OutOrStdout(), report, *expand)
		}
		if found, _ := planHas(report.Plan, *failOn); err == nil && found {
			return exitStatus(1)
		}
		return err
	}
	return cmd
}

// planQuery is one run of the command.
type planQuery struct {
	cmd  *cobra.Command
	args []string
	src  *source
	*deleteFlags
	*changeFlags
}

// load reads the cluster or the dump. to may be nil.
func (q planQuery) load(to []*unstructured.Unstructured) (*snapshot.Snapshot, error) {
	needs := plan.Needs(q.args)
	if q.fieldSelector != "" {
		needs.Bodies = func(*snapshot.Kind) bool { return true }
	}
	if q.release != "" || to != nil {
		needs = change.Needs(needs, q.release, to)
	}
	if to != nil {
		q.src.keep = change.Keep()
	}
	return q.src.load(q.cmd, needs)
}

func (q planQuery) answer() (planReport, error) {
	switch {
	case len(q.to) > 0:
		return q.answerChange()
	case q.release != "":
		return q.answerUninstall()
	}
	manifests, err := q.manifests(q.cmd)
	if err != nil {
		return planReport{}, err
	}
	snap, err := q.load(nil)
	if err != nil {
		return planReport{}, err
	}
	targets, missing, err := q.targets(snap, q.args, manifests, q.src.namespace)
	if err != nil {
		return planReport{}, err
	}
	request := plan.Request{Targets: targets, Cascade: q.policy(), Force: q.force, AnyOrder: q.hasFiles()}
	if request.Access, err = q.src.access(q.cmd, targets); err != nil {
		return planReport{}, err
	}
	p := plan.Delete(snap, request)
	p.Warnings = append(missing, p.Warnings...)
	how := []string{q.describePolicy()}
	if q.force {
		how = append(how, "forced")
	}
	return planReport{Plan: p, verb: "Deleting", targets: targets, how: how}, nil
}

func addDeleteFlags(cmd *cobra.Command) *deleteFlags {
	f, flags := &deleteFlags{}, cmd.Flags()
	flags.StringVarP(&f.selector, "selector", "l", "", "delete the objects whose labels match `SELECTOR`")
	flags.StringVar(&f.fieldSelector, "field-selector", "", "delete the objects whose fields match `SELECTOR`")
	flags.BoolVar(&f.all, "all", false, "delete every object of the given types")
	flags.StringSliceVarP(&f.files, "filename", "f", nil, "delete the objects in `FILE`: a file, a folder, or - for stdin")
	flags.BoolVarP(&f.recursive, "recursive", "R", false, "read the folders given to -f or --to recursively")
	flags.StringVarP(&f.kustomize, "kustomize", "k", "", "delete the objects that the kustomization in `DIR` builds")
	flags.StringVar(&f.cascade, "cascade", "background", "propagation `POLICY` for dependents: background, foreground or orphan")
	flags.Lookup("cascade").NoOptDefVal = "background"
	flags.BoolVar(&f.force, "force", false, "remove Pods without waiting for their nodes")
	flags.IntVar(&f.grace, "grace-period", -1, "as for kubectl; it changes the plan only with --force")
	flags.BoolVar(&f.ignoreNotFound, "ignore-not-found", false, "skip objects that do not exist")
	// These change how long kubectl takes, and not what it does.
	flags.Bool("wait", true, "")
	flags.Bool("now", false, "")
	flags.Duration("timeout", 0, "")
	for _, name := range []string{"wait", "now", "timeout"} {
		flags.Lookup(name).Hidden = true
	}
	return f
}

// policy returns the value of --cascade, or "" if that is not valid.
func (f *deleteFlags) policy() metav1.DeletionPropagation {
	const background, orphan = metav1.DeletePropagationBackground, metav1.DeletePropagationOrphan
	return map[string]metav1.DeletionPropagation{
		"background": background, "true": background,
		"orphan": orphan, "false": orphan,
		"foreground": metav1.DeletePropagationForeground,
	}[f.cascade]
}

func (f *deleteFlags) describePolicy() string {
	return "cascade " + strings.ToLower(string(f.policy()))
}

func (f *deleteFlags) hasFiles() bool { return len(f.files) > 0 || f.kustomize != "" }

// check checks the flags before anything is read.
func (q planQuery) check() error {
	args := q.args
	detachedPolicy := len(args) > 1 && strings.Contains(args[0], "/") &&
		slices.Contains([]string{"background", "foreground", "orphan"}, args[len(args)-1])
	switch {
	case q.policy() == "":
		return fmt.Errorf("--cascade %q: choose from background, foreground, orphan", q.cascade)
	case detachedPolicy:
		return fmt.Errorf("write --cascade=%s, with an equals sign, as for kubectl", args[len(args)-1])
	case q.force && q.grace > 0:
		return errors.New("--force cannot be given with a --grace-period above 0")
	case len(q.files) > 0 && q.kustomize != "":
		return errors.New("give either -f or -k, not both")
	case slices.Contains(q.files, "-") && slices.Contains(q.src.from, "-"):
		return errors.New("-f and --from cannot both read standard input")
	}
	if err := q.checkChange(); err != nil {
		return err
	}
	switch {
	case q.hasFiles() && (len(args) > 0 || q.all || q.fieldSelector != ""):
		return errors.New("give either -f or a type, not both")
	case q.hasFiles(), len(args) == 0 && (q.release != "" || len(q.to) > 0):
		return nil
	}
	_, err := snapshot.ParseTargets(args)
	return err
}

func planLists(p *plan.Plan) map[string][]plan.Entry {
	return map[string][]plan.Entry{"deleted": p.Deleted, "orphaned": p.Orphaned, "stuck": p.Stuck, "later": p.Later}
}

// planHas reports whether a plan matches any value of --fail-on.
func planHas(p *plan.Plan, words []string) (found bool, err error) {
	for _, word := range words {
		entries, isList := planLists(p)[word]
		switch code := plan.WarningCode(word); {
		case isList:
			found = found || len(entries) > 0 || mayRaceTo(p, plan.Outcome(word))
		case word == "warnings", word == "warning":
			found = found || len(p.Warnings) > 0
		case slices.Contains(plan.WarningCodes(), code):
			found = found || slices.ContainsFunc(p.Warnings, func(w plan.Warning) bool { return w.Code == code })
		default:
			return false, fmt.Errorf("--fail-on %q: choose from %s, or one of the codes %v", word, failOnWords, plan.WarningCodes())
		}
	}
	return found, nil
}

// mayRaceTo reports whether any race in the plan can end in the outcome.
func mayRaceTo(p *plan.Plan, outcome plan.Outcome) bool {
	entries := slices.Concat(p.Deleted, p.Stuck, p.Later)
	return slices.ContainsFunc(entries, func(e plan.Entry) bool { return slices.Contains(e.Race, outcome) })
}
