package pods

import (
	"encoding/binary"
	"hash/fnv"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/utils/dump"

	"kinship.dev/kinship/internal/kube/release"
)

// TemplateHash returns the value that names one revision of a Deployment's or DaemonSet's template, as in the label
// pod-template-hash. If the name is taken, a controller increments its collisionCount, which may be nil, to get another.
//
// Kubernetes hashes a printout of the Go struct, unset fields included, so each release has its own value.
func TemplateHash(rel release.Release, template *corev1.PodTemplateSpec, collisionCount *int32) string {
	printout := []byte(asPrintedBy(rel, dump.ForHash(*template)))
	if collisionCount != nil {
		printout = binary.LittleEndian.AppendUint64(printout, uint64(uint32(*collisionCount)))
	}
	hash := fnv.New32a()
	_, _ = hash.Write(printout)
	return EncodeHash(hash.Sum32())
}

// EncodeHash spells a hash for use in a name, with up to 10 characters and no vowels.
func EncodeHash(hash uint32) string {
	return rand.SafeEncodeString(strconv.FormatUint(uint64(hash), 10))
}

// asPrintedBy takes out of a template's printout the fields that a release lacks. They are unset, and were added at the
// end of their structs.
func asPrintedBy(rel release.Release, printout string) string {
	const schedulingGroup = " SchedulingGroup:(*v1.PodSchedulingGroup)<nil>}"
	drop := func(lastFields ...string) {
		var pairs []string
		for _, field := range lastFields {
			pairs = append(pairs, " "+field+"<nil>}", "}")
		}
		printout = strings.NewReplacer(pairs...).Replace(printout)
	}
	if !rel.AtLeast(37) {
		drop("EvictionResponders:([]v1.EvictionResponder)", "Protocol:(*v1.HTTPProtocol)", "Mode:(*v1.GRPCProbeMode)",
			"BindMountOptions:([]string)", "DefaultUser:(*int64)", "User:(*int64)", "Mode:(*int32)")
	}
	switch rel.Minor() {
	case 34:
		drop("UserAnnotations:(map[string]string)")
		return strings.Replace(printout, schedulingGroup, "}", 1)
	case 35:
		return strings.Replace(printout, schedulingGroup, " WorkloadRef:(*v1.WorkloadReference)<nil>}", 1)
	}
	return printout
}
