package live

import (
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// maxRounds bounds how long a chain of new owners is followed in a cluster that keeps changing.
const maxRounds = 8

// suspect is an owner that was in no list.
type suspect struct {
	at  address
	uid types.UID
}

// confirmOwners asks by name for each owner that seems absent, since it may have been created after
// its kind was listed and before its dependent's was.
func (r *reader) confirmOwners(ctx context.Context) (*snapshot.Snapshot, error) {
	asked := map[suspect]bool{}
	for round := 0; ; round++ {
		snap := snapshot.New(r.found)
		suspects := r.suspects(snap, asked)
		if round == maxRounds {
			for _, s := range suspects {
				r.found.Unconfirmed = append(r.found.Unconfirmed, s.uid)
			}
			return snapshot.New(r.found), nil
		}
		// outdated holds the listed objects that have since been replaced by an owner of the same name.
		outdated := map[*snapshot.Object]bool{}
		changed := false
		err := each(ctx, suspects, func(ctx context.Context, s suspect) error {
			owner, err := r.api.get(ctx, s.at, r.opts.wantsBody(s.at.kind))
			r.mu.Lock()
			defer r.mu.Unlock()
			switch {
			case fatal(ctx, err):
				return err
			case apierrors.IsNotFound(err), err == nil && owner.UID != s.uid:
				return nil
			case err != nil:
				r.found.Unconfirmed = append(r.found.Unconfirmed, s.uid)
			default:
				r.found.Objects = append(r.found.Objects, owner)
				outdated[snap.Find(s.at.kind.GroupKind(), s.at.namespace, s.at.name)] = true
			}
			changed = true
			return nil
		})
		if err != nil || !changed {
			return snap, err
		}
		r.found.Objects = slices.DeleteFunc(r.found.Objects, func(obj *snapshot.Object) bool { return outdated[obj] })
	}
}

// suspects returns the absent owners that have not been asked for yet, and marks them as asked.
func (r *reader) suspects(snap *snapshot.Snapshot, asked map[suspect]bool) []suspect {
	fresh := map[suspect]bool{}
	for _, obj := range snap.Objects() {
		for _, owner := range snap.Owners(obj) {
			kind := r.index.Kind(snapshot.KindOf(owner.Ref).GroupKind())
			if kind == nil || owner.Verdict != snapshot.Missing && owner.Verdict != snapshot.Replaced {
				continue
			}
			if s := (suspect{addressOf(kind, obj.Namespace, owner.Ref.Name), owner.Ref.UID}); !asked[s] {
				asked[s], fresh[s] = true, true
			}
		}
	}
	return slices.Collect(maps.Keys(fresh))
}
