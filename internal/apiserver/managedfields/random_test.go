package managedfields

import (
	"math/rand"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// mutator makes random edits. It draws on few values, so that edits meet the same keys again, and
// on values whose order or equality differs between Go and JSON.
type mutator struct{ *rand.Rand }

func pick[T any](m mutator, choices ...T) T { return choices[m.Intn(len(choices))] }

func (m mutator) oneIn(n int) bool { return m.Intn(n) == 0 }

func (m mutator) text() string {
	if m.oneIn(300) {
		return pick(m, `a"b`, `a\b`, "<a>", "é", "a\n", "\xff")
	}
	if m.oneIn(8) {
		return pick(m, "", "TCP", ".")
	}
	return pick(m, "a", "a!", "a-b", "aZ", "a]", "b/c", "9", "10") + pick(m, "", "", " ", "0", "1", "}", "~")
}

func (m mutator) number() int64 {
	if m.oneIn(100) {
		return -1
	}
	return pick[int64](m, 0, 1, 8, 9, 10, 53, 80, 81, 443, 800, 8080, 2147483647)
}

// special returns a value for the types that have their own JSON form, or nil.
func (m mutator) special(v any) any {
	instant := pick(m, time.Time{}, time.Unix(100, 0), time.Unix(100, 0).UTC(), time.Unix(100, 1), time.Unix(100, 5000), time.Unix(200, 0))
	switch v.(type) {
	case metav1.Time:
		return metav1.NewTime(instant)
	case metav1.MicroTime:
		return metav1.NewMicroTime(instant)
	case resource.Quantity:
		return resource.MustParse(pick(m, "0", "1", "1000m", "1Ki", "1024"))
	case intstr.IntOrString:
		return pick(m, intstr.FromInt32(0), intstr.FromInt32(1), intstr.FromString("1"), intstr.IntOrString{IntVal: 1, StrVal: "unused"})
	case runtime.RawExtension:
		return runtime.RawExtension{Raw: []byte(pick(m, `{"a":1}`, `{"a": 1}`, `{"b":[]}`))}
	case []metav1.ManagedFieldsEntry, metav1.TypeMeta:
		return v
	}
	return nil
}

// edit changes some of v. Of a struct's fields it visits about breadth.
func (m mutator) edit(v reflect.Value, breadth int) {
	if special := m.special(v.Interface()); special != nil {
		v.Set(reflect.ValueOf(special))
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(m.text())
	case reflect.Bool:
		v.SetBool(m.oneIn(2))
	case reflect.Int32, reflect.Int64:
		v.SetInt(m.number())
	case reflect.Uint8:
		v.SetUint(uint64(m.Intn(2)))
	case reflect.Struct:
		for _, field := range v.Fields() {
			if m.Intn(v.NumField()) < breadth || !field.IsZero() && m.oneIn(3) {
				m.edit(field, breadth)
			}
		}
	case reflect.Pointer, reflect.Slice, reflect.Map:
		if m.oneIn(8) {
			v.SetZero()
		} else {
			m.editContent(v, breadth)
		}
	}
}

func (m mutator) editContent(v reflect.Value, breadth int) {
	fresh := reflect.New(v.Type().Elem())
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			v.Set(fresh)
		}
		if !m.oneIn(5) {
			m.edit(v.Elem(), breadth)
		}
	case reflect.Map:
		if v.IsNil() || m.oneIn(8) {
			v.Set(reflect.MakeMap(v.Type()))
		}
		for range m.Intn(3) {
			m.edit(fresh.Elem(), breadth)
			v.SetMapIndex(reflect.ValueOf(m.text()).Convert(v.Type().Key()), pick(m, fresh.Elem(), fresh.Elem(), reflect.Value{}))
			fresh.Elem().SetZero()
		}
	default:
		switch n := v.Len(); {
		case m.oneIn(10):
			v.Set(reflect.MakeSlice(v.Type(), 0, 0))
		case n == 0 || m.oneIn(2):
			m.editNew(fresh.Elem(), breadth)
			v.Set(reflect.Append(v, fresh.Elem()))
		case m.oneIn(4):
			v.Set(v.Slice(1, n))
		case m.oneIn(3):
			m.Shuffle(n, reflect.Swapper(v.Interface()))
		default:
			m.edit(v.Index(m.Intn(n)), breadth)
		}
	}
}

// editNew fills a list's new element, mostly with a value in each field that could be its key.
func (m mutator) editNew(element reflect.Value, breadth int) {
	m.edit(element, breadth)
	if element.Kind() != reflect.Struct {
		return
	}
	for _, field := range element.Fields() {
		if slices.Contains([]reflect.Kind{reflect.String, reflect.Int32}, field.Kind()) && field.CanSet() && !m.oneIn(10) {
			m.edit(field, breadth)
		}
	}
}
