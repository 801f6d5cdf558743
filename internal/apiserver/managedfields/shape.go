package managedfields

import (
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/kube-openapi/pkg/schemaconv"
	"k8s.io/kube-openapi/pkg/util"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/structured-merge-diff/v6/schema"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"kinship.dev/kinship/internal/apiserver/openapi/definitions"
)

// form is how a Go value appears in JSON.
type form uint8

const (
	unsupported form = iota // free-form JSON, or anything else that is left to Kubernetes' field manager
	textual
	integer
	boolean
	binary
	formatted // a struct that appears as a scalar, such as a time or a quantity
	record    // any other struct
	dictionary
	list
)

// shape describes how ownership of a Go type's values can be divided, according to its schema. It is immutable.
type shape struct {
	form form
	// divisible values have parts that different managers may own.
	divisible bool
	fields    []field // a struct's fields, sorted by name
	element   *shape  // the shape of a map's or a list's elements
	keys      []field // the fields that identify a list's element, sorted by name; none if the list is a set
}

type field struct {
	name  string
	index []int
	// shape is compiled on first use, since most of the types that a kind can reach never appear in an object.
	shape     func() *shape
	omitEmpty bool
	omitZero  func(reflect.Value) bool
	// fallback is the schema's default, which is used in a list's key when the field is omitted.
	fallback reflect.Value
}

// in returns the field's value in a struct, or the zero Value if JSON omits it or there is no struct.
func (f *field) in(v reflect.Value) reflect.Value {
	if !v.IsValid() {
		return v
	}
	for _, i := range f.index {
		v = v.Field(i)
	}
	if f.omitEmpty && isEmpty(v) || f.omitZero != nil && f.omitZero(v) {
		return reflect.Value{}
	}
	return v
}

func isEmpty(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Pointer:
		return v.IsNil()
	case reflect.String, reflect.Slice, reflect.Map:
		return v.Len() == 0
	case reflect.Struct:
		return false
	}
	return v.IsZero()
}

func (s *shape) field(name string) *field {
	if i := slices.IndexFunc(s.fields, func(f field) bool { return f.name == name }); i >= 0 {
		return &s.fields[i]
	}
	return nil
}

// without returns a copy that lacks some fields.
func (s shape) without(drop func(name string) bool) *shape {
	s.fields = slices.DeleteFunc(slices.Clone(s.fields), func(f field) bool { return drop(f.name) })
	return &s
}

func compile(t reflect.Type, ref schema.TypeRef) *shape {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch t {
	case reflect.TypeFor[metav1.Time](), reflect.TypeFor[metav1.MicroTime](), reflect.TypeFor[metav1.Duration](),
		reflect.TypeFor[resource.Quantity](), reflect.TypeFor[intstr.IntOrString]():
		return &shape{form: formatted}
	case reflect.TypeFor[[]metav1.ManagedFieldsEntry](): // In a template. Kubernetes' field manager fails on a malformed one.
		return &shape{form: unsupported}
	}
	switch kind, inline := t.Kind(), ref.Inlined; {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]()):
	case kind == reflect.String:
		return &shape{form: textual}
	case kind == reflect.Int32, kind == reflect.Int64:
		return &shape{form: integer}
	case kind == reflect.Bool:
		return &shape{form: boolean}
	case kind == reflect.Struct && ref.NamedType != nil:
		s := *structShape(t)
		if ref.ElementRelationship != nil {
			s.divisible = *ref.ElementRelationship != schema.Atomic
		}
		return &s
	case kind == reflect.Map && t.Key().Kind() == reflect.String && inline.Map != nil:
		divisible := inline.Map.ElementRelationship != schema.Atomic
		return &shape{form: dictionary, divisible: divisible, element: compile(t.Elem(), inline.Map.ElementType)}
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return &shape{form: binary}
	case kind == reflect.Slice && inline.List != nil:
		return listShape(inline.List, compile(t.Elem(), inline.List.ElementType))
	}
	return &shape{form: unsupported}
}

func listShape(described *schema.List, element *shape) *shape {
	s := &shape{form: list, divisible: described.ElementRelationship != schema.Atomic, element: element}
	for _, name := range slices.Sorted(slices.Values(described.Keys)) {
		key := element.field(name)
		if key == nil {
			return &shape{form: unsupported}
		}
		s.keys = append(s.keys, *key)
	}
	return s
}

// structShapes holds the shape of each struct type, which is the same for every cluster.
var structShapes sync.Map

func structShape(t reflect.Type) *shape {
	known, ok := structShapes.Load(t)
	if !ok {
		s := &shape{form: unsupported}
		if described := describe(t); described != nil {
			s = &shape{form: record, divisible: described.ElementRelationship != schema.Atomic, fields: fieldsOf(t, nil, described)}
			slices.SortFunc(s.fields, func(a, b field) int { return cmp.Compare(a.name, b.name) })
		}
		known, _ = structShapes.LoadOrStore(t, s)
	}
	return known.(*shape)
}

// describe returns the schema of one struct type, without building those of its fields' types.
func describe(t reflect.Type) *schema.Map {
	named, ok := reflect.New(t).Interface().(util.OpenAPIModelNamer)
	if !ok {
		return nil
	}
	name := named.OpenAPIModelName()
	build := definitions.Lookup(name)
	if build == nil {
		return nil
	}
	definition := build(spec.MustCreateRef)
	converted, err := schemaconv.ToSchemaFromOpenAPI(map[string]*spec.Schema{name: &definition.Schema}, false)
	if err != nil {
		return nil
	}
	described, _ := converted.FindNamedType(name)
	return described.Map
}

func fieldsOf(t reflect.Type, path []int, described *schema.Map) []field {
	var fields []field
	for i := range t.NumField() {
		declared, index := t.Field(i), append(slices.Clip(path), i)
		tag := strings.Split(declared.Tag.Get("json"), ",")
		if declared.Anonymous && tag[0] == "" && declared.Type.Kind() == reflect.Struct {
			fields = append(fields, fieldsOf(declared.Type, index, described)...)
			continue
		}
		if !declared.IsExported() || tag[0] == "-" {
			continue
		}
		property, known := described.FindField(tag[0])
		f := field{name: tag[0], index: index, omitEmpty: slices.Contains(tag[1:], "omitempty"), fallback: reflect.ValueOf(property.Default)}
		f.shape = sync.OnceValue(func() *shape {
			if !known {
				return &shape{form: unsupported}
			}
			return compile(declared.Type, property.Type)
		})
		if slices.Contains(tag[1:], "omitzero") {
			f.omitZero = value.OmitZeroFunc(declared.Type)
		}
		fields = append(fields, f)
	}
	return fields
}
