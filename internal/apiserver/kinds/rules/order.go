package rules

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/kube/catalog"
)

// SortRows makes a kind's tables list its objects in another order than by name, and returns its rules.
func SortRows[T catalog.Object](b *Bound, compare func(a, b T) int) *Bound {
	byName := b.Table
	b.Table = func(clock clock.PassiveClock) rest.TableConvertor { return sortedTable[T]{byName(clock), compare} }
	return b
}

type sortedTable[T catalog.Object] struct {
	byName  rest.TableConvertor
	compare func(a, b T) int
}

func (t sortedTable[T]) ConvertToTable(ctx context.Context, obj, options runtime.Object) (*metav1.Table, error) {
	table, err := t.byName.ConvertToTable(ctx, obj, options)
	if err == nil {
		slices.SortFunc(table.Rows, func(a, b metav1.TableRow) int { return t.compare(a.Object.Object.(T), b.Object.Object.(T)) })
	}
	return table, err
}
