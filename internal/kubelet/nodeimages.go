package kubelet

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/reconcile"
)

// maxNodeImages is how many of its largest images a kubelet reports by default.
const maxNodeImages = 50

// reportImages keeps the list of images in each Node's status up to date.
func (k *kubelets) reportImages() {
	k.imageLists = reconcile.NewQueue(k.rt, "node", k.writeImages)
	k.nodes.OnChange(func(old, node *corev1.Node) {
		if isReachable(node) && !isReachable(old) {
			k.imageLists.Add(reconcile.KeyOf(node))
		}
	})
}

func (k *kubelets) ImagesChanged() {
	for _, node := range k.nodes.All() {
		k.imageLists.Add(reconcile.KeyOf(node))
	}
}

func (k *kubelets) writeImages(ctx context.Context, key reconcile.Key) error {
	node, images := k.nodes.Get(key), k.processes.NodeImages()
	if !isReachable(node) {
		return nil
	}
	slices.SortStableFunc(images, func(a, b corev1.ContainerImage) int { return cmp.Compare(b.SizeBytes, a.SizeBytes) })
	images = images[:min(len(images), maxNodeImages)]
	_, err := client.EditStatus(ctx, k.host(node.Name).client, node, func(live *corev1.Node) bool {
		changed := !equality.Semantic.DeepEqual(live.Status.Images, images)
		live.Status.Images = images
		return changed
	})
	return client.IgnoreNotFound(err)
}
