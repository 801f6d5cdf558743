package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/base/term"
)

// deleteFlags are kubectl delete's.
type deleteFlags struct {
	selector, fieldSelector, cascade      string
	files                                 []string
	all, recursive, force, ignoreNotFound bool
	grace                                 int
}

func newPlan() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan (TYPE/NAME... | TYPE NAME... | TYPE -l SELECTOR | TYPE --all | -f FILE)",
		Short: "Show what kubectl delete with the same arguments would do",
		Long: `Run Kubernetes' deletion rules on a copy of the cluster, and show what is deleted, orphaned, stuck and
deleted later, what comes back, and what to know first. It only reads.`,
		Example: `  kinship plan deployment/web -n shop --cascade=foreground
  kinship plan crd/widgets.shop.example.com
  kinship plan namespace/shop --from backup.tar.gz
  helm get manifest shop | kinship plan -f - --fail-on data-loss,stuck`,
	}
	src, output, flags := addSource(cmd), addFormat(cmd), addDeleteFlags(cmd)
	failOn := cmd.Flags().StringSlice("fail-on", nil, "exit with status 1 if the plan has any of `WHAT`: "+strings.Join(slices.Sorted(maps.Keys(planLists(&plan.Plan{}))), ", ")+", warnings, or a warning's code")
	expand := cmd.Flags().Bool("expand", false, "list every object, and fold none into counts")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request, err := flags.request(args, src)
		if _, unknown := planHas(&plan.Plan{}, *failOn); err != nil || unknown != nil {
			return errors.Join(err, unknown)
		}
		manifests, err := flags.manifests(cmd)
		if err != nil {
			return err
		}
		needs := plan.Needs(args)
		if flags.fieldSelector != "" {
			needs.Bodies = func(*snapshot.Kind) bool { return true }
		}
		snap, err := src.load(cmd, needs)
		if err != nil {
			return err
		}
		var missing []plan.Warning
		if request.Targets, missing, err = flags.targets(snap, args, manifests, src.namespace); err != nil {
			return err
		}
		p := plan.Delete(snap, request)
		p.Warnings = append(missing, p.Warnings...)
		if output.name == "json" {
			err = term.JSON(cmd.OutOrStdout(), newPlanJSON(p))
		} else {
			err = printPlan(cmd.OutOrStdout(), p, request, *expand)
		}
		if found, _ := planHas(p, *failOn); err == nil && found {
			return exitStatus(1)
		}
		return err
	}
	return cmd
}

func addDeleteFlags(cmd *cobra.Command) *deleteFlags {
	f, flags := &deleteFlags{}, cmd.Flags()
	flags.StringVarP(&f.selector, "selector", "l", "", "delete the objects whose labels match `SELECTOR`")
	flags.StringVar(&f.fieldSelector, "field-selector", "", "delete the objects whose fields match `SELECTOR`")
	flags.BoolVar(&f.all, "all", false, "delete every object of the types")
	flags.StringSliceVarP(&f.files, "filename", "f", nil, "delete the objects that `FILE` names: a file, a folder, or - for standard input")
	flags.BoolVarP(&f.recursive, "recursive", "R", false, "read the folders below those of -f too")
	flags.StringVar(&f.cascade, "cascade", "background", "the `POLICY` for dependents: background, foreground or orphan")
	flags.Lookup("cascade").NoOptDefVal = "background"
	flags.BoolVar(&f.force, "force", false, "remove Pods without waiting for their nodes")
	flags.IntVar(&f.grace, "grace-period", -1, "as for kubectl; it changes the plan only with --force")
	flags.BoolVar(&f.ignoreNotFound, "ignore-not-found", false, "pass over an object that does not exist")
	// These change how long kubectl takes, and not what it does.
	flags.Bool("wait", true, "")
	flags.Bool("now", false, "")
	flags.Duration("timeout", 0, "")
	for _, name := range []string{"wait", "now", "timeout"} {
		flags.Lookup(name).Hidden = true
	}
	return f
}

// request checks the flags before anything is read, and returns a request with no targets yet.
func (f *deleteFlags) request(args []string, src *source) (plan.Request, error) {
	const background, orphan = metav1.DeletePropagationBackground, metav1.DeletePropagationOrphan
	policy, known := map[string]metav1.DeletionPropagation{
		"background": background, "true": background, "orphan": orphan, "false": orphan, "foreground": metav1.DeletePropagationForeground,
	}[f.cascade]
	var err error
	switch {
	case !known:
		err = fmt.Errorf("--cascade %q: choose from background, foreground, orphan", f.cascade)
	case len(args) > 1 && strings.Contains(args[0], "/") && slices.Contains([]string{"background", "foreground", "orphan"}, args[len(args)-1]):
		err = fmt.Errorf("write --cascade=%s, with an equals sign, as for kubectl", args[len(args)-1])
	case f.force && f.grace > 0:
		err = errors.New("--force cannot be given with a --grace-period above 0")
	case len(f.files) == 0:
		_, err = snapshot.ParseTargets(args)
	case len(args) > 0 || f.all || f.fieldSelector != "":
		err = errors.New("give either -f or a type, not both")
	case slices.Contains(f.files, "-") && slices.Contains(src.from, "-"):
		err = errors.New("-f and --from cannot both read standard input")
	}
	return plan.Request{Cascade: policy, Force: f.force, AnyOrder: len(f.files) > 0}, err
}

func planLists(p *plan.Plan) map[string][]plan.Entry {
	return map[string][]plan.Entry{"deleted": p.Deleted, "orphaned": p.Orphaned, "stuck": p.Stuck, "later": p.Later}
}

// planHas reports whether a plan has anything that the words of --fail-on name.
func planHas(p *plan.Plan, words []string) (found bool, err error) {
	for _, word := range words {
		entries, isList := planLists(p)[word]
		switch code := plan.WarningCode(word); {
		case isList:
			found = found || len(entries) > 0 || mayBe(p, plan.Outcome(word))
		case word == "warnings", word == "warning":
			found = found || len(p.Warnings) > 0
		case slices.Contains(plan.WarningCodes(), code):
			found = found || slices.ContainsFunc(p.Warnings, func(w plan.Warning) bool { return w.Code == code })
		default:
			return false, fmt.Errorf("--fail-on %q: choose from deleted, orphaned, stuck, later, warnings, or one of the codes %v", word, plan.WarningCodes())
		}
	}
	return found, nil
}

// mayBe reports whether a race may end in the outcome.
func mayBe(p *plan.Plan, outcome plan.Outcome) bool {
	return slices.ContainsFunc(slices.Concat(p.Deleted, p.Stuck, p.Later), func(e plan.Entry) bool { return slices.Contains(e.Race, outcome) })
}
