package lesson

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/base/shell"
)

// Action is one kubectl command. It sets one of its verbs; all but Create and Sleep take a TYPE/NAME.
type Action struct {
	// Create is one manifest.
	Create string `json:"create"`
	// Delete may have a Cascade.
	Delete  string `json:"delete"`
	Cascade string `json:"cascade"`
	// Patch applies With as a merge patch.
	Patch string `json:"patch"`
	With  string `json:"with"`
	// Undo rolls a Deployment back.
	Undo string `json:"undo"`
	// Finalize empties a namespace's spec.finalizers.
	Finalize string `json:"finalize"`
	// Sleep is in seconds.
	Sleep int `json:"sleep"`
}

// filled returns the action with its templates run.
func (a Action) filled(s scope) (Action, error) {
	err := s.fill(&a.Create, &a.With)
	return a, err
}

// command returns the shell command that does what perform does. It names the kubeconfig, so that it
// cannot reach a cluster of the reader's own.
func (a Action) command(namespace, kubeconfig string) string {
	kubectl := func(words ...string) string {
		if namespace != metav1.NamespaceDefault {
			words = append(words, "-n", namespace)
		}
		return "kubectl " + shell.Line(append(words, "--kubeconfig", kubeconfig)...)
	}
	switch {
	case a.Create != "":
		return kubectl("create", "-f", "-") + " <<'EOF'\n" + a.Create + "EOF"
	case a.Delete != "" && a.Cascade != "":
		return kubectl("delete", a.Delete, "--cascade="+a.Cascade, "--wait=false")
	case a.Delete != "":
		return kubectl("delete", a.Delete, "--wait=false")
	case a.Patch != "":
		return kubectl("patch", a.Patch, "--type=merge", "-p", a.With)
	case a.Undo != "":
		return kubectl("rollout", "undo", a.Undo)
	case a.Finalize != "":
		_, name, _ := strings.Cut(a.Finalize, "/")
		return shell.Line("echo", finalized(name)) + " | " + kubectl("replace", "--raw", "/api/v1/namespaces/"+name+"/finalize", "-f", "-")
	}
	return "sleep " + strconv.Itoa(a.Sleep)
}

func finalized(namespace string) string {
	return `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": ` + strconv.Quote(namespace) + `}, "spec": {"finalizers": []}}`
}

func (a Action) perform(ctx context.Context, client dynamic.Interface, s scope) error {
	if a.Sleep > 0 {
		time.Sleep(time.Duration(a.Sleep) * time.Second)
		return nil
	}
	if a.Create != "" {
		return create(ctx, client, s, a.Create)
	}
	obj, err := s.find(cmp.Or(a.Delete, a.Patch, a.Undo, a.Finalize))
	if err != nil {
		return err
	}
	objects := client.Resource(obj.Type.GVR()).Namespace(obj.Namespace)
	switch {
	case a.Delete != "":
		cascade := cmp.Or(a.Cascade, "background")
		policy := metav1.DeletionPropagation(strings.ToUpper(cascade[:1]) + cascade[1:])
		err = objects.Delete(ctx, obj.Name, metav1.DeleteOptions{PropagationPolicy: &policy})
	case a.Patch != "":
		_, err = objects.Patch(ctx, obj.Name, types.MergePatchType, []byte(a.With), metav1.PatchOptions{})
	case a.Undo != "":
		var patch []byte
		if patch, err = undoPatch(s, obj); err == nil {
			_, err = objects.Patch(ctx, obj.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
		}
	default:
		var namespace unstructured.Unstructured
		if err = namespace.UnmarshalJSON([]byte(finalized(obj.Name))); err == nil {
			_, err = objects.Update(ctx, &namespace, metav1.UpdateOptions{}, "finalize")
		}
	}
	return err
}

func create(ctx context.Context, client dynamic.Interface, s scope, manifest string) error {
	var obj unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(manifest), &obj); err != nil {
		return err
	}
	kind, namespace := s.Kind(obj.GroupVersionKind().GroupKind()), metav1.NamespaceNone
	if kind == nil {
		return fmt.Errorf("the cluster has no kind %s", obj.GetKind())
	}
	if kind.Namespaced {
		namespace = s.namespace
	}
	options := metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}
	_, err := client.Resource(kind.GVR()).Namespace(namespace).Create(ctx, &obj, options)
	return err
}

// undoPatch returns the patch that rolls a Deployment back to its previous revision.
func undoPatch(s scope, deployment *snapshot.Object) ([]byte, error) {
	var sets []*appsv1.ReplicaSet
	for _, dependent := range s.Dependents(deployment.UID) {
		if set, ok := snapshot.As[*appsv1.ReplicaSet](dependent); ok {
			sets = append(sets, set)
		}
	}
	if len(sets) < 2 {
		return nil, errors.New("there is no earlier revision")
	}
	revision := func(set *appsv1.ReplicaSet) int {
		number, _ := strconv.Atoi(set.Annotations[revisionAnnotation]) // One without a number is the oldest.
		return number
	}
	slices.SortFunc(sets, func(a, b *appsv1.ReplicaSet) int { return revision(b) - revision(a) })
	earlier := sets[1].Spec.Template
	delete(earlier.Labels, appsv1.DefaultDeploymentUniqueLabelKey)
	value, err := json.Marshal(earlier)
	return fmt.Appendf(nil, `[{"op": "replace", "path": "/spec/template", "value": %s}]`, value), err
}
