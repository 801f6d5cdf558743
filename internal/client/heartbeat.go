package client

import (
	"context"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// HeartbeatPeriod is how often a kubelet or an API server renews its Lease.
const HeartbeatPeriod = 10 * time.Second

// Heartbeat creates a Lease, or renews it if it was last renewed at least a HeartbeatPeriod before lease's renewTime.
func Heartbeat(ctx context.Context, c Client, lease *coordinationv1.Lease) error {
	_, err := Edit(ctx, c, lease, func(live *coordinationv1.Lease) bool {
		if last := live.Spec.RenewTime; last != nil && lease.Spec.RenewTime.Sub(last.Time) < HeartbeatPeriod {
			return false
		}
		live.Spec = *lease.Spec.DeepCopy()
		return true
	})
	if apierrors.IsNotFound(err) {
		_, err = Create(ctx, c, lease)
	}
	if apierrors.IsAlreadyExists(err) || IsNamespaceClosed(err) {
		return nil
	}
	return err
}
