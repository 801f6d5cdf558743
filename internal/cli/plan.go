package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	all, recursive, force, ignoreNotFound bool
	grace                                 int
}

func newPlan() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan (TYPE/NAME... | TYPE NAME... | TYPE -l SELECTOR | TYPE --all | -f FILE)",
		Short: "Show what kubectl delete with the same arguments would do",
		Long: `Simulate a delete with Kubernetes' rules. Show which objects would be deleted, orphaned, stuck in Terminating,
deleted later or recreated, and warn about data loss. It changes nothing.`,
		Example: `  kinship plan deployment/web -n shop --cascade=foreground
  kinship plan crd/widgets.shop.example.com
  kinship plan namespace/shop --from backup.tar.gz
  helm get manifest shop | kinship plan -f - --fail-on data-loss,stuck`,
	}
	src, output, flags := addSource(cmd), addFormat(cmd), addDeleteFlags(cmd)
	failOn := cmd.Flags().StringSlice("fail-on", nil,
		"exit with status 1 if the plan contains anything in `LIST`: "+failOnWords+", or a warning code")
	expand := addExpand(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		request, err := flags.request(args, src)
		_, badFailOn := planHas(&plan.Plan{}, *failOn)
		if err := errors.Join(err, badFailOn); err != nil {
			return err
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
		if request.Access, err = src.access(cmd, request.Targets); err != nil {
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
	flags.BoolVar(&f.all, "all", false, "delete every object of the given types")
	flags.StringSliceVarP(&f.files, "filename", "f", nil, "delete the objects in `FILE`: a file, a folder, or - for stdin")
	flags.BoolVarP(&f.recursive, "recursive", "R", false, "read the folders given to -f recursively")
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

// request checks the flags before anything is read, and returns a request with no targets yet.
func (f *deleteFlags) request(args []string, src *source) (plan.Request, error) {
	const background, orphan = metav1.DeletePropagationBackground, metav1.DeletePropagationOrphan
	policy, known := map[string]metav1.DeletionPropagation{
		"background": background, "true": background,
		"orphan": orphan, "false": orphan,
		"foreground": metav1.DeletePropagationForeground,
	}[f.cascade]
	detachedPolicy := len(args) > 1 && strings.Contains(args[0], "/") &&
		slices.Contains([]string{"background", "foreground", "orphan"}, args[len(args)-1])
	var err error
	switch {
	case !known:
		err = fmt.Errorf("--cascade %q: choose from background, foreground, orphan", f.cascade)
	case detachedPolicy:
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
