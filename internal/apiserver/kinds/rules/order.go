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
	return EditRows(b, func(rows []metav1.TableRow) {
		slices.SortFunc(rows, func(a, b metav1.TableRow) int { return compare(a.Object.Object.(T), b.Object.Object.(T)) })
	})
}

// EditRows passes the rows of each of a kind's tables to edit, for what depends on several objects, and returns its rules.
func EditRows(b *Bound, edit func([]metav1.TableRow)) *Bound {
	plain := b.Table
	b.Table = func(clock clock.PassiveClock) rest.TableConvertor { return editedTable{plain(clock), edit} }
	return b
}

type editedTable struct {
	plain rest.TableConvertor
	edit  func([]metav1.TableRow)
}

func (t editedTable) ConvertToTable(ctx context.Context, obj, options runtime.Object) (*metav1.Table, error) {
	table, err := t.plain.ConvertToTable(ctx, obj, options)
	if err == nil {
		t.edit(table.Rows)
	}
	return table, err
}
