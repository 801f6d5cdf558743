package admission

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/pods"
)

const (
	defaultAccount = "default"
	tokenMountPath = "/var/run/secrets/kubernetes.io/serviceaccount"
)

// accounts is the ServiceAccount plugin. Its client acts as the ServiceAccount controller.
type accounts struct {
	cluster        client.Client
	controllerRuns bool
}

func (a accounts) admit(ctx context.Context, pod *corev1.Pod, namespace string) error {
	spec := &pod.Spec
	if _, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]; mirror {
		return checkMirrorPod(spec)
	}
	name := cmp.Or(spec.ServiceAccountName, defaultAccount)
	spec.ServiceAccountName, spec.DeprecatedServiceAccount = name, name
	account, err := a.find(ctx, namespace, name)
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("error looking up service account %s/%s: serviceaccount %q not found", namespace, name, name)
	} else if err != nil {
		return fmt.Errorf("error looking up service account %s/%s: %w", namespace, name, err)
	}
	if ptr.Deref(cmp.Or(spec.AutomountServiceAccountToken, account.AutomountServiceAccountToken), true) {
		mountToken(spec)
	}
	if len(spec.ImagePullSecrets) == 0 {
		spec.ImagePullSecrets = account.ImagePullSecrets
	}
	if value := account.Annotations["kubernetes.io/enforce-mountable-secrets"]; value != "" {
		if enforced, _ := strconv.ParseBool(value); enforced {
			return checkSecrets(spec, account)
		}
	}
	return nil
}

// find returns a ServiceAccount. A Pod may be created so soon after its namespace that the controller has not yet
// created the default account. Kubernetes waits for the controller then; find creates the account itself.
func (a accounts) find(ctx context.Context, namespace, name string) (*corev1.ServiceAccount, error) {
	account, err := client.Get[*corev1.ServiceAccount](ctx, a.cluster, namespace, name)
	if !a.controllerRuns || name != defaultAccount || !apierrors.IsNotFound(err) {
		return account, err
	}
	account, err = client.Create(ctx, a.cluster, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}})
	if err != nil {
		return client.Get[*corev1.ServiceAccount](ctx, a.cluster, namespace, name)
	}
	return account, nil
}

func mountToken(spec *corev1.PodSpec) {
	existing := slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool { return strings.HasPrefix(v.Name, pods.TokenVolumePrefix) })
	mount := corev1.VolumeMount{ReadOnly: true, MountPath: tokenMountPath}
	if existing >= 0 {
		mount.Name = spec.Volumes[existing].Name
	} else {
		mount.Name = names.SimpleNameGenerator.GenerateName(pods.TokenVolumePrefix)
	}
	mounted := false
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			c := &containers[i]
			if !slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.MountPath == tokenMountPath }) {
				c.VolumeMounts, mounted = append(c.VolumeMounts, mount), true
			}
		}
	}
	if mounted && existing < 0 {
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: mount.Name, VolumeSource: corev1.VolumeSource{Projected: tokenSource()}})
	}
}

func tokenSource() *corev1.ProjectedVolumeSource {
	return &corev1.ProjectedVolumeSource{
		DefaultMode: ptr.To(corev1.ProjectedVolumeSourceDefaultMode),
		Sources: []corev1.VolumeProjection{
			{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{
				Path: corev1.ServiceAccountTokenKey, ExpirationSeconds: ptr.To[int64](pods.TokenSeconds),
			}},
			{ConfigMap: &corev1.ConfigMapProjection{
				LocalObjectReference: corev1.LocalObjectReference{Name: pods.RootCAConfigMap},
				Items:                []corev1.KeyToPath{{Key: corev1.ServiceAccountRootCAKey, Path: corev1.ServiceAccountRootCAKey}},
			}},
			{DownwardAPI: &corev1.DownwardAPIProjection{Items: []corev1.DownwardAPIVolumeFile{{
				Path: corev1.ServiceAccountNamespaceKey, FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: "metadata.namespace"},
			}}}},
		},
	}
}

// A secretUse is one reference from a Pod to a Secret. place is worded for the error message.
type secretUse struct{ secret, place string }

func secretUses(spec *corev1.PodSpec) []secretUse {
	var uses []secretUse
	for _, volume := range spec.Volumes {
		if volume.Secret != nil {
			uses = append(uses, secretUse{volume.Secret.SecretName, "volume with secret.secretName"})
		}
	}
	for i, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		container := "container " + c.Name
		if i < len(spec.InitContainers) {
			container = "init " + container
		}
		for _, env := range c.Env {
			if env.ValueFrom != nil && env.ValueFrom.SecretKeyRef != nil {
				place := container + " with envVar " + env.Name + " referencing secret.secretName"
				uses = append(uses, secretUse{env.ValueFrom.SecretKeyRef.Name, place})
			}
		}
		for _, source := range c.EnvFrom {
			if source.SecretRef != nil {
				uses = append(uses, secretUse{source.SecretRef.Name, container + " with envFrom referencing secret.secretName"})
			}
		}
	}
	return uses
}

// checkSecrets refuses a Pod that uses a Secret which its account does not list.
func checkSecrets(spec *corev1.PodSpec, account *corev1.ServiceAccount) error {
	for _, use := range secretUses(spec) {
		if !slices.ContainsFunc(account.Secrets, func(ref corev1.ObjectReference) bool { return ref.Name == use.secret }) {
			return fmt.Errorf("%s=%q is not allowed because service account %s does not reference that secret", use.place, use.secret, account.Name)
		}
	}
	for i, secret := range spec.ImagePullSecrets {
		if !slices.Contains(account.ImagePullSecrets, secret) {
			return fmt.Errorf("imagePullSecrets[%d].name=%q is not allowed because service account %s does not reference that imagePullSecret",
				i, secret.Name, account.Name)
		}
	}
	return nil
}

func checkMirrorPod(spec *corev1.PodSpec) error {
	if spec.ServiceAccountName != "" {
		return errors.New("a mirror pod may not reference service accounts")
	}
	projects := func(is func(corev1.VolumeProjection) bool) bool {
		return slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool {
			return v.Projected != nil && slices.ContainsFunc(v.Projected.Sources, is)
		})
	}
	projectsSecret := projects(func(p corev1.VolumeProjection) bool { return p.Secret != nil })
	if len(spec.ImagePullSecrets) > 0 || len(secretUses(spec)) > 0 || projectsSecret {
		return errors.New("a mirror pod may not reference secrets")
	}
	if projects(func(p corev1.VolumeProjection) bool { return p.ServiceAccountToken != nil }) {
		return errors.New("a mirror pod may not use ServiceAccountToken volume projections")
	}
	return nil
}
