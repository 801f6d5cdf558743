package election

import (
	"context"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/storage/etcd"
)

var leaseRef = client.Ref{Kind: catalog.For[*coordinationv1.Lease](), Namespace: metav1.NamespaceSystem, Name: "kinship-controllers"}

// lease is client-go's resource lock for one campaign. Each write to it also sets the fencing key in etcd, in the same
// transaction. So once a replica holds the Lease, no former leader's write can succeed.
type lease struct {
	Candidate
	identity string
	// lost ends the term. Without it, client-go would keep leading until the renew deadline, even after seeing another holder.
	lost func()

	seenVersion string
	held        bool
}

func (l *lease) Identity() string { return l.identity }
func (*lease) Describe() string   { return leaseRef.String() }
func (*lease) RecordEvent(string) {}

func (l *lease) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	if err := l.CatchUp(ctx); err != nil {
		return nil, nil, err
	}
	stored, err := client.Get[*coordinationv1.Lease](ctx, l.Client, leaseRef.Namespace, leaseRef.Name)
	if err != nil {
		return nil, nil, err
	}
	l.seenVersion = stored.ResourceVersion
	if holder := ptr.Deref(stored.Spec.HolderIdentity, ""); holder != "" && holder != l.identity {
		if l.held {
			l.lost()
		}
		l.Follow()
	}
	raw, err := stored.Spec.Marshal()
	return resourcelock.LeaseSpecToLeaderElectionRecord(&stored.Spec), raw, err
}

func (l *lease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.wrote(l.Client.Create(etcd.HandingOver(ctx, l.identity), leaseRef.Kind, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: leaseRef.Namespace, Name: leaseRef.Name},
		Spec:       resourcelock.LeaderElectionRecordToLeaseSpec(&record),
	}))
}

func (l *lease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.wrote(l.Client.Edit(etcd.HandingOver(ctx, l.identity), leaseRef, "", func(live catalog.Object) (bool, error) {
		if live.GetResourceVersion() != l.seenVersion {
			return false, client.Stale(leaseRef)
		}
		live.(*coordinationv1.Lease).Spec = resourcelock.LeaderElectionRecordToLeaseSpec(&record)
		return true, nil
	}))
}

func (l *lease) wrote(stored catalog.Object, err error) error {
	if err == nil {
		l.seenVersion, l.held = stored.GetResourceVersion(), true
	}
	return err
}

// release lets another replica take the Lease at once.
func release(ctx context.Context, cluster client.Client, identity string) error {
	_, err := cluster.Edit(etcd.HandingOver(ctx, ""), leaseRef, "", func(live catalog.Object) (bool, error) {
		spec := &live.(*coordinationv1.Lease).Spec
		held := ptr.Deref(spec.HolderIdentity, "") == identity
		spec.HolderIdentity = ptr.To("")
		return held, nil
	})
	return client.IgnoreNotFound(err)
}
