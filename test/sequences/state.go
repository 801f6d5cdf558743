package main

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// stored is an object as a cluster gave it.
type stored struct {
	kind *kind
	*unstructured.Unstructured
}

func (s stored) field(path string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(s.Object, strings.Split(path, ".")...)
	return value
}

func (s stored) text(path string) string {
	value, _ := s.field(path).(string)
	return value
}

func (s stored) items(path string) (items []stored) {
	list, _ := s.field(path).([]any)
	for _, item := range list {
		if fields, ok := item.(map[string]any); ok {
			items = append(items, stored{Unstructured: &unstructured.Unstructured{Object: fields}})
		}
	}
	return items
}

func (s stored) terminating() bool { return s.field("metadata.deletionTimestamp") != nil }

func (s stored) blocks() bool {
	return slices.ContainsFunc(s.items("metadata.ownerReferences"), func(ref stored) bool { return ref.field("blockOwnerDeletion") == true })
}

func (s stored) controlledBy(owner stored) bool { return metav1.IsControlledBy(s, owner) }

// object is a stored object, and all that is compared of it.
type object struct {
	stored
	id    id
	facts string
}

func (o object) String() string { return o.id.String() + o.facts }

// state is a sequence's objects, in an order that both clusters share.
type state []object

func (s state) find(target id) *object {
	if i := slices.IndexFunc(s, func(o object) bool { return o.id == target }); i >= 0 {
		return &s[i]
	}
	return nil
}

func (s state) where(wanted func(object) bool) state {
	return slices.DeleteFunc(slices.Clone(s), func(o object) bool { return !wanted(o) })
}

func (s state) of(wanted ...*kind) state {
	return s.where(func(o object) bool { return o.kind.is(wanted...) })
}

func byText(a, b object) int { return cmp.Compare(a.String(), b.String()) }

// without returns the objects that have no equal in other. Each equal counts once.
func (s state) without(other state) state {
	left := map[string]int{}
	for _, o := range other {
		left[o.String()]++
	}
	return s.where(func(o object) bool {
		left[o.String()]--
		return left[o.String()] < 0
	})
}

func (s state) equal(other state) bool {
	return slices.EqualFunc(s, other, func(a, b object) bool { return a.id == b.id && a.facts == b.facts })
}

// normalizer takes out of one play of a sequence what its cluster chose freely: UIDs, hashes and the
// ends of generated names.
type normalizer struct {
	// variables has the values of $NS and of the names that pick steps gave.
	variables map[string]string
	// versions has the template version that each hash stands for.
	versions map[string]string
	// names keeps deleted objects too, since references to them remain.
	names map[types.UID]string
	// earlier has the objects of the last settled state.
	earlier map[types.UID]bool
	// shown has each object as the last settled state with it showed it.
	shown map[types.UID]object
	// contested has those of them over which two controllers raced.
	contested map[types.UID]bool
}

func newNormalizer(ns string) *normalizer {
	return &normalizer{
		variables: map[string]string{"NS": ns}, versions: map[string]string{}, names: map[types.UID]string{}, shown: map[types.UID]object{},
		contested: map[types.UID]bool{},
	}
}

var (
	hashLabels = []string{"pod-template-hash", "controller-revision-hash", "controller.kubernetes.io/hash"}
	uidPattern = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
)

// state returns what is compared, and apart from it the Events that depend on timing. Events count only at the end of a
// sequence, since Kubernetes writes them late.
func (n *normalizer) state(all []stored, atEnd bool) (compared, racy state) {
	compared = n.objects(slices.DeleteFunc(slices.Clone(all), func(s stored) bool { return s.kind == event }))
	if !atEnd {
		return compared, nil
	}
	firm, racy := n.events(all, compared)
	return append(compared, firm...), racy
}

func (n *normalizer) objects(all []stored) state {
	slices.SortFunc(all, func(a, b stored) int { return slices.Index(kinds, a.kind) - slices.Index(kinds, b.kind) })
	present := map[types.UID]bool{}
	for _, s := range all {
		present[s.GetUID()] = true
		n.learnHashes(s)
	}
	for _, s := range all {
		n.learnUpdateRevision(s)
	}
	result := make(state, len(all))
	for i, s := range all {
		result[i] = object{stored: s, id: id{s.kind, n.plain(s.GetNamespace()), n.name(s)}}
		n.names[s.GetUID()] = result[i].id.name
	}
	for i, s := range all {
		result[i].facts = n.facts(s, present, !isFrozen(s, all) && s.GetLabels()[mounts] == "")
	}
	result = slices.DeleteFunc(result, func(o object) bool { return isFoughtOver(o.stored, all) })
	slices.SortFunc(result, byText)
	return result
}

// isFrozen reports whether an object's controller has stopped writing it, at a moment that timing decides.
func isFrozen(s stored, all []stored) bool {
	exists := func(k *kind, wanted func(stored) bool) bool {
		return slices.ContainsFunc(all, func(o stored) bool { return o.kind == k && wanted(o) })
	}
	if s.kind == slice {
		return !exists(service, func(o stored) bool { return o.GetName() == s.GetLabels()["kubernetes.io/service-name"] })
	}
	if !s.kind.is(statefulSet, daemonSet) || !s.terminating() {
		return false
	}
	return exists(namespace, func(o stored) bool { return o.GetName() == s.GetNamespace() && o.terminating() }) ||
		s.kind == statefulSet && exists(revision, func(o stored) bool {
			return metav1.GetControllerOf(o) == nil && o.GetLabels()["app"] == s.text("spec.selector.matchLabels.app")
		})
}

// isFoughtOver reports whether an object is a live revision of a StatefulSet in foreground deletion. The collector
// deletes it, the controller makes it again, and either may be the last to act.
func isFoughtOver(s stored, all []stored) bool {
	return s.kind == revision && !s.terminating() && slices.ContainsFunc(all, func(o stored) bool {
		return o.kind == statefulSet && o.waits() && s.controlledBy(o)
	})
}

// settled marks the objects that later states do not call new.
func (n *normalizer) settled(s state) {
	n.earlier, n.contested = map[types.UID]bool{}, n.contestedIn(s)
	for _, o := range s {
		n.earlier[o.GetUID()], n.shown[o.GetUID()] = true, o
	}
}

func (n *normalizer) learnHashes(s stored) {
	own := s.GetLabels()
	for _, key := range hashLabels {
		if hash := own[key][strings.LastIndex(own[key], "-")+1:]; hash != "" && n.versions[hash] == "" {
			n.versions[hash] = "#" + own["version"]
		}
	}
}

// learnUpdateRevision is for a revision that was collected before any settled state showed it.
func (n *normalizer) learnUpdateRevision(s stored) {
	if s.kind != statefulSet || s.field("status.observedGeneration") != s.field("metadata.generation") {
		return
	}
	name := s.text("status.updateRevision")
	if hash := name[strings.LastIndex(name, "-")+1:]; hash != "" && n.versions[hash] == "" {
		n.versions[hash] = "#" + s.text("spec.template.metadata.labels.version")
	}
}

func (n *normalizer) plain(text string) string {
	words := strings.Split(uidPattern.ReplaceAllString(text, "UID"), "-")
	for i, word := range words {
		if word == n.variables["NS"] {
			words[i] = home
		} else {
			words[i] = cmp.Or(n.versions[word], word)
		}
	}
	return strings.Join(words, "-")
}

// variable returns the variable that a pick gave to a name, or nothing.
func (n *normalizer) variable(name string) string {
	for variable, value := range n.variables {
		if variable != "NS" && value == name {
			return "$" + variable
		}
	}
	return ""
}

func (n *normalizer) name(s stored) string {
	if variable := n.variable(s.GetName()); variable != "" {
		return variable
	}
	if s.kind == attachment {
		return n.plain(s.text("spec.source.persistentVolumeName") + "-on-" + s.text("spec.nodeName"))
	}
	if s.GetGenerateName() == "" || s.field("spec.hostname") != nil { // A StatefulSet's Pod has both.
		return n.plain(s.GetName())
	}
	return n.plain(s.GetGenerateName()) + "*" + pinnedNode(s)
}

// pinnedNode returns the node of a DaemonSet's Pod. The scheduler is free to place any other.
func pinnedNode(s stored) string {
	for _, term := range s.items("spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms") {
		for _, match := range term.items("matchFields") {
			return strings.Trim(fmt.Sprint(match.field("values")), "[]")
		}
	}
	return ""
}

func (n *normalizer) facts(s stored, present map[types.UID]bool, withStatus bool) string {
	var out strings.Builder
	add := func(name string, value any) {
		switch text := fmt.Sprint(value); text {
		case "", "0", "[]", "false", "<nil>":
		case "true":
			out.WriteString(" " + name)
		default:
			out.WriteString(" " + name + "=" + text)
		}
	}
	add("new", !n.earlier[s.GetUID()])
	add("terminating", s.terminating())
	add("finalizers", s.GetFinalizers())
	add("owners", n.owners(s, present))
	own := s.GetLabels()
	for key, value := range own {
		own[key] = n.plain(value)
	}
	add("labels", labels.Set(own))
	// These count a controller's writes, and how many it needs depends on timing.
	if !s.kind.is(slice) && (!s.kind.is(replicaSet) || s.field("spec.selector.matchLabels.pod-template-hash") == nil) {
		add("generation", s.GetGeneration())
	}
	add("node", n.plain(placedNode(s)))
	for _, container := range s.items("spec.containers") {
		add("requests", container.field("resources.requests"))
		add("limits", container.field("resources.limits"))
	}
	if !withStatus {
		return out.String()
	}
	if s.kind.is(deployment, replicaSet, replicationSet, statefulSet, daemonSet) {
		add("unobserved", s.field("status.observedGeneration") != s.field("metadata.generation"))
	}
	add("revision", s.GetAnnotations()["deployment.kubernetes.io/revision"])
	for path := range strings.FieldsSeq(s.kind.fields) {
		value := n.plain(fmt.Sprint(s.field(path)))
		if s.kind.is(pod) && s.terminating() && (value == "Succeeded" || value == "Failed") {
			value = "Ended" // The two simulated nodes give a stopped container different exit codes.
		}
		add(path, value)
	}
	add("attached", len(s.items("status.volumesAttached")))
	add("conditions", conditions(s))
	add("addresses", addresses(s))
	return out.String()
}

func (n *normalizer) owners(s stored, present map[types.UID]bool) (owners []string) {
	for _, ref := range s.GetOwnerReferences() {
		text := ref.Kind + "/" + cmp.Or(n.names[ref.UID], n.variable(ref.Name), n.plain(ref.Name))
		if ref.Controller != nil && *ref.Controller {
			text += "+controller"
		}
		if ref.BlockOwnerDeletion != nil && *ref.BlockOwnerDeletion {
			text += "+blocks"
		}
		if !present[ref.UID] {
			text += "+gone"
		}
		owners = append(owners, text)
	}
	return owners
}

func conditions(s stored) (held []string) {
	for _, condition := range s.items("status.conditions") {
		name := condition.text("type")
		if condition.text("status") == "True" && (s.kind.is(job) || slices.Contains([]string{"Ready", "Available", "ReplicaFailure"}, name)) {
			held = append(held, name)
		}
	}
	slices.Sort(held)
	return held
}

// addresses counts what Endpoints or an EndpointSlice list, by readiness.
func addresses(s stored) (counts []string) {
	byReadiness := map[string]int{}
	for _, subset := range s.items("subsets") {
		byReadiness["ready"] += len(subset.items("addresses"))
		byReadiness["unready"] += len(subset.items("notReadyAddresses"))
	}
	for _, endpoint := range s.items("endpoints") {
		if endpoint.field("conditions.ready") == true {
			byReadiness["ready"]++
		} else {
			byReadiness["unready"]++
		}
	}
	for _, readiness := range slices.Sorted(maps.Keys(byReadiness)) {
		counts = append(counts, fmt.Sprint(readiness, ":", byReadiness[readiness]))
	}
	return counts
}
