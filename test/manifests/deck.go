package main

import (
	"math/rand/v2"
	"slices"
	"strings"
)

// trial is one mutated manifest.
type trial struct {
	number   int
	seed     *seed
	manifest object
	// part is the subresource that an update goes to, if any.
	part      string
	mutations []string
}

// emphasis is how many times more often than others a kind is tried. Operators write these.
var emphasis = map[string]int{
	"Pod": 12, "Deployment": 4, "StatefulSet": 4, "DaemonSet": 3, "Job": 5, "CronJob": 3, "Service": 6,
	"PersistentVolumeClaim": 3, "PersistentVolume": 3, "Ingress": 3, "NetworkPolicy": 3, "HorizontalPodAutoscaler": 2,
	"PodDisruptionBudget": 2, "Role": 2, "ClusterRole": 2, "RoleBinding": 2, "ClusterRoleBinding": 2,
	"MutatingWebhookConfiguration": 2, "ValidatingWebhookConfiguration": 2, "CustomResourceDefinition": 2,
}

// partPaths says where each subresource takes its changes from.
var partPaths = map[string]string{
	"status":              ".status",
	"approval":            ".status",
	"finalize":            ".spec",
	"ephemeralcontainers": ".spec.ephemeralContainers",
	"resize":              ".spec.containers",
}

// deck generates trials. A trial depends only on -seed, -kinds and its number.
type deck struct {
	// rotation has the seeds of each kind, as often as the kind's emphasis.
	rotation [][]*seed
	words    *vocabulary
}

func newDeck(seeds []*seed, words *vocabulary) *deck {
	d := &deck{words: words}
	for i, s := range seeds {
		other := func(t *seed) bool { return t.kind != s.kind }
		if slices.IndexFunc(seeds, func(t *seed) bool { return !other(t) }) == i {
			ofKind := slices.DeleteFunc(slices.Clone(seeds), other)
			d.rotation = append(d.rotation, slices.Repeat([][]*seed{ofKind}, max(1, emphasis[s.kind.name]))...)
		}
	}
	return d
}

func (d *deck) begin(number int) (*trial, *mutator) {
	m := &mutator{Rand: rand.New(rand.NewPCG(*randomSeed, uint64(number))), words: d.words}
	s := pick(m, d.rotation[number%len(d.rotation)])
	return &trial{number: number, seed: s, manifest: clone(s.manifest)}, m
}

func (d *deck) create(number int) *trial {
	t, m := d.begin(number)
	if t.seed.kind.name != "Node" && m.chance(0.8) {
		delete(t.manifest, "status") // Few creates send one.
	}
	if t.seed.kind.name != "Pod" && m.chance(0.4) {
		m.borrowPodSpec(t)
	}
	m.mutate(t, func(s site) float64 {
		if strings.HasPrefix(s.path, ".status") && t.seed.kind.name != "Node" {
			return 0.03
		}
		return weight(s)
	})
	return t
}

func (d *deck) update(number int) *trial {
	t, m := d.begin(number)
	if parts := t.seed.kind.parts; len(parts) > 0 && m.chance(0.4) {
		t.part = pick(m, parts)
	}
	m.mutate(t, func(s site) float64 {
		if t.part == "" && strings.HasPrefix(s.path, ".status") || !strings.HasPrefix(s.path, partPaths[t.part]) {
			return 0.02 * weight(s)
		}
		if t.part == "resize" && strings.Contains(s.path, ".resources") {
			return 20
		}
		return weight(s)
	})
	return t
}

// weight keeps the parts that many kinds share from crowding out each kind's own.
func weight(s site) float64 {
	switch id := s.field.id; {
	case s.path == ".apiVersion" || s.path == ".kind":
		return 0
	case id == "ObjectMeta.name" || id == "ObjectMeta.annotations" || id == "ObjectMeta.labels":
		return 1
	case s.path == ".metadata.generateName" || s.path == ".metadata.finalizers":
		return 0.4
	case strings.Contains(s.path, ".metadata"):
		return 0.1
	case strings.HasPrefix(id, "Volume.") && s.value == nil, strings.HasPrefix(id, "JSONSchemaProps.") && s.value == nil:
		return 0.1
	case strings.Contains(s.path, ".template.spec.") && s.value == nil:
		return 0.2
	case s.value == nil:
		return 0.6
	}
	return 1
}

// borrowPodSpec gives a workload the spec of one of the seeds of Pod.
func (m *mutator) borrowPodSpec(t *trial) {
	for _, s := range sitesOf(t.manifest, t.seed.kind.shape) {
		if s.shape.name == "PodSpec" && s.value != nil {
			spec := clone(dig[object](pick(m, m.words.examples["Pod.spec object"])))
			spec["restartPolicy"] = dig[any](s.value, "restartPolicy")
			delete(spec, "activeDeadlineSeconds")
			s.set(spec)
		}
	}
}
