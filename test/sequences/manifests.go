package main

import (
	"fmt"
	"slices"
	"strings"
)

const (
	hold = "example.com/hold"
	// nowhere keeps a Pod unscheduled. It is the only way to keep a Job active on the reference.
	nowhere = ", nodeSelector: {example.com/absent: label}"
	// onFirstNode leaves the scheduler no choice, which would show once a DaemonSet adopted the Pod.
	onFirstNode = ", nodeSelector: {kubernetes.io/hostname: node-1}"
	// broken is the template version whose Pods are never ready.
	broken      = "v4"
	maxReplicas = 3
	claimSpec   = "spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
)

var apps = []string{"a", "b", "c"}

func podSpec(more string) string {
	return "spec: {automountServiceAccountToken: false, containers: [{name: app, image: 'app:1'}]" + more + "}"
}

func templateMetadata(labels, version string) string {
	ready := "'true'"
	if version == broken {
		ready = "'false'"
	}
	return fmt.Sprintf("metadata: {labels: {%sversion: %s}, annotations: {kinship.dev/ready: %s}}", labels, version, ready)
}

func (g *generator) version() string { return oneOf(g, "v1", "v1", "v2", "v2", "v3", broken) }

func (g *generator) retention() string {
	whenDeleted, whenScaled := oneOf(g, "Retain", "Delete"), oneOf(g, "Retain", "Delete")
	return fmt.Sprintf("persistentVolumeClaimRetentionPolicy: {whenDeleted: %s, whenScaled: %s}", whenDeleted, whenScaled)
}

// creation returns the steps that create an object, after the volumes that it needs.
func (g *generator) creation(k *kind) []step {
	s := step{verb: create, target: id{k, home, fmt.Sprint(k.plural[:3], g.IntN(3))}}
	if k.clusterScoped {
		s.target = id{k, "", home + "-" + s.target.name}
	} else if k.is(configMap, secret, widget) && g.now.find(id{namespace, "", away}) != nil && g.chance(40) {
		s.target.namespace = away
	}
	var claims []string
	app := oneOf(g, apps...)
	switch k {
	case pod:
		g.describePod(&s, app)
	case job:
		g.describeJob(&s, app)
	case service:
		s.text = "spec: {selector: {app: " + g.usedApp() + "}, ports: [{port: 80}]" + oneOf(g, "", ", clusterIP: None") + "}"
	case ingressClass:
		s.text = "spec: {controller: example.com/none}"
	case claim:
		s.text, claims = claimSpec, []string{s.target.name}
	case replicaSet, replicationSet, deployment, statefulSet, daemonSet:
		if g.chance(50) {
			app = g.usedApp()
		}
		if g.contested(k, app) {
			return nil
		}
		claims = g.describeWorkload(&s, app)
	}
	if g.now.find(s.target) != nil && g.chance(90) {
		return nil
	}
	if g.chance(20) {
		s.metadata += ", finalizers: [" + hold + "]"
	}
	return append(g.volumes(claims), s)
}

// usedApp favours the values that Pods have.
func (g *generator) usedApp() string {
	used := []string{oneOf(g, apps...)}
	for _, o := range *g.now {
		if app := o.GetLabels()["app"]; slices.Contains(apps, app) {
			used = append(used, app)
		}
	}
	return oneOf(g, used...)
}

// contested reports whether a new workload would compete with another for stray Pods. A Deployment
// selects ReplicaSets, so those two do not.
func (g *generator) contested(k *kind, app string) bool {
	return slices.ContainsFunc(*g.now, func(o object) bool {
		return selectedApp(o) == app && (k == o.kind || !k.is(deployment, replicaSet) || !o.kind.is(deployment, replicaSet))
	})
}

func selectedApp(o object) string {
	if o.kind == replicationSet {
		return o.text("spec.selector.app")
	}
	return o.text("spec.selector.matchLabels.app")
}

func (g *generator) describePod(s *step, app string) {
	used := g.usedApp()
	label, more := "app: "+used, oneOf(g, onFirstNode, onFirstNode, onFirstNode, onFirstNode, nowhere)
	// Among Pods that are not ready, it would rank first or last by whether it has started when a set adopts it.
	if slices.ContainsFunc(*g.now, func(o object) bool {
		return o.kind == pod && o.GetLabels()["app"] == used && !o.terminating() && len(conditions(o.stored)) == 0
	}) {
		more = nowhere
	}
	// A Pod that ends at once matches no selector yet: it might be adopted before its end, or after.
	if g.chance(12) {
		label, more = "app: none", ", restartPolicy: Never"+onFirstNode
	} else if slices.Contains(g.kinds, job) && g.chance(50) {
		label, more = "task: "+app, ", restartPolicy: Never"+nowhere
	} else if claims := g.now.where(func(o object) bool { return o.kind == claim }); len(claims) > 0 && g.chance(70) {
		more += ", volumes: [{name: data, persistentVolumeClaim: {claimName: " + oneOf(g, claims...).id.name + "}}]"
	}
	// With the lowest cost yet, it is the one that a full set gives up, whether or not it has started by then.
	s.metadata, s.text = ", labels: {"+label+"}, annotations: {"+deletionCost(-g.next())+"}", podSpec(more)
}

// Jobs select by a label of their own, which no running Pod gets: the two simulated nodes disagree on
// whether a Pod that is stopped has succeeded.
func (g *generator) describeJob(s *step, task string) {
	s.target.name = "job-" + task
	spec := fmt.Sprintf("completions: %d, parallelism: %d, backoffLimit: %d", 1+g.IntN(3), 1+g.IntN(2), g.IntN(2))
	metadata, more := "labels: {task: "+task+"}", onFirstNode
	switch g.IntN(5) {
	case 0:
		spec, metadata = "backoffLimit: 0", metadata+", annotations: {kinship.dev/exit-code: '1'}"
	case 1, 2, 3:
		more = nowhere
	}
	if g.chance(60) {
		spec += ", manualSelector: true, selector: {matchLabels: {task: " + task + "}}"
	}
	if g.chance(15) {
		spec += ", suspend: true"
	}
	s.text = fmt.Sprintf("spec: {%s, template: {metadata: {%s}, %s}}", spec, metadata, podSpec(", restartPolicy: Never"+more))
}

// describeWorkload returns the names of the PVCs that the workload may create.
func (g *generator) describeWorkload(s *step, app string) (claims []string) {
	k := s.target.kind
	prefixes := map[*kind]string{replicaSet: "rs", replicationSet: "rc", deployment: "web", statefulSet: "db", daemonSet: "agent"}
	s.target.name = prefixes[k] + "-" + app
	spec, more := "selector: {matchLabels: {app: "+app+"}}", onFirstNode
	switch k {
	case replicationSet:
		spec = "selector: {app: " + app + "}"
	case deployment:
		recreate := ", strategy: {type: Recreate}"
		if slices.ContainsFunc(*g.now, func(o object) bool { return o.kind == pod && len(o.GetFinalizers()) > 0 }) {
			recreate = "" // See recreates.
		}
		spec += oneOf(g, "", "", recreate, ", strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}")
		spec += oneOf(g, "", "", ", revisionHistoryLimit: 0", ", revisionHistoryLimit: 1")
	case daemonSet:
		spec += oneOf(g, "", "", ", updateStrategy: {type: OnDelete}", ", updateStrategy: {rollingUpdate: {maxSurge: 3, maxUnavailable: 0}}")
		spec += oneOf(g, "", "", ", revisionHistoryLimit: 0")
		more = oneOf(g, "", onFirstNode)
	case statefulSet:
		spec += oneOf(g, "", ", podManagementPolicy: Parallel") + oneOf(g, "", "", ", revisionHistoryLimit: 0")
		spec += oneOf(g, "", "", ", updateStrategy: {type: OnDelete}", ", updateStrategy: {rollingUpdate: {partition: 1}}")
		if g.chance(65) {
			spec += ", " + g.retention() + ", volumeClaimTemplates: [{metadata: {name: data}, " + claimSpec + "}]"
			for ordinal := range maxReplicas {
				claims = append(claims, fmt.Sprint("data-", s.target.name, "-", ordinal))
			}
		}
	}
	if k != daemonSet {
		spec += fmt.Sprint(", replicas: ", oneOf(g, 0, 1, 1, 2, 2, 2, maxReplicas))
	}
	s.metadata = ", labels: {app: " + app + "}"
	s.text = fmt.Sprintf("spec: {%s, template: {%s, %s}}", spec, templateMetadata("app: "+app+", ", g.version()), podSpec(more))
	return claims
}

// volumes reserves a PV for each PVC that does not exist yet, so that the binder has no choice to make.
func (g *generator) volumes(claims []string) (steps []step) {
	for _, name := range claims {
		target := id{volume, "", home + "-" + name}
		if g.now.find(target) == nil && g.now.find(id{claim, home, name}) == nil {
			steps = append(steps, step{verb: create, target: target, text: "spec: {storageClassName: $NS, accessModes: [ReadWriteOnce], " +
				"capacity: {storage: 1Gi}, hostPath: {path: /data}, claimRef: {namespace: $NS, name: " + name + "}}"})
		}
	}
	return steps
}

// change returns a patch of an object's spec or data, or nothing if its kind has none.
func (g *generator) change(o object) string {
	template := "{spec: {template: {" + templateMetadata("", g.version()) + "}}}"
	switch o.kind {
	case configMap, secret:
		return "{data: {key: " + oneOf(g, "b25l", "dHdv") + "}}"
	case widget, cell:
		return "{spec: {key: " + oneOf(g, "one", "two") + "}}"
	case service:
		return "{spec: {selector: {app: " + g.usedApp() + "}}}"
	case job:
		return fmt.Sprintf("{spec: {suspend: %t}}", o.field("spec.suspend") != true)
	case deployment:
		return oneOf(g, template, template, template, fmt.Sprintf("{spec: {paused: %t}}", o.field("spec.paused") != true))
	case statefulSet:
		return oneOf(g, template, template, "{spec: {"+g.retention()+"}}")
	case daemonSet:
		// An update that stalls would show which node Kubernetes happened to take first.
		if strings.Contains(template, broken) && o.field("spec.updateStrategy.rollingUpdate.maxUnavailable") == int64(1) {
			return ""
		}
		onSecondNode := "{spec: {template: {" + templateMetadata("", "v5") + ", spec: {nodeSelector: {kubernetes.io/hostname: node-2}}}}}"
		return oneOf(g, template, template, onSecondNode)
	case replicaSet, replicationSet:
		if !o.id.generated() && o.field("spec.selector.matchLabels.pod-template-hash") == nil {
			return template
		}
	}
	return ""
}
