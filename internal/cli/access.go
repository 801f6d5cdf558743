package cli

import (
	"slices"

	"github.com/spf13/cobra"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/live"
	"kinship.dev/kinship/internal/base/quiet"
)

// access asks a live cluster who the user is, and whether they may delete the targets. For a dump, only --as can say who that is.
func (src *source) access(cmd *cobra.Command, targets []*snapshot.Object) (plan.Access, error) {
	if len(src.from) > 0 || len(targets) == 0 {
		return plan.Access{User: src.connection.impersonated()}, nil
	}
	config, _, err := src.connect()
	if err != nil {
		return plan.Access{}, err
	}
	access, err := live.MayDelete(quiet.Context(cmd.Context()), config, targets)
	return plan.Access(access), err
}

// withAccess adds to the plan of a helm or kubectl command whether the user may make that command's own deletes.
func (q planQuery) withAccess(p *plan.Plan, err error) (*plan.Plan, error) {
	if err != nil {
		return nil, err
	}
	var targets []*snapshot.Object
	for _, e := range slices.Concat(p.Deleted, p.Stuck, p.Later) {
		if slices.Contains([]plan.Cause{plan.Uninstalled, plan.Dropped, plan.HookRuns, plan.Forced}, e.Cause) {
			targets = append(targets, e.Object)
		}
	}
	access, err := q.src.access(q.cmd, targets)
	p.Warnings = append(access.Warnings(), p.Warnings...)
	return p, err
}

// impersonated returns the user that --as names, with the groups that the API server would add, or nil.
func (c *connection) impersonated() *authenticationv1.UserInfo {
	flags := c.overrides.AuthInfo
	if flags.Impersonate == "" {
		return nil
	}
	groups := slices.Clone(flags.ImpersonateGroups)
	if namespace, _, err := serviceaccount.SplitUsername(flags.Impersonate); err == nil && len(groups) == 0 {
		groups = serviceaccount.MakeGroupNames(namespace)
	}
	if !slices.Contains(groups, user.AllAuthenticated) {
		groups = append(groups, user.AllAuthenticated)
	}
	return &authenticationv1.UserInfo{Username: flags.Impersonate, UID: flags.ImpersonateUID, Groups: groups}
}
