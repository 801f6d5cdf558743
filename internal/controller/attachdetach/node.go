package attachdetach

import (
	"context"
	"errors"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/volumes"
	"kinship.dev/kinship/internal/reconcile"
)

// allUnreported is the queue's key for updating the Nodes' volumesAttached. A Node grows with its disks, so a burst of
// changes must share one write.
var allUnreported volumes.Disk

// note arranges for a Node to list a disk as attached, or not to. It reports whether that is news.
func (c *controller) note(node *corev1.Node, disk volumes.Disk, attached bool) bool {
	name := disk.Name()
	if disk.IsAttachedTo(node) == attached {
		delete(c.unreported[node.Name], name)
		return false
	}
	if c.unreported[node.Name] == nil {
		c.unreported[node.Name] = map[corev1.UniqueVolumeName]bool{}
	}
	_, noted := c.unreported[node.Name][name]
	c.unreported[node.Name][name] = attached
	c.queue.Add(allUnreported)
	return !noted
}

// report writes what has been noted, and then resumes the detaches that waited for it.
func (c *controller) report(ctx context.Context) (errs error) {
	for _, node := range slices.Sorted(maps.Keys(c.unreported)) {
		changes := c.unreported[node]
		names := slices.Sorted(maps.Keys(changes))
		if err := c.reportTo(ctx, c.nodes.Get(reconcile.Key{Name: node}), names, changes); err != nil {
			errs = errors.Join(errs, err)
			continue
		}
		delete(c.unreported, node)
		for _, name := range names {
			if disk, ok := volumes.DiskNamed(name); ok && !changes[name] {
				c.queue.Add(disk)
			}
		}
	}
	return errs
}

func (c *controller) reportTo(
	ctx context.Context, node *corev1.Node, names []corev1.UniqueVolumeName, attached map[corev1.UniqueVolumeName]bool,
) error {
	if node == nil || len(names) == 0 {
		return nil
	}
	_, err := client.EditStatus(ctx, c.cluster, node, func(live *corev1.Node) bool {
		list := slices.DeleteFunc(live.Status.VolumesAttached, func(v corev1.AttachedVolume) bool {
			_, changes := attached[v.Name]
			return changes
		})
		for _, name := range names {
			if attached[name] {
				list = append(list, corev1.AttachedVolume{Name: name})
			}
		}
		live.Status.VolumesAttached = list
		return true
	})
	return client.IgnoreNotFound(err)
}
