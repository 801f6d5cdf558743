package remote

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"kinship.dev/kinship/internal/kube/catalog"
)

// rewrite applies the differences between decoded and edited to the object as the server sent it. A newer server has fields
// that our types lack, and a plain update would drop them.
func rewrite(sent []byte, decoded, edited catalog.Object) (any, error) {
	var original any
	err := utiljson.Unmarshal(sent, &original)
	before, beforeErr := treeOf(decoded)
	after, afterErr := treeOf(edited)
	return carry(original, before, after), errors.Join(err, beforeErr, afterErr)
}

func treeOf(obj catalog.Object) (tree any, err error) {
	text, err := json.Marshal(obj)
	if err == nil {
		err = utiljson.Unmarshal(text, &tree)
	}
	return tree, err
}

// carry returns after, plus the fields of original that were lost when it was decoded into before.
func carry(original, before, after any) any {
	if reflect.DeepEqual(before, after) {
		return original
	}
	switch after := after.(type) {
	case map[string]any:
		original, _ := original.(map[string]any)
		before, _ := before.(map[string]any)
		result := map[string]any{}
		maps.Copy(result, original)
		for key := range before {
			if _, kept := after[key]; !kept {
				delete(result, key)
			}
		}
		for key, value := range after {
			if _, had := original[key]; had {
				value = carry(original[key], before[key], value)
			}
			result[key] = value
		}
		return result
	case []any:
		original, _ := original.([]any)
		before, _ := before.([]any)
		for i, item := range after {
			if j := counterpart(before, item); j >= 0 && len(original) == len(before) {
				after[i] = carry(original[j], before[j], item)
			}
		}
	}
	return after
}

// counterpart returns the index of the item that equals the given one, or else has the same uid, name or type. It returns -1
// if there is none.
func counterpart(items []any, item any) int {
	if i := slices.IndexFunc(items, func(other any) bool { return reflect.DeepEqual(other, item) }); i >= 0 {
		return i
	}
	fields, _ := item.(map[string]any)
	for _, key := range []string{"uid", "name", "type"} {
		if identity, ok := fields[key].(string); ok {
			return slices.IndexFunc(items, func(other any) bool {
				theirs, _ := other.(map[string]any)
				return theirs[key] == identity
			})
		}
	}
	return -1
}
