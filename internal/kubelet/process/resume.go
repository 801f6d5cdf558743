//go:build linux

package process

import (
	"maps"
	"os"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"kinship.dev/kinship/internal/kube/pods"
)

// Images returns the absolute path of each image's program.
func (r *Runtime) Images() map[string]string { return maps.Clone(r.config.Programs) }

// HasEarlierPods reports, before the cluster starts, whether an earlier start left unfinished Pods in the folder.
func (r *Runtime) HasEarlierPods() bool {
	folders, _ := os.ReadDir(r.path(podsFolder)) // Open has made it.
	return len(folders) > 0
}

// MissingImages returns the images that have no program now, although an earlier start ran one for them in an unfinished Pod.
func (r *Runtime) MissingImages(objects []corev1.Pod) []string {
	missing := sets.Set[string]{}
	for i := range objects {
		object := &objects[i]
		for _, spec := range slices.Concat(object.Spec.InitContainers, object.Spec.Containers) {
			_, err := os.Stat(messageFile(r.path(podsFolder, string(object.UID)), spec.Name))
			if err == nil && !pods.IsFinished(object) && !r.Runs(&spec) {
				missing.Insert(spec.Image)
			}
		}
	}
	return sets.List(missing)
}
