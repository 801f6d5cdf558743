package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

type verb string

const (
	create  verb = "create"
	patch   verb = "patch"
	relabel verb = "relabel"
	scale   verb = "scale"
	adopt   verb = "adopt"
	// disown removes, or stops from blocking, the reference at an index.
	disown   verb = "disown"
	finalize verb = "finalize"
	release  verb = "release"
	remove   verb = "delete"
	// report patches an object's status.
	report verb = "report"
	// pick gives a variable to an object with a generated name, so that later steps can name it.
	pick verb = "pick"
)

// step is one request. Its texts are YAML flow, with shell variables.
type step struct {
	verb   verb
	target id
	// text is a new object's fields beyond metadata, a patch, a finalizer, a deletion policy (empty for
	// the kind's default), or the selector of a pick.
	text string
	// metadata has further fields of a new object's metadata, each after a comma.
	metadata string
	owners   []reference
	index    int
	variable string
}

type reference struct {
	owner                id
	controller, blocking bool
	// wrongUID, if set, is given in place of the owner's.
	wrongUID string
}

func (r reference) text(uidOf func(id) string) string {
	uid := r.wrongUID
	if uid == "" {
		uid = uidOf(r.owner)
	}
	text := fmt.Sprintf("{apiVersion: %s, kind: %s, name: %s, uid: '%s'", r.owner.kind.apiVersion, r.owner.kind.name, r.owner.name, uid)
	if r.controller {
		text += ", controller: true"
	}
	if r.blocking {
		text += ", blockOwnerDeletion: true"
	}
	return text + "}"
}

// subject returns the object that the step is aimed at, if it exists.
func (s step) subject(now state) *object {
	if s.verb == pick {
		selector, _ := labels.Parse(s.text) // It was printed from labels.
		now = now.where(func(o object) bool { return selector.Matches(labels.Set(o.GetLabels())) })
	}
	return now.find(s.target)
}

// applies reports whether all that the step names exists. Shrinking takes away what steps depend on.
func (s step) applies(now state) bool {
	if slices.ContainsFunc(s.owners, func(r reference) bool { return now.find(r.owner) == nil }) {
		return false
	}
	subject := s.subject(now)
	return s.verb == create || subject != nil && (s.verb != disown || s.index < len(subject.GetOwnerReferences()))
}

// body returns what the step sends, and its type if it is a patch.
func (s step) body(now state, uidOf func(id) string) (string, types.PatchType) {
	var references []string
	for _, r := range s.owners {
		references = append(references, r.text(uidOf))
	}
	owners, subject := strings.Join(references, ", "), s.subject(now)
	switch s.verb {
	case create:
		if owners != "" {
			owners = ", ownerReferences: [" + owners + "]"
		}
		k := s.target.kind
		text := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s%s%s}, %s",
			k.apiVersion, k.name, s.target.name, s.metadata, owners, s.text)
		return strings.TrimSuffix(text, ", ") + "}", ""
	case adopt:
		if len(subject.GetOwnerReferences()) == 0 {
			return "{metadata: {ownerReferences: [" + owners + "]}}", types.MergePatchType
		}
		return "[{op: add, path: /metadata/ownerReferences/-, value: " + owners + "}]", types.JSONPatchType
	case disown:
		return fmt.Sprintf(s.text, s.index), types.JSONPatchType
	case finalize, release:
		finalizers := slices.DeleteFunc(subject.GetFinalizers(), func(name string) bool { return name == s.text })
		if s.verb == finalize {
			finalizers = append(finalizers, s.text)
		}
		return "{metadata: {finalizers: [" + strings.Join(finalizers, ", ") + "]}}", types.MergePatchType
	case pick:
		return "{metadata: {annotations: {" + deletionCost(s.index) + "}}}", types.MergePatchType
	}
	return s.text, types.MergePatchType
}

// deletionCost sets a Pod apart, so that a ReplicaSet has no free choice between it and another.
func deletionCost(cost int) string {
	return fmt.Sprintf("controller.kubernetes.io/pod-deletion-cost: '%d'", cost)
}

// player plays the steps of one sequence on one cluster.
type player struct {
	*normalizer
	client dynamic.Interface
}

func (p player) expand(text string) string {
	return os.Expand(text, func(variable string) string { return p.variables[variable] })
}

// play returns the server's verdict. An error is a failure to get one.
func (p player) play(ctx context.Context, s step, now state) (string, error) {
	name := p.expand(s.target.name)
	if s.verb == pick {
		name = s.subject(now).GetName()
		p.variables[s.variable] = name
		if s.target.kind != pod {
			return accepted, nil
		}
	}
	var subresources []string
	if s.verb == report { // A VolumeAttachment's name is a hash.
		name, subresources = s.subject(now).GetName(), []string{"status"}
	}
	resource := p.client.Resource(s.target.kind.resource()).Namespace(p.expand(s.target.namespace))
	if s.verb == remove {
		var options metav1.DeleteOptions
		if s.text != "" {
			options.PropagationPolicy = new(metav1.DeletionPropagation(s.text))
		}
		return p.verdict(resource.Delete(ctx, name, options))
	}
	text, patchType := s.body(now, func(owner id) string { return string(now.find(owner).GetUID()) })
	if s.verb == create {
		return p.verdict(createFrom(ctx, resource, p.expand(text)))
	}
	data, err := yaml.YAMLToJSON([]byte(p.expand(text)))
	if err == nil {
		_, err = resource.Patch(ctx, name, patchType, data, metav1.PatchOptions{}, subresources...)
	}
	return p.verdict(err)
}

func createFrom(ctx context.Context, resource dynamic.ResourceInterface, text string) error {
	var obj unstructured.Unstructured
	if err := yaml.Unmarshal([]byte(text), &obj); err != nil {
		return fmt.Errorf("read %s: %w", text, err)
	}
	_, err := resource.Create(ctx, &obj, metav1.CreateOptions{})
	return err
}

const accepted = "accepted"

// verdict formats an API error as its reason and the fields that it names, or its message if admission refused the request.
func (p player) verdict(err error) (string, error) {
	var refusal *apierrors.StatusError
	if err == nil {
		return accepted, nil
	} else if !errors.As(err, &refusal) {
		return "", err
	}
	if message := refusal.ErrStatus.Message; strings.Contains(message, " is forbidden: ") {
		ns := regexp.MustCompile(`\b` + p.variables["NS"] + `\b`)
		return fmt.Sprint(refusal.ErrStatus.Reason, ": ", ns.ReplaceAllLiteralString(message, home)), nil
	}
	var fields []string
	if details := refusal.ErrStatus.Details; details != nil {
		for _, cause := range details.Causes {
			fields = append(fields, cause.Field)
		}
	}
	slices.Sort(fields)
	return fmt.Sprint(refusal.ErrStatus.Reason, slices.Compact(fields)), nil
}
