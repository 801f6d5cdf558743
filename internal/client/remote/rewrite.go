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

// rewrite returns the object that the server sent, changed as edited differs from decoded. A newer
// server has fields that our types lack, which a plain update would drop.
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

// carry returns after, with all that original has and before has lost.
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

// counterpart returns the place of the item that is equal, or else has the same identity, or -1.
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
