package memory

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A Backend stores the objects of a DB that is its watch cache. It orders the writes, assigns their revisions, and passes
// them to Ingest.
type Backend interface {
	// Commit returns once the DB has the write. After ErrOutdated, the DB has the conflicting write. After any other error, the
	// write may still be applied.
	Commit(context.Context, Proposal) (revision uint64, err error)
}

// ErrOutdated is a Backend's error for a Proposal whose preconditions no longer hold.
var ErrOutdated = errors.New("the write is based on an outdated state")

// A Proposal is a compare-and-swap of one key.
type Proposal struct {
	Key string
	// Expected is the key's revision, or zero if the key must be absent.
	Expected uint64
	Value    []byte
	Remove   bool
	// Growth is how many bytes the write adds to the object, and Terminating says that it leaves the object marked for deletion.
	Growth      int
	Terminating bool
	// Expires is zero if the object stays for ever.
	Expires time.Time
	// Seen is the DB's revision when the checks began.
	Seen uint64
	// Unchanged are objects that must exist, and must not have been written after their revision.
	Unchanged []Premise
	// Claim, if it has a name, must not have been made by any write after its revision.
	Claim Premise
}

// A Premise is a precondition of a write: something that its guard read at a revision.
type Premise struct {
	Name     string
	Revision uint64
}

// Premises collects the preconditions of a guard's decision, because its locks do not exclude other replicas' writes. In a
// DB without a Backend, guards are given nil.
type Premises struct {
	db       *DB
	proposal *Proposal
}

// RelyOn makes the write depend on a cluster-scoped object staying as it is. Call it before checking the object.
func (p *Premises) RelyOn(prefix, name string) {
	p.proposal.Unchanged = append(p.proposal.Unchanged, Premise{prefix + "/" + name, p.db.Revision()})
}

// Claim makes the write fail if another write with the same claim commits between this call and its own commit. It guards
// values that replicas allocate concurrently, such as ClusterIPs. Call it at most once.
func (p *Premises) Claim(name string) {
	p.db.claiming.Lock()
	p.proposal.Claim = Premise{name, p.db.Revision()}
}

// propose is commit for a DB with a Backend.
func (db *DB) propose(ctx context.Context, t *table, w write, guard Guard) error {
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		revision, err := db.proposeOnce(ctx, t, w, guard)
		if err == nil && w.object != nil {
			setRevision(revision, w.object)
		}
		if !errors.Is(err, ErrOutdated) {
			return err
		}
	}
}

func (db *DB) proposeOnce(ctx context.Context, t *table, w write, guard Guard) (uint64, error) {
	p := Proposal{Key: w.key, Value: w.value, Remove: w.remove, Expires: db.deadlineOf(w), Seen: db.Revision()}
	if w.expected != nil {
		p.Expected, p.Growth = w.expected.revision, len(w.value)-w.expected.Size()
	}
	if object, ok := w.object.(metav1.Object); ok {
		p.Terminating = object.GetDeletionTimestamp() != nil
	}
	if guard != nil {
		release, err := guard(&Premises{db, &p})
		defer release()
		if p.Claim.Name != "" {
			defer db.claiming.Unlock()
		}
		if err != nil {
			return 0, err
		}
	}
	db.mu.Lock()
	err := db.check(t, w)
	db.mu.Unlock()
	if err != nil {
		return 0, err
	}
	return db.backend.Commit(ctx, p)
}
