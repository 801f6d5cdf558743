package admission

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/utils/ptr"
)

// NoPrivilege is a plugin that rejects privileged containers, as kube-apiserver does without --allow-privileged.
// Kubernetes does this in validation, but Kinship's validation has no access to per-cluster settings.
type NoPrivilege struct{}

// Handles implements admission.Interface.
func (NoPrivilege) Handles(operation admission.Operation) bool {
	return operation == admission.Create || operation == admission.Update
}

// Validate implements admission.ValidationInterface, and so sees what webhooks have added.
func (NoPrivilege) Validate(_ context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	spec, at := podSpecOf(a.GetObject())
	if spec == nil {
		return nil
	}
	var errs field.ErrorList
	hostProcess := spec.SecurityContext != nil && isHostProcess(spec.SecurityContext.WindowsOptions)
	check := func(list string, i int, security *corev1.SecurityContext) {
		if security == nil {
			return
		}
		hostProcess = hostProcess || isHostProcess(security.WindowsOptions)
		if ptr.Deref(security.Privileged, false) {
			errs = append(errs, field.Forbidden(at.Child(list).Index(i).Child("securityContext", "privileged"), "disallowed by cluster policy"))
		}
	}
	for i := range spec.Containers {
		check("containers", i, spec.Containers[i].SecurityContext)
	}
	for i := range spec.InitContainers {
		check("initContainers", i, spec.InitContainers[i].SecurityContext)
	}
	for i := range spec.EphemeralContainers {
		check("ephemeralContainers", i, spec.EphemeralContainers[i].SecurityContext)
	}
	if hostProcess {
		errs = append(errs, field.Forbidden(at, "hostProcess containers are disallowed by cluster policy"))
	}
	if errs == nil {
		return nil
	}
	return apierrors.NewInvalid(a.GetKind().GroupKind(), a.GetName(), errs)
}

func isHostProcess(options *corev1.WindowsSecurityContextOptions) bool {
	return options != nil && ptr.Deref(options.HostProcess, false)
}

// podSpecOf returns the Pod spec in a valid Pod or workload, and its field path.
func podSpecOf(obj runtime.Object) (*corev1.PodSpec, *field.Path) {
	usual := field.NewPath("spec", "template", "spec")
	switch obj := obj.(type) {
	case *corev1.Pod:
		return &obj.Spec, field.NewPath("spec")
	case *corev1.PodTemplate:
		return &obj.Template.Spec, field.NewPath("template", "spec")
	case *batchv1.CronJob:
		return &obj.Spec.JobTemplate.Spec.Template.Spec, field.NewPath("spec", "jobTemplate", "spec", "template", "spec")
	case *corev1.ReplicationController:
		return &obj.Spec.Template.Spec, usual
	case *batchv1.Job:
		return &obj.Spec.Template.Spec, usual
	case *appsv1.Deployment:
		return &obj.Spec.Template.Spec, usual
	case *appsv1.ReplicaSet:
		return &obj.Spec.Template.Spec, usual
	case *appsv1.StatefulSet:
		return &obj.Spec.Template.Spec, usual
	case *appsv1.DaemonSet:
		return &obj.Spec.Template.Spec, usual
	}
	return nil, nil
}
