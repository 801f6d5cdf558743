// Package storageversionmigrator rewrites the objects that a StorageVersionMigration names.
package storageversionmigrator

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	v1 "k8s.io/api/storagemigration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
)

// discoveryGrace is how long a migration waits for its resource to be served.
const discoveryGrace = time.Minute

type migration = *v1.StorageVersionMigration

type controller struct {
	rt         *reconcile.Runtime
	client     client.Client
	migrations *reconcile.Cache[migration]
	queue      *reconcile.Queue[reconcile.Key]
}

// Register adds the controller to a runtime.
func Register(rt *reconcile.Runtime) {
	c := &controller{
		rt: rt, client: rt.Client(client.Controller("storage-version-migrator-controller")), migrations: reconcile.CacheOf[migration](rt),
	}
	c.queue = reconcile.NewQueue(rt, "storage-version-migrator", c.sync).Serial()
	c.migrations.OnChange(func(old, m migration) {
		// Its own status updates must not cut a back-off short.
		if old == nil || m == nil {
			c.queue.Add(reconcile.KeyOf(reconcile.Latest(old, m)))
		}
	})
	rt.OnKinds(func(*catalog.Catalog) {
		for _, m := range c.migrations.All() {
			c.queue.Add(reconcile.KeyOf(m))
		}
	})
}

func hasEnded(m migration) bool {
	return meta.IsStatusConditionTrue(m.Status.Conditions, string(v1.MigrationSucceeded)) ||
		meta.IsStatusConditionTrue(m.Status.Conditions, string(v1.MigrationFailed))
}

func (c *controller) sync(ctx context.Context, key reconcile.Key) error {
	c.queue.CancelTimer(key)
	m := c.migrations.Get(key)
	if m == nil || hasEnded(m) {
		return nil
	}
	kind := c.kindOf(m)
	if kind == nil {
		if deadline := m.CreationTimestamp.Add(discoveryGrace); c.rt.Clock().Now().Before(deadline) {
			c.queue.AddAt(key, deadline)
			return nil
		}
		return c.report(ctx, m, v1.MigrationFailed, "the resource is not served, or its objects cannot be migrated")
	}
	if err := c.report(ctx, m, v1.MigrationRunning, ""); err != nil {
		return err
	}
	switch err := c.migrate(ctx, kind); {
	case err == nil:
		return c.report(ctx, m, v1.MigrationSucceeded, "")
	case apierrors.IsInvalid(err), apierrors.IsForbidden(err), apierrors.IsBadRequest(err):
		return c.report(ctx, m, v1.MigrationFailed, err.Error())
	default:
		return err
	}
}

// kindOf returns a served version of a migration's resource, or nil. As in Kubernetes, only the resources that the garbage
// collector watches can be migrated.
func (c *controller) kindOf(m migration) *catalog.Kind {
	kinds := c.client.Kinds().Served()
	i := slices.IndexFunc(kinds, func(kind *catalog.Kind) bool {
		return kind.GroupResource() == schema.GroupResource(m.Spec.Resource) && kind.Allows("watch") && kind.Policy != catalog.Ignored
	})
	if i < 0 {
		return nil
	}
	return kinds[i]
}

func (c *controller) migrate(ctx context.Context, kind *catalog.Kind) error {
	if kind.Custom && c.rt.Release().AtLeast(36) {
		return c.migrateCustom(ctx, kind)
	}
	return c.rewrite(ctx, kind)
}

// rewrite updates each object with no change, which stores it again if its encoding is out of date.
func (c *controller) rewrite(ctx context.Context, kind *catalog.Kind) error {
	objects, err := c.client.List(ctx, kind, "")
	if err != nil {
		return fmt.Errorf("list %s: %w", kind, err)
	}
	for _, obj := range objects {
		target := client.RefTo(kind, obj)
		_, err := c.client.Edit(ctx, target, "", func(catalog.Object) (bool, error) { return true, nil })
		if client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("rewrite %s: %w", target, err)
		}
	}
	return nil
}

// report makes one condition true. One that ends the migration also makes Running false.
func (c *controller) report(ctx context.Context, m migration, state v1.MigrationConditionType, message string) error {
	reason := "StorageVersionMigration" + string(state)
	if state == v1.MigrationRunning {
		reason = "StorageVersionMigrationInProgress"
	}
	now := metav1.NewTime(c.rt.Clock().Now())
	_, err := client.EditStatus(ctx, c.client, m, func(live migration) bool {
		if hasEnded(live) {
			return false
		}
		status := &live.Status
		if state == v1.MigrationRunning {
			status.ResourceVersion = cmp.Or(status.ResourceVersion, live.ResourceVersion)
		} else if running := meta.FindStatusCondition(status.Conditions, string(v1.MigrationRunning)); running != nil {
			running.Status, running.LastTransitionTime = metav1.ConditionFalse, now
		}
		return meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: string(state), Status: metav1.ConditionTrue, Reason: reason, Message: message, LastTransitionTime: now,
		})
	})
	return client.IgnoreNotFound(err)
}
