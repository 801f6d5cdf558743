package lesson

import (
	"cmp"
	"reflect"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

const revisionAnnotation = "deployment.kubernetes.io/revision"

// A step is the actions of the open page. It tells from the cluster which of them the reader has run by hand.
type step struct {
	actions []Action
	// before is the cluster when the page opened, and created has the Kind/name of each object that was created since.
	before  scope
	created sync.Map
}

func (s *step) begin(actions []Action, now scope) {
	s.actions, s.before = actions, now
	s.created.Clear()
}

// left returns the actions that have yet to be performed. A sleep alone is not worth performing.
func (s *step) left(now scope) []Action {
	left := slices.DeleteFunc(slices.Clone(s.actions), func(action Action) bool { return action.Sleep == 0 && s.isDone(action, now) })
	if !slices.ContainsFunc(left, func(action Action) bool { return action.Sleep == 0 }) {
		return nil
	}
	return left
}

func (s *step) isDone(a Action, now scope) bool {
	if a.Create != "" {
		return s.wasCreated(a.Create, now)
	}
	target, err := s.before.find(cmp.Or(a.Delete, a.Patch, a.Undo, a.Finalize))
	if err != nil {
		return false // Performing it reports that.
	}
	switch obj := now.Get(target.UID); {
	case obj == nil:
		return a.Delete != "" || target.Terminating
	case a.Delete != "":
		return obj.Terminating
	case a.Undo != "":
		return obj.Annotations[revisionAnnotation] != target.Annotations[revisionAnnotation]
	case a.Patch != "":
		var patch any
		return utiljson.Unmarshal([]byte(a.With), &patch) == nil && contains(obj.Unstructured().Object, patch)
	}
	return false
}

func (s *step) wasCreated(manifest string, now scope) bool {
	var named metav1.PartialObjectMetadata
	if yaml.Unmarshal([]byte(manifest), &named) != nil {
		return false
	}
	_, seen := s.created.Load(named.Kind + "/" + named.Name)
	return seen || now.Lookup(named.GroupVersionKind().GroupKind(), now.namespace, named.Name) != nil
}

// contains reports whether a value has all that a merge patch sets. It may have more, such as defaults.
func contains(value, patch any) bool {
	switch patch := patch.(type) {
	case map[string]any:
		fields, _ := value.(map[string]any)
		for name, wanted := range patch {
			if !contains(fields[name], wanted) {
				return false
			}
		}
		return true
	case []any:
		items, _ := value.([]any)
		return slices.EqualFunc(items, patch, contains)
	}
	return reflect.DeepEqual(value, patch)
}
