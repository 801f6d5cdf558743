package resourcequota

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/quotausage"
)

// A ledger keeps running totals of one kind's usage of one quota, so that the cost of a reconcile depends only on
// what has changed.
type ledger struct {
	evaluator *quotausage.Evaluator
	scopes    *corev1.ResourceQuotaSpec
	// pending has the objects that changed since the last update, by name. A deleted object is nil.
	pending map[string]catalog.Object

	costs map[string]corev1.ResourceList
	// totals has a sum for each quantity format, so that usage is never shown in the format of a deleted object.
	totals map[totalKey]resource.Quantity
	// lapsing has the objects whose usage will drop as time passes. nextLapse is the earliest such time.
	lapsing   map[string]catalog.Object
	nextLapse time.Time
}

type totalKey struct {
	name   corev1.ResourceName
	format resource.Format
}

func newLedger(evaluator *quotausage.Evaluator, scopes *corev1.ResourceQuotaSpec) *ledger {
	return &ledger{
		evaluator: evaluator, scopes: scopes,
		costs: map[string]corev1.ResourceList{}, totals: map[totalKey]resource.Quantity{}, lapsing: map[string]catalog.Object{},
	}
}

func (l *ledger) note(change client.Change) {
	if l.pending == nil {
		l.pending = map[string]catalog.Object{}
	}
	if name := change.Object.GetName(); change.Deleted {
		l.pending[name] = nil
	} else {
		l.pending[name] = change.Object
	}
}

// fill lists the existing objects and adds their usage.
func (l *ledger) fill(ctx context.Context, cluster client.Client, kind *catalog.Kind, namespace string) error {
	objects, err := cluster.List(ctx, kind, namespace)
	for _, obj := range objects {
		err = errors.Join(err, l.setUsage(obj.GetName(), obj, time.Time{}))
	}
	if err != nil {
		return fmt.Errorf("list %s: %w", kind, err)
	}
	return nil
}

// update applies the pending changes, and recomputes the objects whose usage may have dropped with time.
func (l *ledger) update(pending map[string]catalog.Object, now time.Time) (err error) {
	for name, obj := range pending {
		err = errors.Join(err, l.setUsage(name, obj, now))
	}
	if !l.nextLapse.IsZero() && !now.Before(l.nextLapse) {
		due := l.lapsing
		l.lapsing, l.nextLapse = map[string]catalog.Object{}, time.Time{}
		for name, obj := range due {
			err = errors.Join(err, l.setUsage(name, obj, now))
		}
	}
	return err
}

// setUsage replaces the usage of the object with that name. obj is nil if it was deleted.
func (l *ledger) setUsage(name string, obj catalog.Object, now time.Time) error {
	l.post(l.costs[name], (*resource.Quantity).Sub)
	delete(l.costs, name)
	delete(l.lapsing, name)
	if obj == nil || !l.evaluator.InScope(l.scopes, obj) {
		return nil
	}
	cost, err := l.evaluator.Usage(obj)
	l.costs[name] = cost
	l.post(cost, (*resource.Quantity).Add)
	if lapse := quotausage.Lapse(obj); lapse.After(now) {
		l.lapsing[name] = obj
		if l.nextLapse.IsZero() || lapse.Before(l.nextLapse) {
			l.nextLapse = lapse
		}
	}
	return err
}

func (l *ledger) post(cost corev1.ResourceList, apply func(total *resource.Quantity, amount resource.Quantity)) {
	for name, amount := range cost {
		key := totalKey{name, amount.Format}
		total := l.totals[key]
		apply(&total, amount)
		l.totals[key] = total
	}
}

// addTotals adds this kind's total for each limited resource that it can use, even if that total is zero.
func (l *ledger) addTotals(usage corev1.ResourceList, limited []corev1.ResourceName) {
	for _, name := range l.evaluator.MatchingResources(limited) {
		sum := usage[name]
		for _, format := range [...]resource.Format{resource.BinarySI, resource.DecimalExponent, resource.DecimalSI} {
			sum.Add(l.totals[totalKey{name, format}])
		}
		usage[name] = sum
	}
}
