package main

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const group = "test.kinship.dev"

// object is a custom resource. Its spec is copied by assignment, so S holds no pointer.
type object[S comparable] struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              S      `json:"spec"`
	Status            status `json:"status,omitzero"`
}

type status struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

type list[S comparable] struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []object[S] `json:"items"`
}

// register adds the kind whose spec is S to scheme.
func register[S comparable](scheme *runtime.Scheme, kind string) {
	version := schema.GroupVersion{Group: group, Version: "v1"}
	scheme.AddKnownTypeWithName(version.WithKind(kind), &object[S]{})
	scheme.AddKnownTypeWithName(version.WithKind(kind+"List"), &list[S]{})
	metav1.AddToGroupVersion(scheme, version)
}

func (o *object[S]) deepCopy() *object[S] {
	out := *o
	o.DeepCopyInto(&out.ObjectMeta)
	out.Status.Conditions = slices.Clone(o.Status.Conditions)
	return &out
}

// DeepCopyObject implements runtime.Object.
func (o *object[S]) DeepCopyObject() runtime.Object { return o.deepCopy() }

// DeepCopyObject implements runtime.Object.
func (l *list[S]) DeepCopyObject() runtime.Object {
	out := &list[S]{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for i := range l.Items {
		out.Items = append(out.Items, *l.Items[i].deepCopy())
	}
	return out
}
