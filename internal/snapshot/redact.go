package snapshot

import (
	"bytes"
	"maps"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
)

// redact takes the values out of a Secret. Tools copy them into annotations of their own choosing,
// so an annotation keeps its value only if that is known to be harmless.
func (d *Decoder) redact(obj *Object) error {
	if d.keep.Secrets || obj.GroupVersionKind().GroupKind() != Secret {
		return nil
	}
	obj.Annotations = maps.Clone(obj.Annotations)
	for key := range obj.Annotations {
		if !harmlessAnnotation(key) {
			obj.Annotations[key] = ""
		}
	}
	if !obj.HasBody() {
		return nil
	}
	err := d.split(obj.body.json(), func(name string, _ jsontext.Value) bool { return name == "type" || name == "immutable" })
	obj.body = body{packed: bytes.Clone(d.rest)}
	return err
}

func harmlessAnnotation(key string) bool {
	switch domain, _, _ := strings.Cut(key, "/"); domain {
	case "helm.sh", "meta.helm.sh", "argocd.argoproj.io", "kustomize.toolkit.fluxcd.io", "helm.toolkit.fluxcd.io", "cert-manager.io":
		return true
	}
	return key == corev1.ServiceAccountNameKey || key == corev1.ServiceAccountUIDKey
}
