package prediction

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship/internal/controlplane/clustertest"
)

const (
	group     = "prediction.example.com"
	finalizer = group + "/hold"
	retired   = "retired.example.com/v1"
)

// A node is an object of a graph.
type node struct {
	*unstructured.Unstructured
	owners []edge
}

type edge struct {
	owner           *node
	blocks, retired bool
}

// A deletion is one kubectl delete.
type deletion struct {
	targets []*node
	policy  metav1.DeletionPropagation
}

// A graph is a namespace, and cluster-scoped objects whose names start with the namespace's.
type graph struct {
	seed  uint64
	name  string
	nodes []*node
	// earlier, which may have no targets, leaves objects terminating before the plan is made.
	earlier, planned deletion
	// guard, which may be nil, is in force from just before the plan is made until the holds are released.
	guard *guard
}

func parse(format string, args ...any) *node {
	obj := &unstructured.Unstructured{}
	if err := obj.UnmarshalJSON(clustertest.Must(yaml.YAMLToJSON(fmt.Appendf(nil, format, args...)))); err != nil {
		panic(err)
	}
	return &node{Unstructured: obj}
}

func (n *node) resource() schema.GroupVersionResource {
	plural, _ := meta.UnsafeGuessKindToResource(n.GroupVersionKind())
	return plural
}

func (n *node) String() string { return n.GetKind() + "/" + n.GetName() }

func definition(group, kind, scope string) *node {
	return parse(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]ss.%[2]s},
  spec: {group: %[2]s, scope: %[4]s, names: {plural: %[1]ss, kind: %[3]s},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`,
		strings.ToLower(kind), group, kind, scope)
}

// object returns the simplest object of a kind. A Gadget is of the kind whose CRD is in the namespace's graph.
func object(kind, namespace, name string) *node {
	const containers = `containers: [{name: main, image: example.com/none}]`
	apiVersion, rest := "v1", ""
	switch kind {
	case "Widget":
		apiVersion = group + "/v1"
	case "Gadget":
		apiVersion = namespace + "." + group + "/v1"
	case "Cell":
		apiVersion, namespace, name = group+"/v1", "", namespace+"-"+name
	case "ClusterRole":
		apiVersion, namespace, name = "rbac.authorization.k8s.io/v1", "", namespace+"-"+name
	case "Pod":
		rest = `spec: {nodeName: node-1, ` + containers + `}`
	case "Service":
		rest = `spec: {selector: {app: none}, ports: [{port: 80}]}`
	case "Deployment", "ReplicaSet":
		apiVersion = "apps/v1"
		rest = fmt.Sprintf(`spec: {selector: {matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[1]s}}, spec: {%s}}}`,
			name, containers)
	case "Job":
		apiVersion, rest = "batch/v1", `spec: {template: {spec: {restartPolicy: Never, `+containers+`}}}`
	case "PersistentVolumeClaim":
		rest = fmt.Sprintf(`spec: {volumeName: %s-%s, storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`,
			namespace, name)
	case "PersistentVolume":
		namespace, name = "", namespace+"-"+name
		rest = fmt.Sprintf(`spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /tmp/kinship-never-made/%s}}`, name)
	}
	return parse(`{apiVersion: %s, kind: %s, metadata: {namespace: %q, name: %s}, %s}`, apiVersion, kind, namespace, name, rest)
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomGraph(prefix string, seed uint64, knowsUsers bool) *graph {
	random := rand.New(rand.NewPCG(seed, 0))
	g := &graph{seed: seed, name: fmt.Sprintf("%s%d", prefix, seed)}
	g.addNodes(random)
	for i, n := range g.nodes {
		g.addOwners(random, i)
		if random.IntN(7) == 0 {
			n.SetFinalizers([]string{finalizer})
		}
		if random.IntN(8) == 0 {
			n.SetFinalizers(append(n.GetFinalizers(), pick(random, metav1.FinalizerOrphanDependents, metav1.FinalizerDeleteDependents)))
		}
	}
	policies := []metav1.DeletionPropagation{"Background", "Background", "Foreground", "Foreground", "Orphan"}
	g.planned.policy = pick(random, policies...)
	// The first nodes are the namespace and any CRD, and those after them own the most.
	containers := slices.IndexFunc(g.nodes, func(n *node) bool { return !isContainer(n) })
	for range pick(random, 1, 1, 1, 2, 3) {
		target := g.nodes[containers+pick(random, 0, 0, 0, 1, 2, random.IntN(len(g.nodes)-containers))]
		if random.IntN(10) == 0 || containers > 1 && random.IntN(2) == 0 {
			target = g.nodes[containers-1]
		}
		if !slices.Contains(g.planned.targets, target) {
			g.planned.targets = append(g.planned.targets, target)
		}
	}
	if random.IntN(6) == 0 {
		target := pick(random, g.nodes[containers:]...)
		target.SetFinalizers([]string{finalizer})
		g.earlier = deletion{[]*node{target}, pick(random, policies...)}
	}
	switch random.IntN(6) {
	case 0, 1:
		g.addGuard(random, knowsUsers)
	case 2:
		g.addRivals(random)
	}
	return g
}

// addRivals adds two ReplicaSets with one selector, and has the planned delete orphan the Pods of the first.
func (g *graph) addRivals(random *rand.Rand) {
	for _, name := range []string{"first", "rival"} {
		n := object("ReplicaSet", g.name, "shared")
		n.SetName(name)
		n.Object["spec"].(map[string]any)["replicas"] = int64(1 + random.IntN(2))
		g.nodes = append(g.nodes, n)
	}
	first := g.nodes[len(g.nodes)-2]
	g.addOwners(random, len(g.nodes)-1)
	g.planned.targets = slices.Insert(g.planned.targets, random.IntN(len(g.planned.targets)+1), first)
	g.planned.policy = metav1.DeletePropagationOrphan
	if random.IntN(2) == 0 {
		// Its owner's deletion orphans the Pods all the same, and may take the rival too.
		owner := object("ConfigMap", g.name, "parent")
		first.SetFinalizers([]string{metav1.FinalizerOrphanDependents})
		first.owners = []edge{{owner: owner}}
		g.planned.targets[slices.Index(g.planned.targets, first)], g.planned.policy = owner, metav1.DeletePropagationBackground
		g.nodes = append(g.nodes, owner)
	}
}

func isContainer(n *node) bool {
	return n.GetKind() == "Namespace" || n.GetKind() == "CustomResourceDefinition"
}

func (g *graph) addNodes(random *rand.Rand) {
	g.nodes = []*node{parse(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, g.name)}
	kinds := []string{
		"ConfigMap", "ConfigMap", "ConfigMap", "Secret", "Widget", "Widget", "Widget",
		"Pod", "Pod", "Service", "Deployment", "Job", "PersistentVolumeClaim",
	}
	if random.IntN(10) == 0 {
		g.nodes = append(g.nodes, definition(g.name+"."+group, "Gadget", "Namespaced"))
		kinds = append(kinds, slices.Repeat([]string{"Gadget"}, 6)...)
	}
	var volumes []*node
	claim := ""
	for i := range 6 + random.IntN(11) {
		kind, name := pick(random, kinds...), fmt.Sprint("o", i)
		if random.IntN(4+4*i) == 0 {
			kind = pick(random, "Cell", "ClusterRole")
		}
		n := object(kind, g.name, name)
		switch spec, _ := n.Object["spec"].(map[string]any); {
		case kind == "PersistentVolumeClaim":
			volume := object("PersistentVolume", g.name, name)
			volume.Object["spec"].(map[string]any)["persistentVolumeReclaimPolicy"] = pick(random, "Delete", "Delete", "Retain")
			volumes, claim = append(volumes, volume), name
		case kind == "Pod" && claim != "":
			spec["volumes"] = []any{map[string]any{"name": "data", "persistentVolumeClaim": map[string]any{"claimName": claim}}}
		}
		g.nodes = append(g.nodes, n)
	}
	g.nodes = append(g.nodes, volumes...)
}

func (g *graph) addOwners(random *rand.Rand, i int) {
	n := g.nodes[i]
	for range pick(random, 0, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 3) {
		// Most owners come a little earlier; the rest make cycles.
		owner := g.nodes[max(i-1-random.IntN(3), 0)]
		if random.IntN(10) == 0 {
			owner = pick(random, g.nodes...)
		}
		rare := random.IntN(8) == 0
		outOfScope := n.GetNamespace() == "" && owner.GetNamespace() != ""
		unusual := outOfScope || owner == n || isContainer(owner)
		duplicate := slices.ContainsFunc(n.owners, func(e edge) bool { return e.owner == owner })
		if unusual && !rare || duplicate {
			continue
		}
		n.owners = append(n.owners, edge{owner: owner, blocks: random.IntN(4) > 0, retired: random.IntN(40) == 0})
	}
}

func (n *node) references() []metav1.OwnerReference {
	var refs []metav1.OwnerReference
	for _, e := range n.owners {
		ref := metav1.OwnerReference{
			APIVersion:         e.owner.GetAPIVersion(),
			Kind:               e.owner.GetKind(),
			Name:               e.owner.GetName(),
			UID:                e.owner.GetUID(),
			BlockOwnerDeletion: &e.blocks,
		}
		if e.retired {
			ref.APIVersion = retired
		}
		refs = append(refs, ref)
	}
	return refs
}

func (g *graph) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "seed %d: delete %v, %s", g.seed, g.planned.targets, g.planned.policy)
	if len(g.earlier.targets) > 0 {
		fmt.Fprintf(&text, ", after %v, %s", g.earlier.targets, g.earlier.policy)
	}
	if g.guard != nil {
		text.WriteString(", under " + g.guard.about)
	}
	for _, n := range g.nodes {
		fmt.Fprintf(&text, "\n  %s %v %v", n, n.GetFinalizers(), slices.Collect(maps.Keys(n.GetLabels())))
		for _, e := range n.owners {
			fmt.Fprintf(&text, " <- %s", e.owner)
			if e.blocks {
				text.WriteString(" (blocks)")
			}
			if e.retired {
				text.WriteString(" (retired)")
			}
		}
	}
	return text.String()
}
