package controls

import (
	"cmp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"

	"kinship.dev/kinship/internal/apiserver/activity"
)

// hotLoopPerSecond is how often the same request must come within a second to count as a hot loop.
const hotLoopPerSecond = 20

// Requests reports what clients have requested, by user name.
type Requests struct {
	Clients []ClientReport `json:"clients"`
}

// ClientReport is what one client has requested since the API server started.
type ClientReport struct {
	User     string `json:"user"`
	Requests int    `json:"requests"`
	// Refused has what authorization refused, and Unchanged the updates and patches that changed nothing.
	Refused   []Counted `json:"refused"`
	Unchanged []Counted `json:"unchanged"`
	Conflicts []Counted `json:"conflicts"`
	// HotLoops count the most requests within one second.
	HotLoops    []Counted    `json:"hotLoops"`
	UnusedRules []UnusedRule `json:"unusedRules"`
	// Merged means that there were too many objects to count each by its name.
	Merged bool `json:"merged,omitempty"`
}

// Counted is a number of requests for one target.
type Counted struct {
	activity.Target
	Count int `json:"count"`
}

// String describes the target as in "patch deployments.apps/status shop/web".
func (c Counted) String() string {
	text := c.Verb + " " + qualified(c.Resource, c.Group)
	switch {
	case c.Name != "":
		return text + " " + strings.TrimPrefix(c.Namespace+"/"+c.Name, "/")
	case c.Namespace != "":
		return text + " in " + c.Namespace
	}
	return text
}

func qualified(resource, group string) string {
	main, sub, _ := strings.Cut(resource, "/")
	return strings.TrimSuffix(strings.TrimSuffix(main+"."+group, ".")+"/"+sub, "/")
}

// An UnusedRule is the verbs on one resource that a role grants, and that no request needed.
type UnusedRule struct {
	// Role is Kind/namespace/name.
	Role     string   `json:"role"`
	Group    string   `json:"group,omitempty"`
	Resource string   `json:"resource"`
	Verbs    []string `json:"verbs"`
}

func (u UnusedRule) String() string {
	return strings.Join(u.Verbs, ", ") + " " + qualified(u.Resource, u.Group)
}

// A Grant is a role that is bound to a client.
type Grant struct {
	// Role is Kind/namespace/name.
	Role string
	// Namespace is that of the binding, or empty for all.
	Namespace string
	Rules     []rbacv1.PolicyRule
}

// Report sums up a client's history, and compares it with the roles that the client has.
func Report(user string, history activity.History, grants []Grant) ClientReport {
	report := ClientReport{User: user, Merged: history.Merged, UnusedRules: unusedRules(history, grants)}
	for _, tally := range history.Tallies {
		report.Requests += tally.Requests
	}
	report.Refused = mostFirst(history, 1, func(t activity.Tally) int { return t.Refused })
	report.Unchanged = mostFirst(history, 1, func(t activity.Tally) int { return t.Unchanged })
	report.Conflicts = mostFirst(history, 1, func(t activity.Tally) int { return t.Conflicts })
	report.HotLoops = mostFirst(history, hotLoopPerSecond, func(t activity.Tally) int { return t.PeakPerSecond })
	return report
}

func mostFirst(history activity.History, least int, count func(activity.Tally) int) []Counted {
	list := []Counted{}
	for target, tally := range history.Tallies {
		if n := count(tally); n >= least {
			list = append(list, Counted{target, n})
		}
	}
	slices.SortFunc(list, func(a, b Counted) int { return cmp.Or(b.Count-a.Count, strings.Compare(a.String(), b.String())) })
	return list
}

func unusedRules(history activity.History, grants []Grant) []UnusedRule {
	unused := []UnusedRule{}
	for _, grant := range grants {
		for _, rule := range grant.Rules {
			used := usedUnder(history, grant.Namespace, rule)
			for _, group := range rule.APIGroups {
				for _, resource := range rule.Resources {
					verbs := slices.DeleteFunc(slices.Clone(rule.Verbs), func(verb string) bool {
						return slices.ContainsFunc(used, func(t activity.Target) bool { return allows(verb, group, resource, t) })
					})
					if len(verbs) > 0 {
						unused = append(unused, UnusedRule{Role: grant.Role, Group: group, Resource: resource, Verbs: verbs})
					}
				}
			}
		}
	}
	return unused
}

// usedUnder returns the verbs and resources that were allowed in a binding's namespace, for the names that a rule covers.
// A target that has lost its name and namespace counts for all.
func usedUnder(history activity.History, namespace string, rule rbacv1.PolicyRule) (used []activity.Target) {
	for target, tally := range history.Tallies {
		anywhere := history.Merged && target.Namespace == "" && target.Name == ""
		inScope := (namespace == "" || target.Namespace == namespace) &&
			(len(rule.ResourceNames) == 0 || slices.Contains(rule.ResourceNames, target.Name))
		target.Namespace, target.Name = "", ""
		if tally.Requests > tally.Refused && (anywhere || inScope) && !slices.Contains(used, target) {
			used = append(used, target)
		}
	}
	return used
}

func allows(verb, group, resource string, target activity.Target) bool {
	_, sub, _ := strings.Cut(target.Resource, "/")
	return (verb == rbacv1.VerbAll || verb == target.Verb) && (group == rbacv1.APIGroupAll || group == target.Group) &&
		(resource == rbacv1.ResourceAll || resource == target.Resource || resource == "*/"+sub)
}
