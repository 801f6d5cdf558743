package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

const (
	policy = "helm.sh/resource-policy"
	hold   = "example.com/hold"
)

// object is a manifest.
type object struct{ *unstructured.Unstructured }

func parse(format string, args ...any) object {
	obj := object{&unstructured.Unstructured{}}
	if err := yaml.Unmarshal(fmt.Appendf(nil, format, args...), obj.Unstructured); err != nil {
		panic(err) // The text is the generator's own.
	}
	return obj
}

// set gives a field a value in YAML, or removes it if that is empty.
func (o object) set(path, value string) {
	fields := strings.Split(path, ".")
	unstructured.RemoveNestedField(o.Object, fields...)
	if value != "" {
		if err := unstructured.SetNestedField(o.Object, parse("{kind: V, v: %s}", value).Object["v"], fields...); err != nil {
			panic(err)
		}
	}
}

func (o object) annotate(key, value string) {
	if err := unstructured.SetNestedField(o.Object, value, "metadata", "annotations", key); err != nil {
		panic(err)
	}
}

func (o object) isHook() bool { return o.GetAnnotations()["helm.sh/hook"] != "" }

// A chart is two revisions of an application, and what others do beside it. Its name is that of its namespace and its release,
// and starts the name of each of its cluster-scoped objects.
type chart struct {
	*rand.Rand
	name string
	// forHelm allows hooks, resource policies and crds/.
	forHelm bool
	// risky allows the changes that make a command fail, and so prune nothing.
	risky    bool
	old, new []object
	// crds is the crds/ folder of both revisions. moved is in the old one's templates, and in the new one's crds/.
	crds, moved []object
	// setup is created before the first revision, and others after it.
	setup, others []object
	// annotated get the resource policy by hand, and owners get a dependent.
	annotated, owners []object
	count             int
}

func pick[T any](c *chart, choices ...T) T { return choices[c.IntN(len(choices))] }

func (c *chart) oneIn(n int) bool { return c.IntN(n) == 0 }

func randomChart(name string, random *rand.Rand, forHelm bool) *chart {
	c := &chart{Rand: random, name: name, forHelm: forHelm}
	c.risky = c.oneIn(4)
	c.setup = []object{parse(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, name)}
	for range 4 + c.IntN(6) {
		group := c.group()
		for _, obj := range group {
			c.decorate(obj)
		}
		c.old = append(c.old, group...)
	}
	if forHelm && c.oneIn(3) {
		c.crds = []object{c.definition("shipped")}
		c.old = append(c.old, c.widget("shipped"))
	}
	// The first object stays, so that the new revision is never empty.
	anchor := c.object("v1", "ConfigMap", "")
	c.new = []object{anchor}
	for _, obj := range c.old {
		c.change(object{obj.DeepCopy()})
	}
	c.old = append(c.old, anchor)
	if c.oneIn(2) {
		c.new = append(c.new, c.object("v1", "Secret", ""))
	}
	if c.risky && c.oneIn(5) {
		foreign := c.object("v1", "ConfigMap", "")
		c.new, c.others = append(c.new, foreign), append(c.others, foreign)
	}
	c.pruneMountedClaim()
	if forHelm && !c.oneIn(3) {
		c.mountFromHook()
	}
	if forHelm && c.oneIn(3) {
		c.moved = []object{c.definition("moved")}
		c.old, c.others = append(c.old, c.moved...), append(c.others, c.widget("moved"))
	}
	return c
}

func (c *chart) object(apiVersion, kind, rest string, args ...any) object {
	c.count++
	return parse(`{apiVersion: %s, kind: %s, metadata: {name: %s-o%d, labels: {set: %[3]s}}, %[5]s}`,
		apiVersion, kind, c.name, c.count, fmt.Sprintf(rest, args...))
}

func (c *chart) definition(group string) object {
	return parse(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: widgets.%[1]s-%[2]s.example.com, labels: {set: %[1]s}},
  spec: {group: %[1]s-%[2]s.example.com, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true,
    storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {note: {type: string},
      size: {type: integer, default: 1, x-kubernetes-validations: [{rule: self == oldSelf}]}}}}}}}]}}`, c.name, group)
}

func (c *chart) widget(group string) object {
	return c.object(c.name+"-"+group+".example.com/v1", "Widget", "spec: {size: 2}")
}

// volume returns a PV that waits for a PVC. Its folder does not exist.
func (c *chart) volume(claim string) object {
	return c.object("v1", "PersistentVolume", `spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi},
  hostPath: {path: /tmp/kinship-never-made/%s}, claimRef: {namespace: %s, name: %[1]s}, persistentVolumeReclaimPolicy: %[3]s}`,
		claim, c.name, pick(c, "Delete", "Delete", "Retain"))
}

const claimSpec = `spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`

func (c *chart) workload(kind, spec, pod string) object {
	label := fmt.Sprintf("{app: w%d}", c.count)
	return c.object("apps/v1", kind, `spec: {%s selector: {matchLabels: %s},
  template: {metadata: {labels: %[2]s}, spec: {%s containers: [{name: app, image: app}]}}}`, spec, label, pod)
}

func mounts(claim object) string {
	return "volumes: [{name: data, persistentVolumeClaim: {claimName: " + claim.GetName() + "}}],"
}

// group returns one object, or a few that belong together.
func (c *chart) group() []object {
	const rbac = "rbac.authorization.k8s.io/v1"
	switch c.IntN(14) {
	case 0:
		return []object{c.object("v1", "ConfigMap", "data: {a: b, c: d}, immutable: %t", c.oneIn(2))}
	case 1:
		return []object{c.object("v1", "Secret", "stringData: {a: b}, immutable: %t", c.oneIn(2))}
	case 2:
		return []object{c.object("v1", "Service", "spec: {selector: {app: none}, ports: [{port: 80}], %s}", pick(c, "", "clusterIP: None"))}
	case 3:
		return []object{c.workload("Deployment", "replicas: 2,", "")}
	case 4, 5:
		return c.claim()
	case 6, 7, 8:
		return []object{c.statefulSet()}
	case 9:
		account := c.object("v1", "ServiceAccount", "")
		return []object{account, c.object(rbac, pick(c, "RoleBinding", "ClusterRoleBinding"), `roleRef: {apiGroup: rbac.authorization.k8s.io,
  kind: ClusterRole, name: view}, subjects: [{kind: ServiceAccount, namespace: %s, name: %s}]`, c.name, account.GetName())}
	case 10:
		return []object{c.object("storage.k8s.io/v1", "StorageClass", "provisioner: example.com/none, parameters: {a: b}, reclaimPolicy: Retain")}
	case 11:
		return []object{c.object("batch/v1", "Job", `spec: {template: {spec: {restartPolicy: Never,
  containers: [{name: app, image: app, env: [{name: A, value: b}]}]}}}`)}
	case 12:
		namespace, own, foreign := c.object("v1", "Namespace", ""), c.object("v1", "ConfigMap", ""), c.object("v1", "Secret", "")
		own.SetNamespace(namespace.GetName())
		foreign.SetNamespace(namespace.GetName())
		c.others = append(c.others, foreign)
		return []object{namespace, own}
	}
	group := fmt.Sprintf("g%d", c.count)
	c.others = append(c.others, c.widget(group))
	return []object{c.definition(group)}
}

func (c *chart) claim() []object {
	claim := c.boundClaim()
	group := []object{claim}
	switch c.IntN(4) {
	case 0:
		group = append(group, c.workload("Deployment", "", mounts(claim)))
	case 1:
		c.others = append(c.others, c.object("v1", "Pod", "spec: {%s containers: [{name: app, image: app}]}", mounts(claim)))
	}
	return group
}

func (c *chart) statefulSet() object {
	replicas := 1 + c.IntN(3)
	set := c.workload("StatefulSet", fmt.Sprintf(`replicas: %d, serviceName: db, podManagementPolicy: Parallel,
  persistentVolumeClaimRetentionPolicy: {whenScaled: %s, whenDeleted: %s}, volumeClaimTemplates: [{metadata: {name: data}, %s}],`,
		replicas, pick(c, "Delete", "Retain"), pick(c, "Delete", "Retain"), claimSpec), "")
	for i := range replicas {
		c.setup = append(c.setup, c.volume(fmt.Sprintf("data-%s-%d", set.GetName(), i)))
	}
	return set
}

// mayBeHook leaves out what needs another object of the chart, or is needed by one.
func mayBeHook(obj object) bool {
	inChartsNamespace := strings.Contains(obj.GetNamespace(), "-o")
	_, mountsClaim, _ := unstructured.NestedSlice(obj.Object, "spec", "template", "spec", "volumes")
	kinds := []string{"ConfigMap", "Secret", "StorageClass", "Service", "Deployment"}
	return !inChartsNamespace && !mountsClaim && slices.Contains(kinds, obj.GetKind())
}

func (c *chart) makeHook(obj object, events ...string) {
	obj.annotate("helm.sh/hook", pick(c, events...))
	deletion := pick(c, "", "", "before-hook-creation", "hook-succeeded", "hook-failed", "Hook-Succeeded, before-hook-creation")
	if deletion != "" {
		obj.annotate("helm.sh/hook-delete-policy", deletion)
	}
}

func (c *chart) decorate(obj object) {
	if obj.GetNamespace() == "" && c.oneIn(3) {
		obj.SetNamespace(c.name) // Charts do this to cluster-scoped objects too.
	}
	switch {
	case c.forHelm && mayBeHook(obj) && c.oneIn(3):
		c.makeHook(obj, "pre-install", "pre-install,pre-upgrade", "post-install, post-upgrade", "pre-install,pre-delete",
			"post-install,post-delete", "pre-install,pre-upgrade,pre-delete", "test", "pre-install,crd-install")
	case c.forHelm && c.oneIn(5):
		obj.annotate(policy, pick(c, "keep", "keep", "keep", " Keep", "other", ""))
	case c.forHelm && c.oneIn(10):
		c.annotated = append(c.annotated, obj)
	case c.oneIn(12) && obj.GetKind() != "Namespace":
		obj.SetFinalizers([]string{hold})
	case c.oneIn(5):
		c.owners = append(c.owners, obj)
	}
}

// change adds what becomes of an object to the new revision.
func (c *chart) change(obj object) {
	switch roll := c.IntN(40); {
	case roll < 12:
		return
	case roll < 14 && slices.Contains([]string{"ConfigMap", "Secret", "Service", "Widget"}, obj.GetKind()):
		obj.SetName(obj.GetName() + "-renamed")
	case roll < 22 && c.risky && c.oneIn(2) && !obj.isHook():
		c.freeze(obj)
	case roll < 18 && c.forHelm && mayBeHook(obj):
		c.makeHook(obj, "pre-upgrade", "post-upgrade", "pre-delete")
	case roll < 20 && c.forHelm:
		obj.annotate(policy, "keep")
	case roll < 22:
		obj.set("metadata.annotations", "")
	case roll < 23 && obj.GetKind() != "Namespace":
		obj.SetLabels(nil)
	case obj.GetKind() == "StatefulSet":
		obj.set("spec.replicas", pick(c, "", "0", "1", "1", "2"))
		obj.set("spec.persistentVolumeClaimRetentionPolicy.whenScaled", pick(c, "Delete", "Delete", "Retain", ""))
	case obj.GetKind() == "Deployment":
		obj.set("spec.minReadySeconds", "1")
	case obj.GetKind() == "Widget":
		obj.set("spec.note", "changed")
	}
	c.new = append(c.new, obj)
}

// freeze changes a field that is immutable, or may be.
func (c *chart) freeze(obj object) {
	edits := map[string][][2]string{
		"ConfigMap":             {{"data.a", "x"}, {"data.c", ""}, {"immutable", ""}},
		"Secret":                {{"stringData.a", "x"}, {"type", "example.com/other"}},
		"Service":               {{"spec.clusterIP", "None"}, {"spec.clusterIP", ""}, {"spec.clusterIP", `""`}},
		"Deployment":            {{"spec.selector.matchExpressions", "[{key: app, operator: Exists}]"}},
		"StatefulSet":           {{"spec.serviceName", "other"}, {"spec.podManagementPolicy", ""}, {"spec.volumeClaimTemplates", ""}},
		"PersistentVolumeClaim": {{"spec.accessModes", "[ReadWriteMany]"}, {"spec.resources.requests.storage", "1Mi"}},
		"RoleBinding":           {{"roleRef.name", "edit"}},
		"ClusterRoleBinding":    {{"roleRef.name", "edit"}},
		"StorageClass":          {{"parameters", ""}, {"reclaimPolicy", ""}, {"parameters.a", "x"}, {"allowVolumeExpansion", "true"}},
		"Job":                   {{"spec.template.spec.containers", "[{name: app, image: app}]"}, {"spec.backoffLimit", "2"}},
		"Widget":                {{"spec.size", "3"}, {"spec.size", ""}},

		"CustomResourceDefinition": {{"spec.scope", "Cluster"}},
	}[obj.GetKind()]
	if len(edits) > 0 {
		edit := pick(c, edits...)
		obj.set(edit[0], edit[1])
	}
}
