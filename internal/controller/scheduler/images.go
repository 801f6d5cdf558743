package scheduler

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// A node's score grows with the bytes that it need not pull, from leastImageBytes in all to mostImageBytes for each image.
const (
	leastImageBytes = 23 << 20
	mostImageBytes  = 1000 << 20
)

// imageSizes returns the sizes of a node's images, under each of their names.
func imageSizes(node *corev1.Node) map[string]int64 {
	if len(node.Status.Images) == 0 {
		return nil
	}
	sizes := map[string]int64{}
	for _, image := range node.Status.Images {
		for _, name := range image.Names {
			sizes[name] = image.SizeBytes
		}
	}
	return sizes
}

func (a *attempt) imageLocality() (hooks, *rejection) {
	if len(a.nodeCache.imageNodes) == 0 {
		return hooks{}, nil
	}
	return hooks{score: func(fit []*nodeInfo, scores []int64) {
		images := a.images()
		for _, image := range images {
			// An image that few nodes have counts for less, or those nodes would get every Pod that uses it.
			spread := float64(a.nodeCache.imageNodes[image]) / float64(len(a.layout.nodes))
			for i, n := range fit {
				scores[i] += int64(float64(n.images[image]) * spread)
			}
		}
		most := int64(len(images)) * mostImageBytes
		for i, size := range scores {
			scores[i] = maxScore * (min(max(size, leastImageBytes), most) - leastImageBytes) / (most - leastImageBytes)
		}
	}}, nil
}

// images returns the names of the Pod's images, each with a tag.
func (a *attempt) images() (names []string) {
	for _, c := range slices.Concat(a.pod.Spec.InitContainers, a.pod.Spec.Containers) {
		names = append(names, c.Image)
	}
	for i := range a.pod.Spec.Volumes {
		if source := a.pod.Spec.Volumes[i].Image; source != nil && a.rt.Release().AtLeast(36) {
			names = append(names, source.Reference)
		}
	}
	for i, name := range names {
		if strings.LastIndex(name, ":") <= strings.LastIndex(name, "/") {
			names[i] += ":latest"
		}
	}
	return names
}
