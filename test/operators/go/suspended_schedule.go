package main

import (
	"context"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const suspendedBy = group + "/suspended-by"

type reportSpec struct {
	Database string `json:"database"`
}

// reportOperator points the ConfigMap of a Report's name at its database, and suspends the CronJob of that name meanwhile.
// A CronJob that its user has suspended stays so. It uses leader election.
//
// Bug: nothing in the cluster says who suspended the CronJob, so after a restart the operator takes its own work for the user's.
func reportOperator() operator {
	return operator{
		options: ctrl.Options{
			LeaderElection: true, LeaderElectionNamespace: metav1.NamespaceDefault, LeaderElectionID: "reports." + group,
			LeaseDuration: new(6 * time.Second), RenewDeadline: new(5 * time.Second), RetryPeriod: new(time.Second),
		},
		setUp: func(manager ctrl.Manager, b base) error {
			register[reportSpec](manager.GetScheme(), "Report")
			return ctrl.NewControllerManagedBy(manager).For(&object[reportSpec]{}).Complete(confirmed(b, reports{b}.sync))
		},
	}
}

type reports struct{ base }

func (r reports) sync(ctx context.Context, report *object[reportSpec]) error {
	var schedule batchv1.CronJob
	var settings corev1.ConfigMap
	for _, obj := range []client.Object{&schedule, &settings} {
		if err := r.live.Get(ctx, client.ObjectKeyFromObject(report), obj); err != nil {
			return err
		}
	}
	outdated := settings.Data["database"] != report.Spec.Database
	resume := schedule.Annotations[suspendedBy] == report.Name
	if outdated && !*schedule.Spec.Suspend {
		resume = true
		err := r.patch(ctx, &schedule, func() {
			schedule.Spec.Suspend = new(true)
			if r.fixed {
				metav1.SetMetaDataAnnotation(&schedule.ObjectMeta, suspendedBy, report.Name)
			}
		})
		if err != nil {
			return fmt.Errorf("suspend the CronJob: %w", err)
		}
	}
	if outdated {
		if err := r.patch(ctx, &settings, func() { settings.Data = map[string]string{"database": report.Spec.Database} }); err != nil {
			return fmt.Errorf("change the settings: %w", err)
		}
	}
	if resume {
		err := r.patch(ctx, &schedule, func() {
			schedule.Spec.Suspend = new(false)
			delete(schedule.Annotations, suspendedBy)
		})
		if err != nil {
			return fmt.Errorf("resume the CronJob: %w", err)
		}
	}
	return setReady(ctx, r, report, "It reads "+report.Spec.Database)
}

// patch sends what change does to obj as a merge patch, which is safe to send again after any error.
func (r reports) patch(ctx context.Context, obj client.Object, change func()) error {
	patch := client.MergeFrom(obj.DeepCopyObject().(client.Object))
	change()
	return retry.OnError(retry.DefaultBackoff, func(error) bool { return true }, func() error { return r.Patch(ctx, obj, patch) })
}
