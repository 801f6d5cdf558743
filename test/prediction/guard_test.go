package prediction

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// The users that a guard can tell apart.
const (
	anyoneElse          = "anyone-else"
	collector           = "generic-garbage-collector"
	namespaceController = "namespace-controller"
)

// A guard is an admission policy, or a webhook whose Service does not exist, on a graph's objects that have the label "guarded".
type guard struct {
	// parts are what is created, and about describes them.
	parts     []*node
	about     string
	operation string
	// refuses says in Go what the parts say in CEL. It only tells the test what not to wait for.
	refuses func(user string, obj *snapshot.Object) bool
}

// A rule is when a guard refuses, in CEL and in Go.
type rule struct {
	expression string
	holds      func(user string, obj *snapshot.Object) bool
}

func randomRule(random *rand.Rand, operation string, knowsUsers bool) rule {
	always := rule{"true", func(string, *snapshot.Object) bool { return true }}
	rules := []rule{always, always, {
		"!has(oldObject.metadata.deletionTimestamp)", func(_ string, obj *snapshot.Object) bool { return !obj.Terminating },
	}}
	if operation == "DELETE" {
		// The request that deletes a collection has no name, so this fails.
		rules = append(rules, rule{`request.name == "none"`, func(user string, _ *snapshot.Object) bool { return user == namespaceController }})
	}
	for _, controller := range []string{collector, namespaceController} {
		if is := fmt.Sprintf(`request.userInfo.username == "system:serviceaccount:kube-system:%s"`, controller); knowsUsers {
			rules = append(rules, rule{is, func(user string, _ *snapshot.Object) bool { return user == controller }},
				rule{"!(" + is + ")", func(user string, _ *snapshot.Object) bool { return user != controller }})
		}
	}
	return pick(random, rules...)
}

// addGuard labels some objects, and writes a guard for them. knowsUsers means that each controller has its own account.
func (g *graph) addGuard(random *rand.Rand, knowsUsers bool) {
	for _, n := range g.nodes {
		// A Service's labels pass to its endpoints.
		if n.GetNamespace() != "" && n.GetKind() != "Service" && random.IntN(3) == 0 {
			n.SetLabels(map[string]string{"guarded": "x"})
		}
	}
	if random.IntN(3) == 0 {
		g.planned.targets = []*node{g.nodes[0]}
	}
	operation := pick(random, "DELETE", "DELETE", "UPDATE")
	when := randomRule(random, operation, knowsUsers)
	g.guard = &guard{operation: operation, refuses: when.holds}
	rules := fmt.Sprintf(`[{apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], scope: Namespaced, operations: [%s]}]`, operation)
	inGraph := fmt.Sprintf(`namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}`, g.name)
	const labelled = `objectSelector: {matchLabels: {guarded: x}}`
	form := pick(random, "webhook", "webhook", "selector", "condition", "params", "warning")
	g.guard.about = fmt.Sprintf("a %s on %s if %s", form, operation, when.expression)
	validation := fmt.Sprintf(`validations: [{expression: %q}]`, "!("+when.expression+")")
	switch form {
	case "webhook":
		g.guard.parts = deadWebhook(g.name,
			fmt.Sprintf(`rules: %s, %s, %s, matchConditions: [{name: when, expression: %q}]`, rules, inGraph, labelled, when.expression))
	case "selector":
		g.guard.parts = policy(g.name, rules, validation, fmt.Sprintf(`validationActions: [Deny], matchResources: {%s, %s}`, inGraph, labelled))
	case "condition":
		condition := `matchConditions: [{name: guarded, expression: "'guarded' in oldObject.metadata.?labels.orValue({})"}], `
		g.guard.parts = policy(g.name, rules, condition+validation, fmt.Sprintf(`validationActions: [Deny], matchResources: {%s}`, inGraph))
	case "params":
		spec := fmt.Sprintf(`%s, variables: [{name: guarded, expression: "params.data.label in oldObject.metadata.?labels.orValue({})"}],
  validations: [{expression: %q}]`, paramKind, "!(variables.guarded && "+when.expression+")")
		g.guard.parts = policy(g.name, rules, spec, fmt.Sprintf(`validationActions: [Deny], matchResources: {%s}, %s`, inGraph, paramRef))
	case "warning":
		g.guard.parts = policy(g.name, rules, validation, fmt.Sprintf(`validationActions: [Warn, Audit], matchResources: {%s}`, inGraph))
		g.guard.refuses = func(string, *snapshot.Object) bool { return false }
	}
}

const (
	paramKind = `paramKind: {apiVersion: v1, kind: ConfigMap}`
	paramRef  = `paramRef: {namespace: default, name: prediction-params, parameterNotFoundAction: Deny}`
)

// The names of guards start with a word, so that they are not counted among their graphs' objects.
func policy(name, rules, spec, binding string) []*node {
	const head = `{apiVersion: admissionregistration.k8s.io/v1, kind: %s, metadata: {name: guard-%s}, `
	return []*node{
		parse(head+`spec: {matchConstraints: {resourceRules: %s}, %s}}`, "ValidatingAdmissionPolicy", name, rules, spec),
		parse(head+`spec: {policyName: guard-%[2]s, %[3]s}}`, "ValidatingAdmissionPolicyBinding", name, binding),
	}
}

func deadWebhook(name, fields string) []*node {
	return []*node{parse(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: guard-%s},
  webhooks: [{name: dead.example.com, sideEffects: None, admissionReviewVersions: [v1],
    clientConfig: {service: {namespace: default, name: never-was}}, %s}]}`, name, fields)}
}

// stops reports whether a guard, which may be nil, refuses a user's request.
func (g *guard) stops(operation, user string, obj *snapshot.Object) bool {
	return g != nil && g.operation == operation && obj.Labels["guarded"] != "" && g.refuses(user, obj)
}

// sentinels are a policy and a webhook that refuse to create one ConfigMap each. They change after all other guards, so once the
// API server obeys them, it obeys those too.
func (l *lab) sentinels() []*node {
	const rules = `[{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]`
	name := l.prefix + "-sentinel"
	return slices.Concat(
		policy(name, rules, paramKind+`, validations: [{expression: "false", message: sentinel}]`,
			`validationActions: [Deny], matchResources: {objectSelector: {matchLabels: {sentinel: policy}}}, `+paramRef),
		deadWebhook(name, `objectSelector: {matchLabels: {sentinel: webhook}}, rules: `+rules))
}

// setGuards creates or deletes the guards of all the graphs, and waits until that has taken effect.
func (l *lab) setGuards(graphs []*graph, on bool) {
	l.t.Helper()
	change := l.create
	if !on {
		change = func(n *node) error { return l.at(n).Delete(l.t.Context(), n.GetName(), metav1.DeleteOptions{}) }
	}
	params := parse(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: prediction-params}, data: {label: guarded}}`)
	each(l, []*node{params}, l.create)
	var parts []*node
	for _, g := range graphs {
		if g.guard != nil {
			parts = append(parts, g.guard.parts...)
		}
	}
	each(l, parts, change)
	each(l, l.sentinels(), change)
	each(l, []string{"policy", "webhook"}, func(sentinel string) error {
		probe := parse(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: default, name: probe, labels: {sentinel: %s}}}`, sentinel)
		return l.eventually(50*time.Millisecond, func() error {
			_, err := l.at(probe).Create(l.t.Context(), probe.Unstructured, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			switch {
			case !on:
				return err
			case err == nil:
				return errors.New("the " + sentinel + " is not in force")
			case apierrors.IsInternalError(err), strings.HasSuffix(err.Error(), ": sentinel"):
				return nil
			}
			return err
		})
	})
	l.guarded = on
}

// isRefusal reports whether an error is a guard's.
func isRefusal(err error) bool {
	return strings.Contains(err.Error(), "guard-") || strings.Contains(err.Error(), "dead.example.com")
}
