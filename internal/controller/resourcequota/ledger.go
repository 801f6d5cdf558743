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

// A ledger keeps running totals of what one kind's objects cost one quota, so that a turn takes time
// in proportion to what has changed.
type ledger struct {
	evaluator *quotausage.Evaluator
	scopes    *corev1.ResourceQuotaSpec
	// news has the objects that changed since the last update, by name, and nil for those that went.
	news map[string]catalog.Object

	costs map[string]corev1.ResourceList
	// totals keeps the notations apart, so that a sum is never shown in that of an object that has gone.
	totals map[notated]resource.Quantity
	// lapsing has the objects whose cost is yet to fall by itself, none of them before nextLapse.
	lapsing   map[string]catalog.Object
	nextLapse time.Time
}

type notated struct {
	name   corev1.ResourceName
	format resource.Format
}

func newLedger(evaluator *quotausage.Evaluator, scopes *corev1.ResourceQuotaSpec) *ledger {
	return &ledger{
		evaluator: evaluator, scopes: scopes,
		costs: map[string]corev1.ResourceList{}, totals: map[notated]resource.Quantity{}, lapsing: map[string]catalog.Object{},
	}
}

func (l *ledger) note(change client.Change) {
	if l.news == nil {
		l.news = map[string]catalog.Object{}
	}
	if name := change.Object.GetName(); change.Deleted {
		l.news[name] = nil
	} else {
		l.news[name] = change.Object
	}
}

// fill enters the objects that exist.
func (l *ledger) fill(ctx context.Context, cluster client.Client, kind *catalog.Kind, namespace string) error {
	objects, err := cluster.List(ctx, kind, namespace)
	for _, obj := range objects {
		err = errors.Join(err, l.enter(obj.GetName(), obj, time.Time{}))
	}
	if err != nil {
		return fmt.Errorf("list %s: %w", kind, err)
	}
	return nil
}

// update enters the news, and again the objects whose cost may have lapsed.
func (l *ledger) update(news map[string]catalog.Object, now time.Time) (err error) {
	for name, obj := range news {
		err = errors.Join(err, l.enter(name, obj, now))
	}
	if !l.nextLapse.IsZero() && !now.Before(l.nextLapse) {
		due := l.lapsing
		l.lapsing, l.nextLapse = map[string]catalog.Object{}, time.Time{}
		for name, obj := range due {
			err = errors.Join(err, l.enter(name, obj, now))
		}
	}
	return err
}

// enter replaces the cost of the object with that name. obj is nil if it has gone.
func (l *ledger) enter(name string, obj catalog.Object, now time.Time) error {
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
		key := notated{name, amount.Format}
		total := l.totals[key]
		apply(&total, amount)
		l.totals[key] = total
	}
}

// addTotals adds to usage each of the limited resources that this kind can use, be it zero.
func (l *ledger) addTotals(usage corev1.ResourceList, limited []corev1.ResourceName) {
	for _, name := range l.evaluator.MatchingResources(limited) {
		sum := usage[name]
		for _, format := range [...]resource.Format{resource.BinarySI, resource.DecimalExponent, resource.DecimalSI} {
			sum.Add(l.totals[notated{name, format}])
		}
		usage[name] = sum
	}
}
