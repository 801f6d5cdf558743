package usage

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Paths returns the fields of a custom kind that an Index reads, with dots between their names. They hold only names,
// weights and booleans, and a redacted snapshot keeps them.
func Paths(kind schema.GroupKind) []string {
	const reference = "group kind namespace name weight"
	switch {
	case slices.Contains(gatewayKinds, kind):
		filters := "filters.extensionRef filters.requestMirror.backendRef"
		return append(join("spec", "parametersRef parentRef parentRefs infrastructure.parametersRef validation.caCertificateRefs "+
			"listeners.tls.certificateRefs rules.backendRefs "+strings.Join(join("rules rules.backendRefs", filters), " "), reference),
			"spec.gatewayClassName")
	case kind == grantKind:
		return join("spec", "from to", reference)
	case kind == openShiftRouteKind:
		return join("spec", "to alternateBackends tls.externalCertificate", reference)
	case kind == volumeSnapshotKind:
		return []string{"spec.volumeSnapshotClassName", "status.readyToUse"}
	case slices.Contains(autoscalerKinds, kind):
		return join("spec", "scaleTargetRef targetRef", "apiVersion kind name")
	}
	const setting = "name optional"
	return join("spec.template.spec spec.jobTemplate.spec.template.spec", strings.Join(slices.Concat(
		strings.Fields("containers serviceAccountName priorityClassName runtimeClassName imagePullSecrets.name"),
		join("resourceClaims", "resourceClaimName resourceClaimTemplateName"),
		join("volumes", "persistentVolumeClaim.claimName secret.secretName secret.optional azureFile.secretName csi.nodePublishSecretRef.name"),
		join("volumes", "iscsi flexVolume cephfs rbd", "secretRef.name"),
		join("volumes", "configMap projected.sources.configMap projected.sources.secret", setting),
		join("volumes.ephemeral.volumeClaimTemplate", "spec spec.storageClassName spec.volumeAttributesClassName"),
		join("containers initContainers",
			"envFrom.configMapRef envFrom.secretRef env.valueFrom.configMapKeyRef env.valueFrom.secretKeyRef", setting),
	), " "))
}

// join returns every path that takes one of the words of each level in turn.
func join(levels ...string) []string {
	paths := strings.Fields(levels[0])
	for _, level := range levels[1:] {
		var longer []string
		for _, path := range paths {
			for word := range strings.FieldsSeq(level) {
				longer = append(longer, path+"."+word)
			}
		}
		paths = longer
	}
	return paths
}
