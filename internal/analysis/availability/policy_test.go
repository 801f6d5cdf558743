package availability_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"

	"kinship.dev/kinship/internal/analysis/availability"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/dump"
	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
)

const objects = `
{apiVersion: v1, kind: Namespace, metadata: {name: shop, uid: shop, labels: {tier: gold}}}
---
{apiVersion: v1, kind: ConfigMap, data: {stage: production, owner: ann},
  metadata: {name: settings, namespace: shop, uid: settings, labels: {app: web}, annotations: {keep: forever}, finalizers: [orphan]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: limits, namespace: shop, uid: limits, labels: {params: x}}, data: {guarded: settings}}
---
{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: shop, uid: key, annotations: {keep: forever}},
  type: Opaque, data: {a: YQ==}}
`

// A guarded is a policy with one validation, its binding, and a request for one of the objects.
type guarded struct {
	check, policy, constraints, binding, actions, target string
	request                                              func(*snapshot.Object) availability.Request
	// want is "admits", "denies" or "unknown". redacted is what a default snapshot gives, if that differs.
	want, redacted string
}

func (g guarded) text() string {
	return objects + fmt.Sprintf(`---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: guard, uid: policy}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: ["*"], operations: [DELETE, UPDATE]}], %s},
  validations: [{expression: %q}], %s}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: guard, uid: binding},
  spec: {policyName: guard, validationActions: [%s], %s}}
`, g.constraints, cmp.Or(g.check, "false"), g.policy, cmp.Or(g.actions, "Deny"), g.binding)
}

func (g guarded) answer(t *testing.T, snap *snapshot.Snapshot) (string, availability.Refusal) {
	target := snapshottest.Object(t, snap, cmp.Or(g.target, "configmap/settings"))
	request := availability.Deletion(target)
	if g.request != nil {
		request = g.request(target)
	}
	for denial := range availability.NewAdmission(snap).Denials(request, request.Moment()) {
		if denial.Unknown != "" {
			return "unknown", denial
		}
		return "denies", denial
	}
	return "admits", availability.Refusal{}
}

func TestPolicies(t *testing.T) {
	const (
		params = "paramKind: {apiVersion: v1, kind: ConfigMap}"
		listed = "params.data.guarded != oldObject.metadata.name"
		onlyGC = `request.userInfo.username == "system:serviceaccount:kube-system:generic-garbage-collector"`
		named  = `resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: ["*"], resourceNames: [settings]}]`
	)
	withNamespace := availability.DeletionWithNamespace
	unfinalize := func(obj *snapshot.Object) availability.Request { return availability.Update(obj, "orphan") }
	byAnn := func(obj *snapshot.Object) availability.Request {
		request := availability.Deletion(obj)
		request.User = &authenticationv1.UserInfo{Username: "ann", Groups: []string{"ops"}}
		return request
	}
	for name, g := range map[string]guarded{
		"Deny":                     {want: "denies"},
		"Warn and Audit":           {actions: "Warn, Audit", want: "admits"},
		"another namespace":        {binding: "matchResources: {namespaceSelector: {matchLabels: {tier: tin}}}", want: "admits"},
		"this namespace":           {binding: "matchResources: {namespaceSelector: {matchLabels: {tier: gold}}}", want: "denies"},
		"other labels":             {constraints: "objectSelector: {matchLabels: {app: db}}", want: "admits"},
		"these labels":             {constraints: "objectSelector: {matchLabels: {app: web}}", want: "denies"},
		"by name":                  {binding: "matchResources: {" + named + "}", want: "denies"},
		"a collection has no name": {binding: "matchResources: {" + named + "}", request: withNamespace, want: "admits"},
		"excluded":                 {constraints: "excludeR" + named[1:], want: "admits"},
		"an error":                 {check: "request.name != ''", request: withNamespace, want: "denies"},
		"an ignored error":         {check: "request.name != ''", policy: "failurePolicy: Ignore", request: withNamespace, want: "admits"},
		"a false condition":        {policy: `matchConditions: [{expression: "object.nothing"}, {expression: "false"}]`, want: "admits"},
		"an unknown condition":     {policy: `matchConditions: [{expression: "'ops' in request.userInfo.groups"}]`, want: "unknown"},
		"a variable":               {check: "variables.free", policy: `variables: [{name: free, expression: "object != null"}]`, want: "denies"},
		"an unknown variable": {
			check: "variables.gc", policy: fmt.Sprintf(`variables: [{name: gc, expression: %q}]`, onlyGC), want: "unknown",
		},
		"an unknown user":           {check: onlyGC, want: "unknown"},
		"the garbage collector":     {check: onlyGC, request: unfinalize, want: "admits"},
		"the namespace controller":  {check: onlyGC, request: withNamespace, want: "denies"},
		"a person":                  {check: "'ops' in request.userInfo.groups", request: byAnn, want: "admits"},
		"a user who does not count": {check: onlyGC + " || true", want: "admits"},
		"the authorizer":            {check: "authorizer.requestResource.check('purge').allowed()", request: byAnn, want: "unknown"},
		"a newer function":          {check: "notYetInvented(oldObject)", want: "unknown"},
		"a terminating namespace":   {check: "has(namespaceObject.metadata.deletionTimestamp)", request: withNamespace, want: "admits"},
		"a live namespace":          {check: "namespaceObject.status.phase == 'Terminating'", want: "denies"},
		"a terminating object":      {check: "has(oldObject.metadata.deletionTimestamp)", request: unfinalize, want: "admits"},
		"the last finalizer":        {check: "has(object.metadata.finalizers)", request: unfinalize, want: "denies"},
		"unchanged data":            {check: "object.data == oldObject.data", request: unfinalize, want: "admits", redacted: "unknown"},
		"params":                    {check: listed, policy: params, binding: "paramRef: {name: limits}", want: "denies"},
		"selected params":           {check: listed, policy: params, binding: "paramRef: {selector: {matchLabels: {params: x}}}", want: "denies"},
		"optional params":           {policy: params, binding: "paramRef: {name: none, parameterNotFoundAction: Allow}", want: "admits"},
		"required params": {
			policy: params, binding: "paramRef: {name: none, parameterNotFoundAction: Deny}", actions: "Warn", want: "denies",
		},
		"a paramKind that is not served": {
			check: "true", policy: "paramKind: {apiVersion: example.com/v1, kind: Gone}", want: "denies",
			binding: "matchResources: {objectSelector: {matchLabels: {app: db}}}",
		},
		"a literal":       {check: "oldObject.data.stage != 'production'", want: "denies"},
		"another literal": {check: "oldObject.metadata.annotations['keep'] in ['no', 'never']", want: "denies"},
		"a prefix":        {check: "oldObject.data.stage.startsWith('prod')", want: "admits", redacted: "unknown"},
		"a value and the user": {
			check: "request.userInfo.username == oldObject.data.owner", request: byAnn, want: "admits", redacted: "unknown",
		},
		"a Secret's type":       {check: "oldObject.type != 'Opaque'", target: "secret/key", want: "denies"},
		"a Secret's data":       {check: "has(oldObject.data)", target: "secret/key", want: "unknown"},
		"a Secret's annotation": {check: "oldObject.metadata.annotations.keep == 'forever'", target: "secret/key", want: "unknown"},
		"a Secret's key":        {check: "!has(oldObject.metadata.annotations.keep)", target: "secret/key", want: "denies"},
	} {
		t.Run(name, func(t *testing.T) {
			snap := snapshottest.Complete(t, g.text())
			if got, denial := g.answer(t, snap); got != g.want {
				t.Errorf("got %s (%+v), want %s", got, denial, g.want)
			}
			var saved strings.Builder
			if err := dump.WriteYAML(&saved, snap, dump.Redacted); err != nil {
				t.Fatal(err)
			}
			if got, denial := g.answer(t, snapshottest.Complete(t, saved.String())); got != cmp.Or(g.redacted, g.want) {
				t.Errorf("from a default snapshot, got %s (%+v), want %s", got, denial, cmp.Or(g.redacted, g.want))
			}
		})
	}
}

func TestParamsThatWereNotSeenAreUnknown(t *testing.T) {
	g := guarded{policy: "paramKind: {apiVersion: v1, kind: ConfigMap}", binding: "paramRef: {name: none, parameterNotFoundAction: Deny}"}
	if got, denial := g.answer(t, snapshottest.Partial(t, g.text())); got != "unknown" {
		t.Errorf("got %s (%+v), want unknown", got, denial)
	}
}
