package attachdetach

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/kube/volumes"
	"kinship.dev/kinship/internal/reconcile"
)

const (
	// attachTimeout is how long a driver has to attach a disk before its Pods are told.
	attachTimeout = 2 * time.Minute
	// unmountTimeout is how long a disk stays attached to an unhealthy node that still lists it as in use.
	unmountTimeout = 6 * time.Minute
)

// A link is a disk's relation to one node: it is wanted there, or has a VolumeAttachment there, or both.
type link struct {
	disk volumes.Disk
	node string
	// volume and pods are set anew by each reconcile. They are nil if the disk is not wanted on the node.
	volume *corev1.PersistentVolume
	pods   []*corev1.Pod

	// These are when the waits for an attach, and for an unmount, began.
	wantedSince, unwantedSince time.Time
	// inUse is what the node last reported. It outlives the Node.
	inUse bool
	// failure is the last one that was reported, and told has the Pods that have had it.
	failure string
	told    sets.Set[types.UID]
}

func (l *link) key() reconcile.Key { return reconcile.Key{Name: l.disk.AttachmentName(l.node)} }

func (c *controller) reconcile(ctx context.Context, disk volumes.Disk) error {
	if disk == allUnreported {
		return c.report(ctx)
	}
	for _, l := range c.links[disk] {
		l.volume, l.pods = nil, nil
	}
	for _, volume := range c.volumesByDisk.Get(string(disk.Name())) {
		if ref := volume.Spec.ClaimRef; ref != nil && c.rt.Presumes(ref.UID) {
			return nil // Its Pods are unknown.
		}
		c.findLinks(disk, volume)
	}
	var errs []error
	links := slices.SortedFunc(maps.Values(c.links[disk]), func(a, b *link) int { return strings.Compare(a.node, b.node) })
	for _, l := range links {
		if l.pods == nil {
			errs = append(errs, c.detach(ctx, l))
		}
	}
	for _, l := range links {
		if l.pods != nil {
			errs = append(errs, c.attach(ctx, l, links))
		}
	}
	return errors.Join(errs...)
}

// findLinks adds the links that follow from one PV's VolumeAttachments and Pods.
func (c *controller) findLinks(disk volumes.Disk, volume *corev1.PersistentVolume) {
	for _, a := range c.attachmentsByVolume.Get(volume.Name) {
		if a.Name == disk.AttachmentName(a.Spec.NodeName) {
			c.link(disk, a.Spec.NodeName)
		}
	}
	for _, pod := range c.usersOf(volume) {
		node := c.nodes.Get(reconcile.Key{Name: pod.Spec.NodeName})
		// A deleted Node keeps its disks until its Pods are gone too.
		keeps := node == nil && c.links[disk][pod.Spec.NodeName] != nil
		if keeps || volumes.HasManagedAttach(node) && volumes.NeedsAttaching(c.drivers.Get(reconcile.Key{Name: disk.Driver})) {
			l := c.link(disk, pod.Spec.NodeName)
			l.volume, l.pods = volume, append(l.pods, pod)
		}
	}
}

// usersOf returns the Pods that need a PV on their nodes, by name.
func (c *controller) usersOf(volume *corev1.PersistentVolume) (users []*corev1.Pod) {
	ref := volume.Spec.ClaimRef
	if ref == nil {
		return nil
	}
	key := reconcile.Key{Namespace: ref.Namespace, Name: ref.Name}
	if claim := c.claims.Get(key); claim == nil || claim.UID != ref.UID || claim.Status.Phase != corev1.ClaimBound {
		return nil
	}
	c.mu.Lock()
	names := sets.List(c.users[key])
	c.mu.Unlock()
	for _, name := range names {
		if pod := c.pods.Get(reconcile.Key{Namespace: ref.Namespace, Name: name}); len(claimsToAttach(pod)) > 0 {
			users = append(users, pod)
		}
	}
	return users
}

func (c *controller) link(disk volumes.Disk, node string) *link {
	if c.links[disk] == nil {
		c.links[disk] = map[string]*link{}
	}
	l := c.links[disk][node]
	if l == nil {
		l = &link{disk: disk, node: node}
		c.links[disk][node] = l
		c.mu.Lock()
		c.diskOf[l.key().Name] = disk
		c.mu.Unlock()
	}
	if host := c.nodes.Get(reconcile.Key{Name: node}); host != nil {
		l.inUse = slices.Contains(host.Status.VolumesInUse, disk.Name())
	}
	return l
}

func (c *controller) unlink(l *link) {
	if delete(c.links[l.disk], l.node); len(c.links[l.disk]) == 0 {
		delete(c.links, l.disk)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.diskOf, l.key().Name)
}

func (c *controller) attach(ctx context.Context, l *link, links []*link) error {
	now := c.rt.Clock().Now()
	l.unwantedSince = time.Time{}
	a := c.attachments.Get(l.key())
	if a == nil {
		if holder := c.holderOf(l, links); holder != nil {
			c.fail(ctx, l, c.conflictMessage(l, holder))
			return nil
		}
		_, err := client.Create(ctx, c.cluster, &attachment{
			ObjectMeta: metav1.ObjectMeta{Name: l.key().Name},
			Spec: storagev1.VolumeAttachmentSpec{
				Attacher: l.disk.Driver, NodeName: l.node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &l.volume.Name},
			},
		})
		l.wantedSince = now
		c.rt.Sync() // The next link must see it.
		return err
	}
	failed := fmt.Sprintf("AttachVolume.Attach failed for volume %q : ", l.volume.Name)
	switch {
	case a.DeletionTimestamp != nil:
		// It is attached again once the detach has ended.
	case a.Status.Attached:
		c.finishAttaching(ctx, l)
	case a.Status.AttachError != nil:
		c.fail(ctx, l, failed+a.Status.AttachError.Message)
	case l.wantedSince.IsZero():
		l.wantedSince = now
		fallthrough
	case now.Sub(l.wantedSince) < attachTimeout:
		c.queue.AddAt(l.disk, l.wantedSince.Add(attachTimeout))
	default:
		const format = "timed out waiting for external-attacher of %s CSI driver to attach volume %s"
		c.fail(ctx, l, failed+fmt.Sprintf(format, l.disk.Driver, l.disk.Handle))
	}
	return nil
}

// holderOf returns a link to another node that keeps a disk from being attached to this one, or nil.
func (c *controller) holderOf(l *link, links []*link) *link {
	modes := l.volume.Spec.AccessModes
	if slices.Contains(modes, corev1.ReadWriteMany) || slices.Contains(modes, corev1.ReadOnlyMany) {
		return nil
	}
	for _, other := range links {
		if other != l && c.attachments.Get(other.key()) != nil {
			return other
		}
	}
	return nil
}

// conflictMessage names only the Pods in the volume's own namespace, and counts the others.
func (c *controller) conflictMessage(l, holder *link) string {
	topic, exclusive := "Multi-Attach error", " and can't be attached to another"
	if c.rt.Release().AtLeast(37) {
		topic, exclusive = "Waiting for detach", ", waiting on detach before it can be attached to another node"
	}
	message := fmt.Sprintf("%s for volume %q Volume is already ", topic, l.volume.Name)
	var names, users []string
	for _, pod := range holder.pods {
		if pod.Namespace == l.pods[0].Namespace {
			names = append(names, pod.Name)
		}
	}
	if len(names) > 0 {
		users = append(users, "pod(s) "+strings.Join(names, ", "))
	}
	if elsewhere := len(holder.pods) - len(names); elsewhere > 0 {
		users = append(users, fmt.Sprintf("%d pod(s) in different namespaces", elsewhere))
	}
	if len(users) == 0 {
		return message + "exclusively attached to one node" + exclusive
	}
	return message + "used by " + strings.Join(users, " and ")
}

// fail tells each of a link's Pods, once, why its disk is not attached.
func (c *controller) fail(ctx context.Context, l *link, message string) {
	// A conflict is reported once, however its holders change, and not to the Pods that come later.
	kind, _, isConflict := strings.Cut(message, " Volume is already ")
	if isConflict && l.failure == kind {
		return
	}
	if l.failure != kind {
		l.failure, l.told = kind, sets.Set[types.UID]{}
	}
	for _, pod := range l.pods {
		if !l.told.Has(pod.UID) {
			l.told.Insert(pod.UID)
			c.events.Warning(ctx, pod, "FailedAttachVolume", "%s", message)
		}
	}
}

func (c *controller) finishAttaching(ctx context.Context, l *link) {
	node := c.nodes.Get(reconcile.Key{Name: l.node})
	if node == nil || !c.note(node, l.disk, true) {
		return
	}
	for _, pod := range l.pods {
		c.events.Normal(ctx, pod, "SuccessfulAttachVolume", "AttachVolume.Attach succeeded for volume %q ", l.volume.Name)
	}
	l.failure, l.wantedSince = "", time.Time{}
}

func (c *controller) detach(ctx context.Context, l *link) error {
	c.link(l.disk, l.node) // This reads whether the disk is in use, even if its PV is gone.
	a, node := c.attachments.Get(l.key()), c.nodes.Get(reconcile.Key{Name: l.node})
	now := c.rt.Clock().Now()
	// An attach that the driver has not answered cannot be called off until it times out.
	if due := l.wantedSince.Add(attachTimeout); a != nil && !a.Status.Attached && a.Status.AttachError == nil && due.After(now) {
		c.queue.AddAt(l.disk, due)
		return nil
	}
	if a != nil && l.inUse && !isOutOfService(node) {
		if l.unwantedSince.IsZero() {
			l.unwantedSince = now
		}
		if due := l.unwantedSince.Add(unmountTimeout); due.After(now) {
			c.queue.AddAt(l.disk, due)
			return nil
		}
		if node != nil && nodes.Readiness(node) == corev1.ConditionTrue {
			return nil
		}
	}
	// The Node goes first, so that its kubelet mounts nothing that is being detached.
	if node != nil {
		if c.note(node, l.disk, false); l.disk.IsAttachedTo(node) {
			return nil
		}
	}
	if a == nil {
		c.unlink(l)
		return nil
	}
	if a.DeletionTimestamp != nil {
		return nil
	}
	return client.Delete(ctx, c.cluster, a, metav1.DeleteOptions{})
}
