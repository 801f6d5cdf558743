package main

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
)

type queueSpec struct {
	Durable bool `json:"durable"`
}

// queueOperator keeps a claim for the journal of each Queue for as long as it is durable. Its health probe has a fixed port.
//
// Bug: the delete trusts the cached spec, which after a restart may be older than one that the operator has already carried out.
func queueOperator() operator {
	return operator{
		options: ctrl.Options{HealthProbeBindAddress: "127.0.0.1:18381"},
		setUp: func(manager ctrl.Manager, b base) error {
			register[queueSpec](manager.GetScheme(), "Queue")
			if err := manager.AddHealthzCheck("ping", healthz.Ping); err != nil {
				return err
			}
			reconciler := cached(b, queues{b}.sync)
			if b.fixed {
				reconciler = confirmed(b, queues{b}.sync)
			}
			return ctrl.NewControllerManagedBy(manager).For(&object[queueSpec]{}).Owns(&corev1.PersistentVolumeClaim{}).
				Complete(reconciler)
		},
	}
}

type queues struct{ base }

func (r queues) sync(ctx context.Context, queue *object[queueSpec]) error {
	journal := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: queue.Namespace, Name: queue.Name + "-journal"}}
	if !queue.Spec.Durable {
		if err := r.Delete(ctx, journal); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("delete the journal: %w", err)
		}
		return setReady(ctx, r, queue, "It is in memory")
	}

	_, err := ctrl.CreateOrUpdate(ctx, r, journal, func() error {
		if journal.UID != "" {
			return nil // A claim's spec cannot change.
		}
		journal.Spec = claimSpec(resource.MustParse("1Gi"))
		return ctrl.SetControllerReference(queue, journal, r.Scheme())
	})
	if err != nil || !isUsable(journal, queue) {
		return err
	}
	return setReady(ctx, r, queue, "It has a journal")
}
