package core

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

type configMap = *corev1.ConfigMap

func configMapRules() *rules.Bound {
	return rules.For[configMap]{
		Validate: check.Object(validateConfigMap),
		ValidateUpdate: check.Change(func(at check.At, cm, old configMap) {
			if ptr.Deref(old.Immutable, false) {
				validateFrozen(at.Child("immutable"), cm.Immutable, old.Immutable)
				if len(cm.Data)+len(old.Data) > 0 { // For this field alone, an empty map equals nil.
					validateFrozen(at.Child("data"), cm.Data, old.Data)
				}
				validateFrozen(at.Child("binaryData"), cm.BinaryData, old.BinaryData)
			}
		}),
		Columns: []rules.Column[configMap]{
			rules.NameColumn[configMap](),
			rules.Number("Data", "The number of keys.", func(cm configMap) int64 {
				return int64(len(cm.Data) + len(cm.BinaryData))
			}).Typed("string"),
			rules.AgeColumn[configMap](),
		},
	}.Bind()
}

func validateConfigMap(at check.At, cm configMap) {
	for key := range cm.BinaryData {
		if _, both := cm.Data[key]; both {
			at.Child("data").Key(key).Invalid(key, "duplicate of key present in binaryData")
		}
	}
	size := validateKeys(at.Child("data"), cm.Data) + validateKeys(at.Child("binaryData"), cm.BinaryData)
	if size > corev1.MaxSecretSize {
		at.Add(field.TooLong(field.NewPath(""), "", corev1.MaxSecretSize))
	}
}

// validateKeys checks the keys of a ConfigMap or Secret, and returns the size of the values.
func validateKeys[V string | []byte](at check.At, data map[string]V) (size int) {
	for key, value := range data {
		at.Key(key).Format(key, validation.IsConfigMapKey)
		size += len(value)
	}
	return size
}

func validateFrozen[T any](at check.At, value, old T) {
	if !reflect.DeepEqual(value, old) { // Kubernetes treats nil and an empty map as different here.
		at.Forbidden("field is immutable when `immutable` is set")
	}
}
