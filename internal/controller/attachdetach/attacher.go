package attachdetach

import (
	"context"
	"strings"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/podscript"
	"kinship.dev/kinship/internal/kube/volumes"
	"kinship.dev/kinship/internal/reconcile"
)

// registerAttacher does the work of a CSI driver's external-attacher, for the drivers that are simulated.
func registerAttacher(rt *reconcile.Runtime, config Config) {
	identity := client.Controller("simulated-attacher")
	identity.Manager = "simulated-attacher"
	cluster, attachments := rt.Client(identity), reconcile.CacheOf[*attachment](rt)
	events := rt.Recorder(cluster, volumes.SimulatedProvisioner)
	attachments.Enqueue(reconcile.NewQueue(rt, "attachdetach", func(ctx context.Context, key reconcile.Key) error {
		a := attachments.Get(key)
		switch {
		case a == nil || a.Spec.Attacher != volumes.SimulatedDriver && !config.AssumeDrivers:
			return nil
		case a.DeletionTimestamp != nil:
			finalizer := "external-attacher/" + strings.ReplaceAll(a.Spec.Attacher, ".", "-")
			return client.RemoveFinalizer(ctx, cluster, client.RefTo(catalog.For[*attachment](), a), finalizer)
		case a.Status.Attached || a.Status.AttachError != nil:
			return nil
		case a.Spec.Attacher != volumes.SimulatedDriver:
			events.Warning(ctx, a, podscript.EventReason, "kinship: the driver %s does not run, and is taken to have attached the volume",
				a.Spec.Attacher)
		}
		_, err := client.EditStatus(ctx, cluster, a, func(live *attachment) bool {
			live.Status.Attached = true
			return true
		})
		return client.IgnoreNotFound(err)
	}))
}
