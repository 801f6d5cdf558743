package resourcequota

import (
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/reconcile"
)

// cachedLookup is a quotausage.Lookup that reads the caches.
type cachedLookup struct {
	classes *reconcile.Cache[*resourcev1.DeviceClass]
	pods    *reconcile.Cache[*corev1.Pod]
}

func (l cachedLookup) DeviceClass(name string) *resourcev1.DeviceClass {
	return l.classes.Get(reconcile.Key{Name: name})
}

func (l cachedLookup) Pod(namespace, name string) *corev1.Pod {
	return l.pods.Get(reconcile.Key{Namespace: namespace, Name: name})
}

// followDeviceClasses charges claims for the extended resources of their classes, and counts every quota again when one changes.
func (c *controller) followDeviceClasses() {
	classes := reconcile.CacheOf[*resourcev1.DeviceClass](c.rt)
	c.lookup = cachedLookup{classes, reconcile.CacheOf[*corev1.Pod](c.rt)}
	resourceOf := func(class *resourcev1.DeviceClass) string {
		if class == nil {
			return ""
		}
		return ptr.Deref(class.Spec.ExtendedResourceName, "")
	}
	classes.OnChange(func(old, class *resourcev1.DeviceClass) {
		if resourceOf(old) == resourceOf(class) {
			return
		}
		for _, q := range c.quotas.All() {
			c.close(reconcile.KeyOf(q))
			c.queue.Add(reconcile.KeyOf(q))
		}
	})
}
