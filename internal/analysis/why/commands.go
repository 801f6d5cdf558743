package why

import (
	"cmp"
	"encoding/json"
	"net/url"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/base/shell"
)

// Risk is what a step can cost. It follows from the step's Effect.
type Risk string

// The risks.
const (
	// Safe steps delete only objects that are already terminating, and have no command that writes.
	Safe Risk = "safe"
	// Reversible steps delete only objects that are already terminating, and have a command that writes.
	Reversible Risk = "reversible"
	// Destructive steps lose a live object or data, now or later, or do something else that cannot be undone.
	Destructive Risk = "destructive"
)

// Step is one piece of advice.
type Step struct {
	Risk Risk   `json:"risk"`
	Text string `json:"text"`
	// Command is a shell command. One that writes has a precondition, and fails if the object has been replaced.
	Command string `json:"command,omitempty"`
	// Effect is nil only if too many steps come before it. The step then counts as destructive.
	Effect *Effect `json:"effect,omitempty"`

	writes bool
	// outcome is nil if the step neither deletes nor releases anything.
	outcome *prediction
	// harm describes an irreversible cost that the lists of objects do not show.
	harm string
}

func byRisk(a, b Step) int {
	order := []Risk{Safe, Reversible, Destructive}
	return cmp.Compare(slices.Index(order, a.Risk), slices.Index(order, b.Risk))
}

// commands writes command lines for one cluster.
type commands struct{ flags []string }

func (c commands) line(program, namespace string, words []string) string {
	if namespace != "" {
		words = append(slices.Clip(words), "-n", namespace)
	}
	return shell.Line(slices.Concat([]string{program}, words, c.flags)...)
}

func (c commands) kubectl(namespace string, words ...string) string {
	return c.line("kubectl", namespace, words)
}

// on returns the kubectl command that applies a verb to an object.
func (c commands) on(obj *snapshot.Object, verb string, words ...string) string {
	return c.kubectl(obj.Namespace, append([]string{verb, obj.Target()}, words...)...)
}

func (c commands) why(obj *snapshot.Object) string {
	return c.line("kinship", obj.Namespace, []string{"why", obj.Target()})
}

// operation is one step of a JSON patch.
type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

// patch returns a JSON patch command. It tests the UID, so it cannot change a same-name replacement.
func (c commands) patch(obj *snapshot.Object, operations ...operation) string {
	guarded := append([]operation{{"test", "/metadata/uid", obj.UID}}, operations...)
	return c.on(obj, "patch", "--type=json", "-p", encode(guarded))
}

// removeAt removes one item of a list, unless the list has shifted.
func (c commands) removeAt(obj *snapshot.Object, at string, item any) string {
	return c.patch(obj, operation{"test", at, item}, operation{Op: "remove", Path: at})
}

// remove returns a delete command. It is a raw request, since kubectl has no flag for a UID precondition.
func (c commands) remove(obj *snapshot.Object, options metav1.DeleteOptions) string {
	options.Preconditions = metav1.NewUIDPreconditions(string(obj.UID))
	return "printf %s " + shell.Quote(encode(options)) + " | " + c.kubectl("", "delete", "--raw", urlOf(obj), "-f", "-")
}

// annotate returns a command that sets one annotation. It includes the UID, so it cannot change a same-name replacement.
func (c commands) annotate(obj *snapshot.Object, key, value string) string {
	metadata := map[string]any{"uid": obj.UID, "annotations": map[string]string{key: value}}
	return c.on(obj, "patch", "--type=merge", "-p", encode(map[string]any{"metadata": metadata}))
}

func (c commands) deletion(obj *snapshot.Object, text string) Step {
	return Step{
		Text: text, writes: true,
		outcome: afterDeleting(plan.Request{Targets: []*snapshot.Object{obj}, Cascade: metav1.DeletePropagationBackground}),
		Command: c.remove(obj, metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}),
	}
}

// clearing returns the step that deletes an obstacle to the target's deletion.
func (q *inquiry) clearing(obstacle *snapshot.Object, text string) Step {
	step := q.deletion(obstacle, text)
	step.outcome = q.afterClearing(obstacle)
	return step
}

func urlOf(obj *snapshot.Object) string {
	root := "/apis"
	if obj.Type.Group == "" {
		root = "/api"
	}
	root = path.Join(root, obj.Type.APIVersion())
	if obj.Namespace != "" {
		root += "/namespaces/" + url.PathEscape(obj.Namespace)
	}
	return root + "/" + obj.Type.Resource + "/" + url.PathEscape(obj.Name)
}

func encode(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // Every value is made of strings, numbers and API types.
	}
	return strings.TrimSuffix(text.String(), "\n")
}
