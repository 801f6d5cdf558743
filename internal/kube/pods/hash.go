package pods

import (
	"encoding/binary"
	"hash/fnv"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"
)

// TemplateHash returns the value that names one revision of a template, as in the label
// pod-template-hash. It looks like Kubernetes' hash, but has a different value. If the name is taken,
// a controller increments its collisionCount, which may be nil, to get another.
func TemplateHash(template *corev1.PodTemplateSpec, collisionCount *int32) string {
	// The generated encoder sorts map keys, and cannot fail on a template.
	encoded, _ := template.Marshal()
	if collisionCount != nil && *collisionCount != 0 {
		encoded = binary.BigEndian.AppendUint32(encoded, uint32(*collisionCount))
	}
	hash := fnv.New32a()
	_, _ = hash.Write(encoded)
	return rand.SafeEncodeString(strconv.FormatUint(uint64(hash.Sum32()), 10))
}
