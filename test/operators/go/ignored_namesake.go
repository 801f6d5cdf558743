package main

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
)

var errNotOurs = errors.New("the ConfigMap has another owner")

type bannerSpec struct {
	Text string `json:"text"`
}

// bannerOperator publishes each Banner's text in a ConfigMap.
//
// Bug: it drops updates that keep the generation. An informer that lists again reports a delete and a create of one name as
// an update, and both objects may be at generation 1.
func bannerOperator() operator {
	return operator{setUp: func(manager ctrl.Manager, b base) error {
		register[bannerSpec](manager.GetScheme(), "Banner")
		var changed predicate.Predicate = predicate.GenerationChangedPredicate{}
		if b.fixed {
			replaced := func(e event.UpdateEvent) bool { return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() }
			changed = predicate.Or(changed, predicate.Predicate(predicate.Funcs{UpdateFunc: replaced}))
		}
		return ctrl.NewControllerManagedBy(manager).For(&object[bannerSpec]{}, builder.WithPredicates(changed)).
			Owns(&corev1.ConfigMap{}).Complete(confirmed(b, banners{b}.sync))
	}}
}

type banners struct{ base }

func (r banners) sync(ctx context.Context, banner *object[bannerSpec]) error {
	page := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: banner.Namespace, Name: banner.Name}}
	_, err := ctrl.CreateOrUpdate(ctx, r, page, func() error {
		if page.UID != "" && !metav1.IsControlledBy(page, banner) {
			return errNotOurs
		}
		page.Data = map[string]string{"text": banner.Spec.Text}
		return ctrl.SetControllerReference(banner, page, r.Scheme())
	})
	switch {
	case errors.Is(err, errNotOurs):
		return nil // An earlier Banner's has yet to be collected, and that will be an event.
	case err != nil:
		return fmt.Errorf("publish the text: %w", err)
	}
	return setReady(ctx, r, banner, "It is published")
}
