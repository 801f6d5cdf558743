package rules

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metatable "k8s.io/apimachinery/pkg/api/meta/table"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/kube/catalog"
)

// Column is one column of `kubectl get`.
type Column[T catalog.Object] struct {
	definition metav1.TableColumnDefinition
	cell       func(obj T, now time.Time) any
}

// Wide returns the column, shown only with `-o wide`.
func (c Column[T]) Wide() Column[T] {
	c.definition.Priority = 1
	return c
}

// Timed returns a text column whose cell depends on the time.
func Timed[T catalog.Object](name, description string, cell func(obj T, now time.Time) string) Column[T] {
	return Column[T]{
		definition: metav1.TableColumnDefinition{Name: name, Type: "string", Description: description},
		cell:       func(obj T, now time.Time) any { return cell(obj, now) },
	}
}

// Text returns a text column.
func Text[T catalog.Object](name, description string, cell func(obj T) string) Column[T] {
	return Timed(name, description, func(obj T, _ time.Time) string { return cell(obj) })
}

// Number returns an integer column.
func Number[T catalog.Object](name, description string, cell func(obj T) int64) Column[T] {
	return Column[T]{
		definition: metav1.TableColumnDefinition{Name: name, Type: "integer", Description: description},
		cell:       func(obj T, _ time.Time) any { return cell(obj) },
	}
}

// Flag returns a boolean column.
func Flag[T catalog.Object](name, description string, cell func(obj T) bool) Column[T] {
	return Column[T]{
		definition: metav1.TableColumnDefinition{Name: name, Type: "boolean", Description: description},
		cell:       func(obj T, _ time.Time) any { return cell(obj) },
	}
}

// NameColumn returns the column of the object's name.
func NameColumn[T catalog.Object]() Column[T] {
	column := Text("Name", "The object's name.", func(obj T) string { return obj.GetName() })
	column.definition.Format = "name"
	return column
}

// AgeColumn returns the column of the time since the object was created.
func AgeColumn[T catalog.Object]() Column[T] {
	return Timed("Age", "The time since the object was created.", func(obj T, now time.Time) string {
		return Since(obj.GetCreationTimestamp().Time, now)
	})
}

// Since writes the time from then to now as kubectl does.
func Since(then, now time.Time) string {
	if then.IsZero() {
		return "<unknown>"
	}
	return duration.HumanDuration(now.Sub(then))
}

// Table returns the convertor that shows objects and lists in the columns.
func Table[T catalog.Object](columns []Column[T], clock clock.PassiveClock) rest.TableConvertor {
	return table[T]{columns, clock}
}

type table[T catalog.Object] struct {
	columns []Column[T]
	clock   clock.PassiveClock
}

func (t table[T]) ConvertToTable(_ context.Context, obj, options runtime.Object) (*metav1.Table, error) {
	now := t.clock.Now()
	rows, err := metatable.MetaToTableRow(obj, func(item runtime.Object, _ metav1.Object, _, _ string) ([]any, error) {
		cells := make([]any, len(t.columns))
		for i, column := range t.columns {
			cells[i] = column.cell(item.(T), now)
		}
		return cells, nil
	})
	if err != nil {
		return nil, err
	}
	result := &metav1.Table{Rows: rows}
	if options, ok := options.(*metav1.TableOptions); !ok || options == nil || !options.NoHeaders {
		for _, column := range t.columns {
			result.ColumnDefinitions = append(result.ColumnDefinitions, column.definition)
		}
	}
	if list, err := meta.ListAccessor(obj); err == nil {
		result.ResourceVersion = list.GetResourceVersion()
		result.Continue = list.GetContinue()
		result.RemainingItemCount = list.GetRemainingItemCount()
	} else {
		result.ResourceVersion = obj.(T).GetResourceVersion()
	}
	return result, nil
}
