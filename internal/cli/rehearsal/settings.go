package rehearsal

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kubelet"
	"kinship.dev/kinship/internal/reconcile"
)

// standInForSettings lets the replacement of a running Pod start. The Pod could not have started without its ConfigMaps and
// Secrets, so the missing ones get stand-ins, and redacted Secrets get their keys back.
func (r *Rehearsal) standInForSettings() {
	configMaps, secrets := map[reconcile.Key]*corev1.ConfigMap{}, map[reconcile.Key]*corev1.Secret{}
	for _, pod := range all[*corev1.Pod](r) {
		if pod.Status.Phase != corev1.PodRunning {
			continue
		}
		kubelet.EachRequiredSetting(pod, func(kind *catalog.Kind, name string, keys []corev1.KeyToPath) {
			at := reconcile.Key{Namespace: pod.Namespace, Name: name}
			if kind == catalog.For[*corev1.Secret]() {
				r.fillSecret(secrets, at, keys)
			} else if name != pods.RootCAConfigMap { // The cluster publishes that one.
				r.fillConfigMap(configMaps, at, keys)
			}
		})
	}
}

func (r *Rehearsal) fillConfigMap(made map[reconcile.Key]*corev1.ConfigMap, at reconcile.Key, keys []corev1.KeyToPath) {
	if made[at] == nil {
		if !mayStandIn[*corev1.ConfigMap](r, at) {
			return
		}
		made[at] = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: at.Namespace, Name: at.Name}, Data: map[string]string{}}
		r.standIn(made[at])
	}
	for _, key := range keys {
		made[at].Data[key.Key] = ""
	}
}

func (r *Rehearsal) fillSecret(keyless map[reconcile.Key]*corev1.Secret, at reconcile.Key, keys []corev1.KeyToPath) {
	if keyless[at] == nil {
		obj := r.snap.Find(snapshot.Secret, at.Namespace, at.Name)
		secret, loaded := r.loaded[obj].(*corev1.Secret)
		switch {
		case loaded && len(secret.Data) == 0 && (obj.Redacted || !obj.HasBody()):
		case mayStandIn[*corev1.Secret](r, at):
			secret = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: at.Namespace, Name: at.Name}}
			r.standIn(secret)
		default:
			return
		}
		keyless[at], secret.Data = secret, map[string][]byte{}
	}
	for _, key := range keys {
		keyless[at].Data[key.Key] = []byte{}
	}
}
