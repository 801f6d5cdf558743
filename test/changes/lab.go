package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/live"
	"kinship.dev/kinship/internal/kube/catalog"
)

// lab is the cluster on which the charts are really installed.
type lab struct {
	config *rest.Config
	client dynamic.Interface
}

func newLab(kubeconfig string) (*lab, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	client, err := dynamic.NewForConfig(config)
	return &lab{config, client}, err
}

// at returns where an object is. It is in the given namespace if it needs one and names none.
func (l *lab) at(namespace string, obj object) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(obj.GroupVersionKind())
	if kind := catalog.Builtin().ByKind(obj.GroupVersionKind()); kind != nil && !kind.Namespaced {
		return l.client.Resource(resource)
	}
	return l.client.Resource(resource).Namespace(cmp.Or(obj.GetNamespace(), namespace))
}

func (l *lab) create(ctx context.Context, namespace string, objects []object) error {
	for _, obj := range objects {
		if err := retry(ctx, func() error {
			_, err := l.at(namespace, obj).Create(ctx, obj.Unstructured, metav1.CreateOptions{})
			return err
		}); err != nil {
			return fmt.Errorf("create %s %s: %w", obj.GetKind(), obj.GetName(), err)
		}
	}
	return nil
}

func (l *lab) get(ctx context.Context, namespace string, obj object) (*unstructured.Unstructured, error) {
	return l.at(namespace, obj).Get(ctx, obj.GetName(), metav1.GetOptions{})
}

func (l *lab) patch(ctx context.Context, namespace string, obj object, patch string) error {
	_, err := l.at(namespace, obj).Patch(ctx, obj.GetName(), types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// The cluster has settled once nothing has changed for a short time and the caller finds what it expects, or else for a long time.
// The namespace controller waits 5 seconds before it starts, and the garbage collector learns of new kinds every 30.
const (
	shortQuiet = 2 * time.Second
	longQuiet  = 40 * time.Second
)

func (l *lab) settle(ctx context.Context, expected func(*snapshot.Snapshot) bool) (*snapshot.Snapshot, error) {
	var last map[types.UID]string
	for changed := time.Now(); ; time.Sleep(shortQuiet / 2) {
		snap, err := live.Read(ctx, l.config, live.Options{Needs: snapshot.Needs{Bodies: snapshot.BodiesOf("Pod")}})
		if err != nil {
			return nil, err
		}
		versions := map[types.UID]string{}
		for _, obj := range snap.Objects() {
			if counts(obj) {
				versions[obj.UID] = fmt.Sprint(obj.Terminating, obj.Finalizers, len(obj.Owners))
			}
		}
		if !maps.Equal(versions, last) {
			last, changed = versions, time.Now()
		}
		if quiet := time.Since(changed); quiet > longQuiet || quiet > shortQuiet && expected(snap) {
			return snap, nil
		}
	}
}

// counts leaves out the objects that come and go by themselves.
func counts(obj *snapshot.Object) bool { return obj.Kind != "Event" && obj.Kind != "Lease" }

// clear deletes all that the trials have left, so that the cluster does not grow. It does not wait.
func (l *lab) clear(ctx context.Context, snap *snapshot.Snapshot, prefix string) error {
	for _, obj := range snap.Objects() {
		resource := l.client.Resource(obj.Type.GVR()).Namespace(obj.Namespace)
		var err error
		if slices.Contains(obj.Finalizers, hold) {
			_, err = resource.Patch(ctx, obj.Name, types.MergePatchType, []byte(`{"metadata": {"finalizers": null}}`), metav1.PatchOptions{})
		}
		if err == nil && obj.Namespace == "" && strings.Contains(obj.Name, prefix) {
			err = resource.Delete(ctx, obj.Name, metav1.DeleteOptions{})
		}
		if err != nil && !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			return fmt.Errorf("clear %s: %w", obj, err)
		}
	}
	return nil
}
