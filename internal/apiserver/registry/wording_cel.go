package registry

import (
	"cmp"
	"context"
	"regexp"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/utils/ptr"
)

// nameTypesInRuleErrors makes the error of a failed CEL rule show the type that the rule is on, as in `Invalid value: "object"`,
// in place of the value. Kubernetes 1.34 does so, and operators' tests match on it.
func (b *behaviour) nameTypesInRuleErrors(s *structuralschema.Structural) {
	rules := sync.OnceValue(func() celRules {
		found := celRules{}
		found.collect(nil, s)
		return found
	})
	b.create = typeNamingCreate{b.create, rules}
	for name, strategy := range b.updates {
		b.updates[name] = typeNamingUpdate{strategy, rules}
	}
}

type typeNamingCreate struct {
	rest.RESTCreateStrategy
	rules func() celRules
}

func (s typeNamingCreate) Validate(ctx context.Context, obj runtime.Object) field.ErrorList {
	return s.rules().nameTypes(s.RESTCreateStrategy.Validate(ctx, obj))
}

type typeNamingUpdate struct {
	updateStrategy
	rules func() celRules
}

func (s typeNamingUpdate) ValidateUpdate(ctx context.Context, obj, old runtime.Object) field.ErrorList {
	return s.rules().nameTypes(s.updateStrategy.ValidateUpdate(ctx, obj, old))
}

// celRules holds a schema's rules by the path that their errors name, with its indexes and keys left out.
type celRules map[string][]celRule

type celRule struct {
	apiextensionsv1.ValidationRule
	onType string
}

var subscript = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\[[^\]]*\]`) })

func withoutSubscripts(path string) string { return subscript().ReplaceAllString(path, "[]") }

func (c celRules) collect(path *field.Path, s *structuralschema.Structural) {
	for _, rule := range s.XValidations {
		blamed := path
		if below, _, err := cel.ValidFieldPath(rule.FieldPath, s); err == nil && below != nil {
			blamed = path.Child(below.String())
		}
		key := withoutSubscripts(blamed.String())
		c[key] = append(c[key], celRule{rule, s.Type})
	}
	for name, property := range s.Properties {
		c.collect(path.Child(name), &property)
	}
	if s.Items != nil {
		c.collect(path.Index(0), s.Items)
	}
	if values := s.AdditionalProperties; values != nil && values.Structural != nil {
		c.collect(path.Key("any"), values.Structural)
	}
}

func (c celRules) nameTypes(errs field.ErrorList) field.ErrorList {
	for _, err := range errs {
		for _, rule := range c[withoutSubscripts(err.Field)] {
			if rule.gives(err) {
				err.BadValue = rule.onType
				break
			}
		}
	}
	return errs
}

// gives reports whether an error at the rule's path is the rule's, and not that of a keyword such as pattern.
func (r celRule) gives(err *field.Error) bool {
	if ptr.Deref(r.Reason, "") == apiextensionsv1.FieldValueDuplicate {
		return err.Type == field.ErrorTypeDuplicate
	}
	message := cmp.Or(strings.TrimSpace(r.Message), "failed rule: "+strings.TrimSpace(r.Rule))
	computed := r.MessageExpression != "" && !strings.Contains(err.Detail, " in body ")
	return err.Type == field.ErrorTypeInvalid && (err.Detail == message || computed)
}
