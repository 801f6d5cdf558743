package main

import (
	"context"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/metadata"
)

const (
	ownerName      = "owner"
	dependentLabel = "dependent"
)

// objects is one kind in one namespace.
type objects struct {
	metadata.ResourceInterface
	kind   schema.GroupVersionKind
	create func(context.Context, metav1.ObjectMeta) (metav1.Object, error)
}

func (c *cluster) configMaps(namespace string) objects {
	return objects{
		ResourceInterface: c.metadata.Resource(corev1.SchemeGroupVersion.WithResource("configmaps")).Namespace(namespace),
		kind:              corev1.SchemeGroupVersion.WithKind("ConfigMap"),
		create: func(ctx context.Context, meta metav1.ObjectMeta) (metav1.Object, error) {
			configMap := &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"key": "value"}}
			return c.typed.CoreV1().ConfigMaps(namespace).Create(ctx, configMap, metav1.CreateOptions{})
		},
	}
}

func (o objects) reference(name string, uid types.UID) metav1.OwnerReference {
	return metav1.OwnerReference{
		APIVersion: o.kind.GroupVersion().String(), Kind: o.kind.Kind, Name: name, UID: uid,
		BlockOwnerDeletion: new(true),
	}
}

// createMany creates count objects with dependentLabel. Their names sort before
// any other, so that a list with a limit of one stops at its first object.
func (o objects) createMany(ctx context.Context, count int, owners ...metav1.OwnerReference) error {
	return concurrently(ctx, count, func(ctx context.Context, i int) error {
		_, err := o.create(ctx, dependent(i, owners...))
		return err
	})
}

func dependent(number int, owners ...metav1.OwnerReference) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:            "dependent-" + strconv.Itoa(number),
		Labels:          map[string]string{dependentLabel: "true"},
		OwnerReferences: owners,
	}
}

// createFamily creates an owner and its dependents.
func (o objects) createFamily(ctx context.Context, dependents int) error {
	owner, err := o.create(ctx, metav1.ObjectMeta{Name: ownerName})
	if err != nil {
		return fmt.Errorf("create the owner: %w", err)
	}
	return o.createMany(ctx, dependents, o.reference(ownerName, owner.GetUID()))
}

// expectDependents fails unless exactly want dependents are left, none with an owner.
func (o objects) expectDependents(ctx context.Context, want int) error {
	list, err := o.List(ctx, metav1.ListOptions{LabelSelector: dependentLabel})
	if err != nil {
		return err
	}
	if len(list.Items) != want {
		return fmt.Errorf("%d dependents are left, want %d", len(list.Items), want)
	}
	for _, item := range list.Items {
		if len(item.OwnerReferences) > 0 {
			return fmt.Errorf("%s still has an owner", item.Name)
		}
	}
	return nil
}

// awaitCollector returns once the collector has seen every object of o's kind so
// far: it learns of them in order, and has removed a newer one whose owner is gone.
func (o objects) awaitCollector(ctx context.Context) error {
	const stray = "stray"
	ctx, cancel := context.WithTimeout(ctx, warmUpLimit)
	defer cancel()
	_, err := o.create(ctx, metav1.ObjectMeta{Name: stray, OwnerReferences: []metav1.OwnerReference{o.reference("absent", uuid.NewUUID())}})
	if err == nil {
		err = poll(ctx, func() (bool, error) {
			_, err := o.Get(ctx, stray, metav1.GetOptions{})
			if apierrors.IsNotFound(err) {
				return true, nil
			}
			return false, err
		})
	}
	if err != nil {
		return fmt.Errorf("await the collection of a %s: %w", o.kind.Kind, err)
	}
	return nil
}
