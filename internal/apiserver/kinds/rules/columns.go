package rules

import (
	"time"

	"kinship.dev/kinship/internal/kube/catalog"
)

// Typed overrides the JSON type that the column declares. Some of Kubernetes' columns declare a type that their cells do not have.
func (c Column[T]) Typed(jsonType string) Column[T] {
	c.definition.Type = jsonType
	return c
}

// ColumnsThrough adapts the columns of a stored kind to another version of it, by converting each object with toStored.
func ColumnsThrough[View, Stored catalog.Object](toStored func(View) Stored, columns []Column[Stored]) []Column[View] {
	through := make([]Column[View], len(columns))
	for i, column := range columns {
		through[i] = Column[View]{column.definition, func(obj View, now time.Time) any { return column.cell(toStored(obj), now) }}
	}
	return through
}

// AsName returns the column, marked as the one that names the object.
func (c Column[T]) AsName() Column[T] {
	c.definition.Format = "name"
	return c
}

// NumberIfSet returns a column of whole numbers, which shows <none> for nil. It declares the type string, as Kubernetes' do.
func NumberIfSet[T catalog.Object](name, description string, cell func(obj T) *int32) Column[T] {
	column := Text[T](name, description, nil)
	column.cell = func(obj T, _ time.Time) any {
		if number := cell(obj); number != nil {
			return int64(*number)
		}
		return "<none>"
	}
	return column
}
