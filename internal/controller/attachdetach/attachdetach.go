// Package attachdetach attaches CSI volumes to the nodes whose Pods use them, through VolumeAttachments, and detaches them again.
package attachdetach

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kube/volumes"
	"kinship.dev/kinship/internal/reconcile"
)

type attachment = storagev1.VolumeAttachment

// Config says which CSI drivers Kinship answers for, besides its own.
type Config struct {
	// AssumeDrivers makes every attach and detach succeed, as if each driver ran.
	AssumeDrivers bool
}

type controller struct {
	rt      *reconcile.Runtime
	cluster client.Client
	events  *reconcile.Recorder
	queue   *reconcile.Queue[volumes.Disk]

	pods        *reconcile.Cache[*corev1.Pod]
	nodes       *reconcile.Cache[*corev1.Node]
	claims      *reconcile.Cache[*corev1.PersistentVolumeClaim]
	volumes     *reconcile.Cache[*corev1.PersistentVolume]
	drivers     *reconcile.Cache[*storagev1.CSIDriver]
	attachments *reconcile.Cache[*attachment]

	volumesByDisk, volumesByDriver         *reconcile.Index[*corev1.PersistentVolume]
	attachmentsByVolume, attachmentsByNode *reconcile.Index[*attachment]
	usersByNode                            *reconcile.Index[*corev1.Pod]

	// mu guards the two maps, which event handlers use too.
	mu sync.Mutex
	// users has the names of the Pods that need each PVC attached.
	users map[reconcile.Key]sets.Set[string]
	// diskOf has the disk of each link, by the name of its VolumeAttachment. A PV may be deleted before its disk is detached.
	diskOf map[string]volumes.Disk

	// links belongs to the queue, which is serial. It has each disk's links, by node.
	links map[volumes.Disk]map[string]*link
	// unreported belongs to the queue too. It says, by node, whether each disk is attached, where the Node does not say so yet.
	unreported map[string]map[corev1.UniqueVolumeName]bool
}

// Register adds the controller to a runtime, with the attacher of the drivers that are simulated.
func Register(rt *reconcile.Runtime, config Config) {
	c := &controller{
		rt: rt, cluster: rt.Client(client.Controller("attachdetach-controller")),
		pods: reconcile.CacheOf[*corev1.Pod](rt), nodes: reconcile.CacheOf[*corev1.Node](rt),
		claims: reconcile.CacheOf[*corev1.PersistentVolumeClaim](rt), volumes: reconcile.CacheOf[*corev1.PersistentVolume](rt),
		drivers: reconcile.CacheOf[*storagev1.CSIDriver](rt), attachments: reconcile.CacheOf[*attachment](rt),
		users: map[reconcile.Key]sets.Set[string]{}, diskOf: map[string]volumes.Disk{}, links: map[volumes.Disk]map[string]*link{},
		unreported: map[string]map[corev1.UniqueVolumeName]bool{},
	}
	c.events = rt.Recorder(c.cluster, "attachdetach-controller")
	c.queue = reconcile.NewQueue(rt, "attachdetach", c.reconcile).Serial()
	c.index()
	c.pods.OnChange(c.onPod)
	c.nodes.OnChange(c.onNode)
	c.attachments.OnChange(c.onAttachment)
	c.claims.OnChange(func(old, claim *corev1.PersistentVolumeClaim) {
		c.enqueueVolume(reconcile.Latest(old, claim).Spec.VolumeName)
	})
	c.volumes.OnChange(func(old, volume *corev1.PersistentVolume) { c.enqueue(reconcile.Latest(old, volume)) })
	c.drivers.OnChange(func(old, driver *storagev1.CSIDriver) {
		for _, volume := range c.volumesByDriver.Get(reconcile.Latest(old, driver).Name) {
			c.enqueue(volume)
		}
	})
	registerAttacher(rt, config)
}

func (c *controller) index() {
	c.volumesByDisk = c.volumes.NewIndex(func(volume *corev1.PersistentVolume) string {
		if disk, ok := volumes.DiskOf(volume); ok {
			return string(disk.Name())
		}
		return ""
	})
	c.volumesByDriver = c.volumes.NewIndex(func(volume *corev1.PersistentVolume) string {
		disk, _ := volumes.DiskOf(volume)
		return disk.Driver
	})
	c.attachmentsByVolume = c.attachments.NewIndex(volumeNameOf)
	c.attachmentsByNode = c.attachments.NewIndex(func(a *attachment) string { return a.Spec.NodeName })
	c.usersByNode = c.pods.NewIndex(func(pod *corev1.Pod) string {
		if len(claimsToAttach(pod)) == 0 {
			return ""
		}
		return pod.Spec.NodeName
	})
}

func volumeNameOf(a *attachment) string {
	if name := a.Spec.Source.PersistentVolumeName; name != nil {
		return *name
	}
	return ""
}

// claimsToAttach returns the PVCs that a Pod, which may be nil, needs on its node.
func claimsToAttach(pod *corev1.Pod) []string {
	if pod == nil || pod.Spec.NodeName == "" || pods.IsFinished(pod) {
		return nil
	}
	return volumes.ClaimNames(pod)
}

func (c *controller) onPod(old, pod *corev1.Pod) {
	before, after := claimsToAttach(old), claimsToAttach(pod)
	if len(before) == len(after) && (len(after) == 0 || old.UID == pod.UID) {
		return // A Pod's volumes never change.
	}
	c.mu.Lock()
	for _, name := range before {
		key := reconcile.Key{Namespace: old.Namespace, Name: name}
		if c.users[key].Delete(old.Name).Len() == 0 {
			delete(c.users, key)
		}
	}
	for _, name := range after {
		key := reconcile.Key{Namespace: pod.Namespace, Name: name}
		if c.users[key] == nil {
			c.users[key] = sets.Set[string]{}
		}
		c.users[key].Insert(pod.Name)
	}
	c.mu.Unlock()
	c.enqueueClaimsOf(old)
	c.enqueueClaimsOf(pod)
}

func (c *controller) onNode(old, node *corev1.Node) {
	name := reconcile.Latest(old, node).Name
	if old == nil || node == nil || volumes.HasManagedAttach(old) != volumes.HasManagedAttach(node) ||
		nodes.Readiness(old) != nodes.Readiness(node) || isOutOfService(old) != isOutOfService(node) {
		for _, pod := range c.usersByNode.Get(name) {
			c.enqueueClaimsOf(pod)
		}
		for _, a := range c.attachmentsByNode.Get(name) {
			c.onAttachment(nil, a)
		}
		return
	}
	for released := range sets.New(old.Status.VolumesInUse...).Delete(node.Status.VolumesInUse...) {
		if disk, ok := volumes.DiskNamed(released); ok {
			c.queue.Add(disk)
		}
	}
}

func isOutOfService(node *corev1.Node) bool {
	return node != nil && nodes.HasTaint(node, corev1.TaintNodeOutOfService)
}

func (c *controller) onAttachment(old, a *attachment) {
	a = reconcile.Latest(old, a)
	c.mu.Lock()
	disk, known := c.diskOf[a.Name]
	c.mu.Unlock()
	if known {
		c.queue.Add(disk)
	} else {
		c.enqueueVolume(volumeNameOf(a))
	}
}

func (c *controller) enqueueClaimsOf(pod *corev1.Pod) {
	for _, name := range claimsToAttach(pod) {
		if claim := c.claims.Get(reconcile.Key{Namespace: pod.Namespace, Name: name}); claim != nil {
			c.enqueueVolume(claim.Spec.VolumeName)
		}
	}
}

func (c *controller) enqueueVolume(name string) { c.enqueue(c.volumes.Get(reconcile.Key{Name: name})) }

func (c *controller) enqueue(volume *corev1.PersistentVolume) {
	if disk, ok := volumes.DiskOf(volume); ok {
		c.queue.Add(disk)
	}
}
