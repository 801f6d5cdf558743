package resource

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/dynamic-resource-allocation/cel"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

const (
	unlimited = -1
	// omitted stands in an error for a value that may be large.
	omitted = "<value omitted>"
)

// eachItem checks a list's items and length. From 1.35, the items of a list that is too long are not checked.
func eachItem[T any](v validator, at check.At, items []T, limit int, validate func(check.At, T)) {
	if limit != unlimited && !at.MaxItems(len(items), limit) && v.rel.AtLeast(35) {
		return
	}
	for i, item := range items {
		validate(at.Index(i), item)
	}
}

// eachUnique is eachItem for a list whose items have unique keys. keyField names the key, unless it is the item itself.
func eachUnique[T any](v validator, at check.At, items []T, limit int, keyField string, key func(T) string, validate func(check.At, T)) {
	var seen check.Seen[string]
	eachItem(v, at, items, limit, func(at check.At, item T) {
		validate(at, item)
		if keyField != "" && !v.rel.AtLeast(35) {
			at = at.Child(keyField)
		}
		seen.Unique(at, key(item))
	})
}

func eachName(v validator, at check.At, names []string, limit int, validate func(check.At, string)) {
	eachUnique(v, at, names, limit, "", func(name string) string { return name }, validate)
}

// entry returns the place of a map's entry. A key longer than limit is shortened in the middle.
func entry(at check.At, key string, limit int) check.At {
	const dots = "..."
	if len(key) > limit {
		kept := limit - len(dots)
		key = key[:(kept+1)/2] + dots + key[len(key)-kept/2:]
	}
	return at.Key(key)
}

func validateClassName(at check.At, name string) {
	if at.Present(name) {
		at.DNSSubdomain(name)
	}
}

func validateDriverName(at check.At, name string) {
	if at.CSIDriverName(name); name == "" {
		at.DNSSubdomain(name) // Kubernetes reports both errors.
	}
}

func validatePoolName(at check.At, name string) {
	if at.Present(name) {
		at.MaxBytes(name, resourcev1.PoolNameMaxLength)
		for segment := range strings.SplitSeq(name, "/") {
			at.DNSSubdomain(segment)
		}
	}
}

// validateAttributeName checks the name of an attribute or capacity. As in Kubernetes, one with several slashes passes.
func validateAttributeName(at check.At, name string) {
	if name == "" {
		at.Required("name required")
		return
	}
	id := name
	if domain, rest, qualified := strings.Cut(name, "/"); qualified {
		if strings.Contains(rest, "/") {
			return
		}
		if id = rest; domain == "" {
			at.Required("the domain must not be empty")
		} else {
			at.CSIDriverName(domain)
		}
	}
	if id == "" {
		at.Required("the name must not be empty")
		return
	}
	at.MaxBytes(id, resourcev1.DeviceMaxIDLength)
	at.Format(id, content.IsCIdentifier)
}

func validateFullAttributeName(at check.At, name resourcev1.FullyQualifiedName) {
	validateAttributeName(at, string(name))
	if name != "" && !strings.Contains(string(name), "/") {
		at.Invalid(name, "must include a domain")
	}
}

func validateSingleTerm(at check.At, selector *corev1.NodeSelector) {
	at.NodeSelector(selector)
	if len(selector.NodeSelectorTerms) != 1 {
		at.Child("nodeSelectorTerms").Invalid(selector.NodeSelectorTerms, "must have exactly one node selector term")
	}
}

func (v validator) validateConditions(at check.At, conditions []metav1.Condition, limit int) {
	at.MaxItems(len(conditions), limit)
	if v.rel.AtLeast(37) {
		at.Add(metavalidation.ValidateConditions(conditions, at.Path())...)
		return
	}
	// Earlier releases report a repeated type and a missing status in other words than the library.
	var seen check.Seen[string]
	for i, condition := range conditions {
		at := at.Index(i)
		seen.Unique(at.Child("type"), condition.Type)
		check.OneOf(at.Child("status"), condition.Status, metav1.ConditionFalse, metav1.ConditionTrue, metav1.ConditionUnknown)
		condition.Status = metav1.ConditionTrue
		at.Add(metavalidation.ValidateCondition(condition, at.Path())...)
	}
}

func (v validator) validateSelectors(at check.At, selectors []resourcev1.DeviceSelector) {
	eachItem(v, at, selectors, resourcev1.DeviceSelectorsMaxSize, func(at check.At, selector resourcev1.DeviceSelector) {
		if selector.CEL == nil {
			at.Child("cel").Required("")
		} else if !v.stored {
			v.validateExpression(at.Child("cel", "expression"), selector.CEL.Expression)
		}
	})
}

func (v validator) validateExpression(at check.At, expression string) {
	if len(expression) > resourcev1.CELSelectorExpressionMaxLength {
		at.MaxBytes(expression, resourcev1.CELSelectorExpressionMaxLength)
		return
	}
	compiler := cel.GetCompiler(cel.Features{EnableConsumableCapacity: v.rel.Enabled(consumableCapacity)})
	switch result := compiler.CompileCELExpression(expression, cel.Options{EnvType: new(environment.NewExpressions)}); {
	case result.Error != nil:
		at.Invalid(expression, result.Error.Detail)
	case result.MaxCost > resourcev1.CELSelectorExpressionMaxCost:
		at.Forbidden("too complex, exceeds cost limit")
	}
}

func (v validator) validateConfiguration(at check.At, config resourcev1.DeviceConfiguration) {
	at = at.Child("opaque")
	if config.Opaque == nil {
		at.Required("")
		return
	}
	validateDriverName(at.Child("driver"), config.Opaque.Driver)
	v.validateJSONObject(at.Child("parameters"), config.Opaque.Parameters, resourcev1.OpaqueParametersMaxLength)
}

func (v validator) validateJSONObject(at check.At, data runtime.RawExtension, limit int) {
	if len(data.Raw) > limit && !v.stored {
		at.Add(field.TooLong(at.Path(), "", limit))
		return
	}
	var value any
	if len(data.Raw) > 0 {
		if err := json.Unmarshal(data.Raw, &value); err != nil {
			at.Invalid(omitted, "error parsing data as JSON: "+err.Error())
			return
		}
	}
	switch value.(type) {
	case map[string]any:
	case nil:
		at.Required("")
	default:
		at.Invalid(omitted, "must be a valid JSON object")
	}
}

// validateBindingConditions checks the two lists of a device, or of its allocation.
func (v validator) validateBindingConditions(at check.At, ready, failed []string) {
	isConditionType := func(at check.At, name string) { at.QualifiedName(name) }
	readyAt, failedAt := at.Child("bindingConditions"), at.Child("bindingFailureConditions")
	eachName(v, readyAt, ready, resourcev1.BindingConditionsMaxSize, isConditionType)
	eachName(v, failedAt, failed, resourcev1.BindingFailureConditionsMaxSize, func(at check.At, name string) {
		isConditionType(at, name)
		if slices.Contains(ready, name) {
			at.Invalid(name, "bindingFailureConditions must not overlap with bindingConditions")
		}
	})
	switch {
	case len(ready) > 0 && len(failed) == 0:
		failedAt.Invalid(failed, "bindingFailureConditions are required to use bindingConditions")
	case len(ready) == 0 && len(failed) > 0:
		readyAt.Invalid(ready, "bindingConditions are required to use bindingFailureConditions")
	}
}
