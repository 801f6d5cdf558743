package plan

import (
	"fmt"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Access is who sends a request, and what the cluster's authorizer says of it. The zero value means that nothing is known.
type Access struct {
	User *authenticationv1.UserInfo
	// Forbidden are the targets that the user may not delete, and Doubtful those for which there is no answer.
	Forbidden, Doubtful []*snapshot.Object
}

// requester returns the user whom policies are to judge, or nil. A user who may not delete the targets, such as
// a CI job's, plans for someone else.
func (a Access) requester() *authenticationv1.UserInfo {
	if len(a.Forbidden) > 0 {
		return nil
	}
	return a.User
}

// Warnings names the targets that the user may not delete.
func (a Access) Warnings() (warnings []Warning) {
	who := "you"
	if a.User != nil {
		who = "the user " + a.User.Username
	}
	if len(a.Forbidden) > 0 {
		warnings = append(warnings, warning(Refused, nil, a.Forbidden, "The cluster does not authorize %s to delete %s. "+
			"The plan shows what happens if someone else does it.", who, names(a.Forbidden, nil)))
	}
	if len(a.Doubtful) > 0 {
		warnings = append(warnings, warning(MayBeRefused, nil, a.Doubtful, "It is unknown whether the cluster authorizes %s to delete %s.",
			who, names(a.Doubtful, nil)))
	}
	return warnings
}

func (v *review) warnOfRefusals() {
	v.plan.Warnings = append(v.plan.Warnings, v.usual.asked.Access.Warnings()...)
	var refused, spared orderedGroups[availability.Guard]
	messages := map[availability.Guard]string{}
	for _, r := range v.refused {
		switch {
		case r.by == nil:
			v.warn(Refused, r.st.obj, nil, "The API server refuses to delete %s.", name(r.st.obj, nil))
		case !r.st.trace.influenced && r.call.cause != Requested && !r.call.followsRequest():
		case r.spared:
			spared.add(r.by.Guard, r.st.obj)
		default:
			refused.add(r.by.Guard, r.st.obj)
			if messages[r.by.Guard] == "" {
				messages[r.by.Guard] = r.by.Message
			}
		}
	}
	for guard, objects := range refused.all {
		objects, others, rest := distinct(objects), distinct(spared.objects[guard]), ""
		if len(others) > 0 {
			rest = " A namespace's objects of one kind are deleted in one request, which ends there, and so leaves " + names(others, nil) + "."
		}
		v.warn(Refused, guard.Config(), slices.Concat(objects, others), "%s refuses the deletion of %s: %s%s",
			describeGuard(guard), names(objects, nil), refusalCause(guard, messages[guard]), rest)
	}
	v.warnOfDoubts()
}

func distinct(objects []*snapshot.Object) []*snapshot.Object {
	return slices.Compact(slices.SortedFunc(slices.Values(objects), snapshot.Compare))
}

func describeGuard(guard availability.Guard) string {
	if guard.Binding != nil {
		return fmt.Sprintf("%s, through its binding %s,", name(guard.Binding.Policy, nil), guard.Config().Name)
	}
	return fmt.Sprintf("The webhook %s of %s", guard.Webhook.Hook, name(guard.Config(), nil))
}

func refusalCause(guard availability.Guard, message string) string {
	switch {
	case message != "":
		return strings.TrimSuffix(message, ".") + "."
	case guard.Webhook.Health == availability.Down:
		return guard.Webhook.Reason + ". Restore or remove it first."
	}
	return "this delete removes its server. Restore or remove it first."
}

// warnOfDoubts names the guards whose answers are not known.
func (v *review) warnOfDoubts() {
	var doubted orderedGroups[availability.Guard]
	unknown := map[availability.Guard]string{}
	for _, e := range slices.Concat(v.lost, v.plan.Orphaned) {
		if by := v.results[e.Object].trace.maybeRefusedBy; by != nil {
			doubted.add(by.Guard, e.Object)
			if unknown[by.Guard] == "" {
				unknown[by.Guard] = by.Unknown
			}
		}
	}
	for guard, objects := range doubted.all {
		objects, state := distinct(objects), ""
		if guard.Webhook != nil && v.usual.isDown(guard.Webhook.Backend) {
			state = " is down, and"
		}
		v.warn(MayBeRefused, guard.Config(), objects, "%s%s may block the deletion of %s. That depends on something unknown: %s. "+
			"The plan assumes that it does not.", describeGuard(guard), state, names(objects, nil), unknown[guard])
	}
}
