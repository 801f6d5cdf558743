package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"

	"kinship.dev/kinship/internal/kube/catalog"
)

// The field managers of "kubectl apply". A later server-side apply takes over the first one's fields without a conflict.
const (
	kubectlManager    = "kubectl-client-side-apply"
	serverSideManager = "kubectl"
)

// Kubectl writes objects as "kubectl apply" does. Its methods are an Applier's Prepare and Write.
type Kubectl struct {
	Client dynamic.Interface
	// ServerSide applies as "kubectl apply --server-side" does.
	ServerSide bool
	// Warn is told of an unchanged manifest that could not be applied again.
	Warn func(error)
}

// Prepare gives an object its namespace, and the annotation from which the next apply learns what to remove.
func (k Kubectl) Prepare(_ context.Context, kind *catalog.Kind, obj *Object) error {
	if obj.GetName() == "" {
		return errors.New("metadata.name is required")
	}
	if kind.Namespaced {
		namespace, _, err := unstructured.NestedFieldNoCopy(obj.Object, "metadata", "namespace")
		if _, isText := namespace.(string); err != nil || namespace != nil && !isText {
			return fmt.Errorf("metadata.namespace must be a string: put %v in quotes", namespace)
		}
		obj.SetNamespace(cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault))
	} else {
		obj.SetNamespace("")
	}
	if k.ServerSide {
		return nil
	}
	annotations := map[string]string{}
	if given, _, _ := unstructured.NestedFieldNoCopy(obj.Object, "metadata", "annotations"); given != nil {
		var err error
		if annotations, _, err = unstructured.NestedNullCoercingStringMap(obj.Object, "metadata", "annotations"); err != nil {
			return err
		}
	}
	delete(annotations, corev1.LastAppliedConfigAnnotation)
	obj.SetAnnotations(annotations)
	applied, err := obj.MarshalJSON()
	annotations[corev1.LastAppliedConfigAnnotation] = string(applied)
	obj.SetAnnotations(annotations)
	if tooLong := validation.ValidateAnnotationsSize(annotations); err == nil && tooLong != nil {
		return fmt.Errorf("it is too large for kubectl apply, which copies it into an annotation: add --server-side (%w)", tooLong)
	}
	return err
}

// Write creates a prepared object, or patches the one that exists. It sends nothing if there is nothing to change.
func (k Kubectl) Write(ctx context.Context, kind *catalog.Kind, obj *Object) error {
	client := k.Client.Resource(kind.GVR()).Namespace(obj.GetNamespace())
	if k.ServerSide {
		text, err := obj.MarshalJSON()
		if err == nil {
			options := metav1.PatchOptions{FieldManager: serverSideManager, FieldValidation: metav1.FieldValidationStrict}
			_, err = client.Patch(ctx, obj.GetName(), types.ApplyPatchType, text, options)
		}
		return err
	}
	live, err := client.Get(ctx, obj.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		options := metav1.CreateOptions{FieldManager: kubectlManager, FieldValidation: metav1.FieldValidationStrict}
		if _, err = client.Create(ctx, &obj.Unstructured, options); !apierrors.IsAlreadyExists(err) {
			return err
		}
		live, err = client.Get(ctx, obj.GetName(), metav1.GetOptions{}) // Another replica is applying the same files.
	}
	if err != nil {
		return err
	}
	patchType, patch, err := threeWayPatch(obj, live)
	if err != nil || string(patch) == "{}" {
		return err
	}
	options := metav1.PatchOptions{FieldManager: kubectlManager, FieldValidation: metav1.FieldValidationStrict}
	_, err = client.Patch(ctx, obj.GetName(), patchType, patch, options)
	// A stored cluster has its webhook configurations already, and their servers may be waiting for this start to end.
	if apierrors.IsInternalError(err) && lastApplied(live) == lastApplied(&obj.Unstructured) {
		k.Warn(obj.WrapError(fmt.Errorf("left as it is stored, since its manifest has not changed: %w", err)))
		return nil
	}
	return err
}

func lastApplied(obj *unstructured.Unstructured) string {
	return obj.GetAnnotations()[corev1.LastAppliedConfigAnnotation]
}

// threeWayPatch sets what the manifest has, removes what only its last version had, and leaves all else.
func threeWayPatch(obj *Object, live *unstructured.Unstructured) (types.PatchType, []byte, error) {
	wanted, err := obj.MarshalJSON()
	if err != nil {
		return "", nil, err
	}
	current, err := live.MarshalJSON()
	if err != nil {
		return "", nil, err
	}
	last := []byte(lastApplied(live))
	typed, err := scheme.Scheme.New(obj.GroupVersionKind())
	if err != nil { // Only the built-in kinds say how their lists merge.
		patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(last, wanted, current)
		return types.MergePatchType, patch, err
	}
	mergeKeys, err := strategicpatch.NewPatchMetaFromStruct(typed)
	if err != nil {
		return "", nil, err
	}
	patch, err := strategicpatch.CreateThreeWayMergePatch(last, wanted, current, mergeKeys, true)
	return types.StrategicMergePatchType, patch, err
}
