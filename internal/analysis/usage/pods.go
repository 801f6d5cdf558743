package usage

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/jobs"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kube/volumes"
)

var (
	podKind           = snapshot.For[*corev1.Pod]()
	accountKind       = snapshot.For[*corev1.ServiceAccount]()
	configMapKind     = snapshot.For[*corev1.ConfigMap]()
	statefulSetKind   = snapshot.For[*appsv1.StatefulSet]()
	jobKind           = snapshot.For[*batchv1.Job]()
	priorityClassKind = schema.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	runtimeClassKind  = schema.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}

	// stampedKinds are the workloads that another workload makes from its own template.
	stampedKinds  = []schema.GroupKind{snapshot.For[*appsv1.ReplicaSet](), snapshot.For[*corev1.ReplicationController](), jobKind}
	workloadKinds = append([]schema.GroupKind{
		snapshot.For[*appsv1.Deployment](), snapshot.For[*appsv1.DaemonSet](), statefulSetKind, snapshot.For[*batchv1.CronJob](),
	}, stampedKinds...)
	podNeeds = []schema.GroupKind{
		accountKind, configMapKind, snapshot.Secret, claimKind, deviceClaimKind, deviceTemplateKind,
		priorityClassKind, runtimeClassKind, storageClassKind, attributesKind,
	}
)

// SeesPods reports whether a namespace's Pods and built-in workloads were all seen, so that what none of them uses is unused.
func SeesPods(snap *snapshot.Snapshot, namespace string) bool {
	return snap.Sees(podKind, namespace) &&
		!slices.ContainsFunc(workloadKinds, func(kind schema.GroupKind) bool { return !snap.Sees(kind, namespace) })
}

// IsAmbient reports whether nearly every Pod has such a use, so that drawing it would only be noise.
func (u Use) IsAmbient() bool {
	return u.Used.Kind == accountKind && u.Used.Name == "default" || u.Used.Kind == configMapKind && u.Used.Name == pods.RootCAConfigMap
}

func readPod(r *reading) {
	pod, ok := snapshot.As[*corev1.Pod](r.obj)
	if !ok {
		return
	}
	r.idle = pods.IsFinished(pod)
	for _, name := range volumes.ClaimNames(pod) {
		r.need(Mounts, claimKind, name)
	}
	for _, status := range pod.Status.ResourceClaimStatuses {
		r.need(Claims, deviceClaimKind, ptr.Deref(status.ResourceClaimName, ""))
	}
	// The kubelet runs a static Pod without any object.
	if _, static := r.obj.Annotations[corev1.MirrorPodAnnotationKey]; !static {
		r.podSpec(&pod.Spec, r.obj.Manifest)
	}
}

func readWorkload(r *reading) {
	type template struct{ Spec corev1.PodSpec }
	var body struct {
		Spec struct {
			Replicas             *int
			ServiceName          string
			Template             template
			JobTemplate          struct{ Spec struct{ Template template } }
			VolumeClaimTemplates []corev1.PersistentVolumeClaim
		}
	}
	r.obj.Decode(&body)
	switch {
	case r.obj.Is(jobKind):
		job, ok := snapshot.As[*batchv1.Job](r.obj)
		r.idle = ok && jobs.Ending(job) != nil
	case slices.Contains(stampedKinds, r.obj.Type.GroupKind()): // An old revision runs again only after a rollback.
		r.idle = r.obj.Controller() != nil && ptr.Deref(body.Spec.Replicas, 1) == 0
	case r.obj.Is(statefulSetKind):
		r.need(NamedBy, serviceKind, body.Spec.ServiceName)
		for i := range body.Spec.VolumeClaimTemplates {
			r.claimTemplate(&body.Spec.VolumeClaimTemplates[i].Spec)
			for _, claim := range r.claimsWithStem(r.obj.Namespace, body.Spec.VolumeClaimTemplates[i].Name+"-"+r.obj.Name+"-") {
				r.use(Keeps, refTo(claim), true)
			}
		}
	}
	r.podSpec(&body.Spec.Template.Spec, true)
	r.podSpec(&body.Spec.JobTemplate.Spec.Template.Spec, true)
}

// podSpec reads a Pod's spec. What is consulted only when a Pod is created is a need only of one that is yet to be.
func (r *reading) podSpec(spec *corev1.PodSpec, uncreated bool) {
	if len(spec.Containers) > 0 || spec.ServiceAccountName != "" {
		r.need(RunsAs, accountKind, cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default"))
	}
	for i := range spec.Volumes {
		r.volume(&spec.Volumes[i].VolumeSource, uncreated)
	}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		r.environment(container.EnvFrom, container.Env)
	}
	for _, secret := range spec.ImagePullSecrets {
		r.need(PullsWith, snapshot.Secret, secret.Name)
	}
	for _, claim := range spec.ResourceClaims {
		r.need(Claims, deviceClaimKind, ptr.Deref(claim.ResourceClaimName, ""))
		if uncreated || spec.NodeName == "" {
			r.need(Claims, deviceTemplateKind, ptr.Deref(claim.ResourceClaimTemplateName, ""))
		}
	}
	r.need(PodClass, runtimeClassKind, ptr.Deref(spec.RuntimeClassName, ""))
	if uncreated {
		r.need(PodClass, priorityClassKind, spec.PriorityClassName)
	}
}

func (r *reading) setting(way Way, kind schema.GroupKind, name string, optional *bool) {
	r.use(way, Ref{Kind: kind, Name: name}, ptr.Deref(optional, false))
}

func (r *reading) volume(source *corev1.VolumeSource, uncreated bool) {
	switch {
	case source.PersistentVolumeClaim != nil:
		r.need(Mounts, claimKind, source.PersistentVolumeClaim.ClaimName)
	case source.ConfigMap != nil:
		r.setting(Mounts, configMapKind, source.ConfigMap.Name, source.ConfigMap.Optional)
	case source.Secret != nil:
		r.setting(Mounts, snapshot.Secret, source.Secret.SecretName, source.Secret.Optional)
	case source.Projected != nil:
		for _, part := range source.Projected.Sources {
			if part.ConfigMap != nil {
				r.setting(Mounts, configMapKind, part.ConfigMap.Name, part.ConfigMap.Optional)
			} else if part.Secret != nil {
				r.setting(Mounts, snapshot.Secret, part.Secret.Name, part.Secret.Optional)
			}
		}
	case source.Ephemeral != nil && source.Ephemeral.VolumeClaimTemplate != nil && uncreated:
		r.claimTemplate(&source.Ephemeral.VolumeClaimTemplate.Spec)
	case source.AzureFile != nil:
		r.need(Credentials, snapshot.Secret, source.AzureFile.SecretName)
	default:
		if secret := driverSecret(source); secret != nil {
			r.need(Credentials, snapshot.Secret, secret.Name)
		}
	}
}

func driverSecret(source *corev1.VolumeSource) *corev1.LocalObjectReference {
	switch {
	case source.CSI != nil:
		return source.CSI.NodePublishSecretRef
	case source.ISCSI != nil:
		return source.ISCSI.SecretRef
	case source.FlexVolume != nil:
		return source.FlexVolume.SecretRef
	case source.CephFS != nil:
		return source.CephFS.SecretRef
	case source.RBD != nil:
		return source.RBD.SecretRef
	}
	return nil
}

func (r *reading) environment(sources []corev1.EnvFromSource, variables []corev1.EnvVar) {
	for _, source := range sources {
		if source.ConfigMapRef != nil {
			r.setting(Reads, configMapKind, source.ConfigMapRef.Name, source.ConfigMapRef.Optional)
		} else if source.SecretRef != nil {
			r.setting(Reads, snapshot.Secret, source.SecretRef.Name, source.SecretRef.Optional)
		}
	}
	for _, variable := range variables {
		switch source := variable.ValueFrom; {
		case source == nil:
		case source.ConfigMapKeyRef != nil:
			r.setting(Reads, configMapKind, source.ConfigMapKeyRef.Name, source.ConfigMapKeyRef.Optional)
		case source.SecretKeyRef != nil:
			r.setting(Reads, snapshot.Secret, source.SecretKeyRef.Name, source.SecretKeyRef.Optional)
		}
	}
}

func readAccount(r *reading) {
	var body struct{ ImagePullSecrets []corev1.LocalObjectReference }
	r.obj.Decode(&body)
	for _, secret := range body.ImagePullSecrets {
		r.need(PullsWith, snapshot.Secret, secret.Name)
	}
}
