package main

import (
	"fmt"
	"slices"
	"strings"
)

// A sequence has one of each at a time. Of two that refuse a request, either may be named.
var (
	ownQuota   = id{quota, home, "quota"}
	ownLimits  = id{limitRange, home, "limits"}
	ownPolicy  = id{policy, "", home + "-guard"}
	ownBinding = id{policyBinding, "", home + "-guard"}
)

func (g *generator) admissionSetup() []step {
	rules := []step{g.rule(ownQuota), g.rule(ownLimits), g.securityLevel()}
	steps := slices.DeleteFunc(rules, func(s step) bool { return g.chance(40) && s.target != ownQuota })
	if g.chance(50) {
		steps = append(steps, g.rule(ownPolicy), g.rule(ownBinding))
	}
	return steps
}

func (g *generator) admissionMove() step {
	// A set that is refused a Pod retries at ever longer intervals, so it is not left to.
	if refused := g.now.of(replicaSet).where(func(o object) bool { return len(conditions(o.stored)) > 0 }); len(refused) > 0 {
		return step{verb: remove, target: refused[0].id}
	}
	made := g.now.where(func(o object) bool {
		return o.kind.is(pod, configMap, secret, service, claim, replicaSet) && !o.id.generated() && o.id.name != "kube-root-ca.crt"
	})
	switch roll := g.IntN(100); {
	case roll < 50:
		return g.admitted(oneOf(g, pod, pod, pod, pod, configMap, secret, service, claim, replicaSet))
	case roll < 66:
		return g.at(made, remove, "")
	case roll < 74:
		return g.at(made, relabel, "{metadata: {labels: {guarded: "+oneOf(g, "always", "null")+"}}}")
	case roll < 78:
		return g.at(made.of(service), patch, "{spec: {type: "+oneOf(g, "NodePort", "ClusterIP")+"}}")
	case roll < 82:
		return g.at(made.of(pod), patch, fmt.Sprintf("{spec: {activeDeadlineSeconds: %d}}", 100_000-g.next()))
	case roll < 87:
		return g.securityLevel()
	case roll < 95:
		return g.rule(oneOf(g, ownQuota, ownQuota, ownLimits, ownPolicy, ownBinding))
	}
	return g.at(g.now.of(quota, limitRange, policy, policyBinding), remove, "")
}

// rule creates a quota, LimitRange, policy or binding, or changes the one that there is.
func (g *generator) rule(target id) step {
	s, exists := step{verb: create, target: target}, g.now.find(target) != nil
	switch target {
	case ownQuota:
		s.text = g.quotaSpec(exists)
	case ownLimits:
		s.text = g.limitsSpec()
	case ownPolicy:
		s.text = g.policySpec()
	case ownBinding:
		s.text = "policyName: " + ownPolicy.name + ", validationActions: [" + oneOf(g, "Deny", "Deny", "Deny", "Warn") + "], " +
			"matchResources: {namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}}"
	}
	if s.text = "spec: {" + s.text + "}"; exists {
		s.verb, s.text = patch, "{"+s.text+"}"
	}
	return s
}

func (g *generator) quotaSpec(exists bool) string {
	hard := []string{fmt.Sprint("pods: ", 1+g.IntN(4))}
	scope := oneOf(g, "", "", "", "", "", "BestEffort", "NotBestEffort", "Terminating", "NotTerminating")
	if exists {
		scope = ""
	}
	if scope != "BestEffort" && g.chance(60) {
		hard = append(hard, fmt.Sprintf("%s: %dm", oneOf(g, "cpu", "requests.cpu", "limits.cpu"), 40+10*g.IntN(10)))
	}
	if scope != "" {
		return "hard: {" + strings.Join(hard, ", ") + "}, scopes: [" + scope + "]"
	}
	for _, name := range []string{
		"configmaps", "count/secrets", "services", "services.nodeports", "persistentvolumeclaims", "count/replicasets.apps", "count/pods",
	} {
		if g.chance(40) {
			hard = append(hard, fmt.Sprint(name, ": ", g.IntN(3)))
		}
	}
	if g.chance(40) {
		hard = append(hard, fmt.Sprintf("requests.storage: %dGi", 1+g.IntN(4)))
	}
	return "hard: {" + strings.Join(hard, ", ") + "}"
}

// limitsSpec bounds one resource of each type, since Kubernetes lists the faults of several in any order.
func (g *generator) limitsSpec() string {
	return "limits: [{type: Container, " + oneOf(g,
		"default: {cpu: 30m}", "defaultRequest: {cpu: 20m}", "max: {cpu: 40m}", "min: {cpu: 20m}",
		"min: {cpu: 15m}, max: {cpu: 50m}, defaultRequest: {cpu: 25m}", "default: {cpu: 40m}, maxLimitRequestRatio: {cpu: 2}",
	) + "}" + oneOf(g, "", "", ", {type: Pod, max: {cpu: 60m}}", ", {type: Pod, min: {cpu: 30m}}") +
		oneOf(g, "", ", {type: PersistentVolumeClaim, min: {storage: 2Gi}}", ", {type: PersistentVolumeClaim, max: {storage: 2Gi}}") + "]"
}

// policySpec guards only what no controller changes, since one that is refused retries at ever longer intervals.
func (g *generator) policySpec() string {
	return fmt.Sprintf("failurePolicy: %s, matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [%s], "+
		"resources: [configmaps, secrets, services, pods]}], objectSelector: {matchExpressions: [{key: guarded, operator: Exists}]}}, "+
		"validations: [{expression: '%s', reason: %s}]",
		oneOf(g, "Fail", "Fail", "Ignore"), oneOf(g, "DELETE", "DELETE", "UPDATE", "DELETE, UPDATE", "CREATE, DELETE"),
		oneOf(g, "false", "has(object.metadata.labels.guarded)", "!has(oldObject.metadata.labels.guarded)", "object != null"),
		oneOf(g, "Invalid", "Forbidden"))
}

func (g *generator) securityLevel() step {
	level := oneOf(g, "baseline", "baseline", "restricted", "privileged", "null")
	text := "{metadata: {labels: {pod-security.kubernetes.io/enforce: " + level + "}}}"
	return step{verb: relabel, target: id{namespace, "", home}, text: text}
}

// admitted gives each object a new name: a create that fails after admission stays in a quota's count for minutes.
func (g *generator) admitted(k *kind) step {
	s := step{verb: create, target: id{k, home, fmt.Sprint(k.plural[:3], g.next())}}
	s.metadata = ", labels: {" + oneOf(g, "guarded: always", "plain: always") + "}"
	switch k {
	case pod:
		s.text = g.admittedPodSpec(oneOf(g, "", "", "", ", restartPolicy: Never", ", activeDeadlineSeconds: 100000"))
	case service:
		s.text = "spec: {type: " + oneOf(g, "ClusterIP", "NodePort") + ", ports: [{port: 80}]}"
	case claim:
		s.text = strings.Replace(claimSpec, "1Gi", fmt.Sprint(1+g.IntN(3), "Gi"), 1)
	case replicaSet:
		s.text = fmt.Sprintf("spec: {replicas: %d, selector: {matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[2]s}}, %s}}",
			1+g.IntN(maxReplicas), s.target.name, g.admittedPodSpec(""))
	}
	return s
}

func (g *generator) admittedPodSpec(more string) string {
	const restricted = ", securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, runAsNonRoot: true, " +
		"runAsUser: 1000, seccompProfile: {type: RuntimeDefault}}"
	container := func(name string) string {
		request := 10 + 5*g.IntN(7)
		requests, limits := fmt.Sprintf("requests: {cpu: %dm}", request), fmt.Sprintf("limits: {cpu: %dm}", request+10*g.IntN(4))
		return "{name: " + name + ", image: 'app:1', resources: {" + oneOf(g, "", requests, limits, requests+", "+limits) + "}" +
			oneOf(g, "", "", restricted, restricted, restricted, ", securityContext: {capabilities: {add: [NET_ADMIN]}}") + "}"
	}
	containers := container("app")
	if g.chance(20) {
		containers += ", " + container("helper")
	}
	return "spec: {automountServiceAccountToken: false, containers: [" + containers + "]" + onFirstNode + more + "}"
}
