package remote

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/kube/catalog"
)

// Follow is used instead of Start by a caller that does its own discovery. It makes the listed resources, except built-in ones,
// the cluster's only kinds, and feeds the metadata of those that can be deleted. It returns once each of those is watched or has
// failed, or ctx has ended.
func (c *Cluster) Follow(ctx context.Context, lists []*metav1.APIResourceList) {
	var found []*catalog.Kind
	for _, list := range lists {
		found = append(found, slices.DeleteFunc(kindsIn(list), func(kind *catalog.Kind) bool { return !kind.Custom })...)
	}
	slices.SortFunc(found, func(a, b *catalog.Kind) int { return strings.Compare(a.GVR().String(), b.GVR().String()) })
	c.mu.Lock()
	c.wants = func(kind *catalog.Kind) (fed, whole bool) { return kind.Allows("delete"), false }
	c.kinds.discovered = found
	c.syncStreams()
	c.mu.Unlock()
	for _, s := range c.runningStreams(nil) {
		_ = s.awaitStart(ctx) // The stream keeps trying, and logs its failure.
	}
}
