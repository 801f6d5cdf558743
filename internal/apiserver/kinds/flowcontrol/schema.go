package flowcontrol

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	v1 "k8s.io/api/flowcontrol/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/apis/flowcontrol/bootstrap"
	"k8s.io/apiserver/pkg/util/apihelpers"

	"kinship.dev/kinship/internal/apiserver/flowschema"
	"kinship.dev/kinship/internal/apiserver/kinds/cell"
	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

type flowSchema = *v1.FlowSchema

const defaultPrecedence = 1000

func schemaRules() *rules.Bound {
	return rules.SortRows(rules.For[flowSchema]{
		AnyFinalizersOnStatus: true,
		Default:               func(s flowSchema) { s.Spec.MatchingPrecedence = cmp.Or(s.Spec.MatchingPrecedence, defaultPrecedence) },
		Changed:               rules.SpecChanged[flowSchema],
		Validate:              check.Object(validateSchema),
		Warn:                  rules.StoredOnly[flowSchema](notEnforced),
		Parts: map[string]rules.Part[flowSchema]{"status": {
			Prepare:  func(s, old flowSchema) { keepAllMetadata(&s.ObjectMeta, old.ObjectMeta) },
			Ignores:  []string{"metadata"},
			Validate: check.Change(func(at check.At, s, _ flowSchema) { validateSchemaStatus(at, s) }),
		}},
		Columns: []rules.Column[flowSchema]{
			rules.NameColumn[flowSchema](),
			rules.Text("PriorityLevel", "The priority level of its requests.", func(s flowSchema) string {
				return s.Spec.PriorityLevelConfiguration.Name
			}),
			rules.Number("MatchingPrecedence", "Lower values are tried first.", func(s flowSchema) int64 {
				return int64(s.Spec.MatchingPrecedence)
			}).Typed("string"),
			rules.Text("DistinguisherMethod", "What divides its requests into flows.", func(s flowSchema) string {
				return string(cmp.Or(s.Spec.DistinguisherMethod, &v1.FlowDistinguisherMethod{Type: "<none>"}).Type)
			}),
			rules.AgeColumn[flowSchema](),
			rules.Text("MissingPL", "Whether its priority level is missing.", func(s flowSchema) string {
				dangling := apihelpers.GetFlowSchemaConditionByType(s, v1.FlowSchemaConditionDangling)
				return string(cmp.Or(dangling, &v1.FlowSchemaCondition{Status: "?"}).Status)
			}),
		},
	}.Bind(), flowschema.Compare)
}

func validateSchemaStatus(at check.At, s flowSchema) {
	validateConditionTypes(at, cell.Each(s.Status.Conditions, func(c v1.FlowSchemaCondition) string { return string(c.Type) }))
}

func validateSchema(root check.At, s flowSchema) {
	at, spec := root.Child("spec"), &s.Spec
	switch precedence := spec.MatchingPrecedence; {
	case precedence <= 0:
		at.Child("matchingPrecedence").Invalid(precedence, "must be a positive value")
	case precedence > v1.FlowSchemaMaxMatchingPrecedence:
		at.Child("matchingPrecedence").Invalid(precedence, fmt.Sprint("must not be greater than ", v1.FlowSchemaMaxMatchingPrecedence))
	case precedence == 1 && s.Name != v1.FlowSchemaNameExempt:
		at.Child("matchingPrecedence").Invalid(precedence, "only the schema named 'exempt' may have matchingPrecedence 1")
	}
	if method := spec.DistinguisherMethod; method != nil && method.Type != v1.FlowDistinguisherMethodByNamespaceType &&
		method.Type != v1.FlowDistinguisherMethodByUserType {
		check.Unsupported(at.Child("distinguisherMethod", "type"), method,
			v1.FlowDistinguisherMethodByNamespaceType, v1.FlowDistinguisherMethodByUserType)
	}
	if level := at.Child("priorityLevelConfiguration", "name"); spec.PriorityLevelConfiguration.Name == "" {
		level.Required("must reference a priority level")
	} else {
		level.DNSSubdomain(spec.PriorityLevelConfiguration.Name)
	}
	for i, rule := range spec.Rules {
		validateRule(at.Child("rules").Index(i), rule)
	}
	for _, fixed := range bootstrap.MandatoryFlowSchemas {
		if s.Name == fixed.Name && !equality.Semantic.DeepEqual(spec, &fixed.Spec) {
			at.Invalid(*spec, mustBeFixed(s.Name))
		}
	}
	validateSchemaStatus(root, s)
}

func validateRule(at check.At, rule v1.PolicyRulesWithSubjects) {
	if len(rule.Subjects) == 0 {
		at.Child("subjects").Required("subjects must contain at least one value")
	}
	for i, subject := range rule.Subjects {
		validateSubject(at.Child("subjects").Index(i), subject)
	}
	if len(rule.ResourceRules) == 0 && len(rule.NonResourceRules) == 0 {
		at.Required("at least one of resourceRules and nonResourceRules has to be non-empty")
	}
	for i, resources := range rule.ResourceRules {
		validateResourceRule(at.Child("resourceRules").Index(i), resources)
	}
	for i, paths := range rule.NonResourceRules {
		at := at.Child("nonResourceRules").Index(i)
		validateVerbs(at, paths.Verbs)
		urls := at.Child("nonResourceURLs")
		if validateList(urls, paths.NonResourceURLs, "non-resource URLs", "nonResourceURLs must contain at least one value") {
			for i, url := range paths.NonResourceURLs {
				if problem := urlProblem(url); problem != "" {
					urls.Index(i).Invalid(url, problem)
				}
			}
		}
	}
}

func validateSubject(at check.At, subject v1.Subject) {
	if !check.OneOf(at.Child("kind"), subject.Kind, v1.SubjectKindGroup, v1.SubjectKindServiceAccount, v1.SubjectKindUser) {
		return
	}
	// expect reports whether the member is set and is the one that the kind names.
	expect := func(member string, kind v1.SubjectKind, isSet bool) bool {
		switch {
		case subject.Kind == kind && !isSet:
			at.Child(member).Required(fmt.Sprintf("%s is required when subject kind is '%s'", member, kind))
		case subject.Kind != kind && isSet:
			at.Child(member).Forbidden(fmt.Sprintf("%s is forbidden when subject kind is not '%s'", member, kind))
		}
		return subject.Kind == kind && isSet
	}
	if account := subject.ServiceAccount; expect("serviceAccount", v1.SubjectKindServiceAccount, account != nil) {
		at := at.Child("serviceAccount")
		if at.Child("name").Present(account.Name) && account.Name != v1.NameAll {
			at.Child("name").DNSSubdomain(account.Name)
		}
		if account.Namespace == "" {
			at.Child("namespace").Required("must specify namespace for service account")
		} else {
			at.Child("namespace").DNSLabel(account.Namespace)
		}
	}
	if expect("user", v1.SubjectKindUser, subject.User != nil) {
		at.Child("user", "name").Present(subject.User.Name)
	}
	if expect("group", v1.SubjectKindGroup, subject.Group != nil) {
		at.Child("group", "name").Present(subject.Group.Name)
	}
}

func validateResourceRule(at check.At, rule v1.ResourcePolicyRule) {
	validateVerbs(at, rule.Verbs)
	validateList(at.Child("apiGroups"), rule.APIGroups, "api groups", "resource rules must supply at least one api group")
	validateList(at.Child("resources"), rule.Resources, "resources", "resource rules must supply at least one resource")
	const needsNamespace = "resource rules that are not cluster scoped must supply at least one namespace"
	if len(rule.Namespaces) == 0 && rule.ClusterScope {
		return
	}
	if at := at.Child("namespaces"); validateList(at, rule.Namespaces, "namespaces", needsNamespace) {
		for i, namespace := range rule.Namespaces {
			for _, problem := range validation.IsDNS1123Label(namespace) {
				at.Index(i).Invalid(namespace, "each member of this list must be '*' or a DNS-1123 label; "+problem)
			}
		}
	}
}

// validateList checks that a list is not empty, and that a wildcard stands alone. It reports whether there is no wildcard.
func validateList(at check.At, values []string, plural, whenEmpty string) bool {
	hasWildcard := slices.Contains(values, "*")
	switch {
	case len(values) == 0:
		at.Required(whenEmpty)
	case hasWildcard && len(values) > 1:
		at.Invalid(values, "if '*' is present, must not specify other "+plural)
	}
	return !hasWildcard
}

func validateVerbs(at check.At, verbs []string) {
	known := []string{"create", "delete", "deletecollection", "get", "list", "patch", "proxy", "update", "watch"}
	isUnknown := func(verb string) bool { return !slices.Contains(known, verb) }
	at = at.Child("verbs")
	if validateList(at, verbs, "verbs", "verbs must contain at least one value") && slices.ContainsFunc(verbs, isUnknown) {
		check.Unsupported(at, verbs, known...)
	}
}

func urlProblem(url string) string {
	switch {
	case url == "":
		return "must not be empty"
	case !strings.HasPrefix(url, "/"):
		return "must start with slash"
	case strings.Contains(url, " "):
		return "must not contain white-space"
	case strings.Contains(url, "//"):
		return "must not contain double slash"
	case strings.Contains(strings.TrimSuffix(url, "/*"), "*"):
		return "wildcard can only do suffix matching"
	}
	return ""
}
