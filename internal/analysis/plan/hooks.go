package plan

import (
	"slices"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// Mount is a PVC's use by the Pod that a hook creates and leaves behind. Even a finished Pod holds its PVCs.
type Mount struct {
	Claim *snapshot.Object
	// Hook is the hook's kind and name.
	Hook string
}

// mount lets the Pods of hooks hold their PVCs. A Pod whose PVC is terminating already is never scheduled, and so holds nothing.
func (r *run) mount(mounts []Mount) {
	for _, m := range mounts {
		if claim := r.Get(m.Claim.UID); r.lives(claim) {
			r.hookUsers.get(claim, func() string { return m.Hook })
		}
	}
}

// awaitHook returns a hold on the Pod that a hook has left with a PVC.
func (r *run) awaitHook(st *state) *hold {
	if hook := r.hookUsers[st.obj]; hook != "" && !r.released {
		return &hold{code: HeldByPod, detail: hook}
	}
	return nil
}

// withLastingMounts returns the steps without the mounts of the Pods that go with their namespace.
func withLastingMounts(f *facts, steps []Step) []Step {
	if !slices.ContainsFunc(steps, func(step Step) bool { return len(step.Mounts) > 0 }) {
		return steps
	}
	v, steps := reviewSteps(f, steps), slices.Clone(steps)
	for i := range steps {
		steps[i].Mounts = slices.DeleteFunc(slices.Clone(steps[i].Mounts), func(m Mount) bool { return v.deletedNow(f.namespaceOf(m.Claim)) })
	}
	return steps
}
