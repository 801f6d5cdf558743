//go:build linux

package process

import (
	"context"
	"maps"
	"os"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kubelet"
	"kinship.dev/kinship/internal/kubelet/process/downward"
	"kinship.dev/kinship/internal/kubelet/serviceproxy"
	"kinship.dev/kinship/internal/reconcile"
)

// cluster is the runtime's view of the cluster, through the controllers that are running now.
type cluster struct {
	kubelet.Kubelets
	client   client.Client
	pods     *reconcile.Cache[*corev1.Pod]
	nodes    *reconcile.Cache[*corev1.Node]
	services *reconcile.Cache[*corev1.Service]
	proxy    *serviceproxy.Proxy
	// stale has the Pods whose projected volumes may be out of date.
	stale *reconcile.Queue[types.UID]
}

// Attach makes the runtime follow a cluster. Processes carry on from one Attach to the next.
func (r *Runtime) Attach(rt *reconcile.Runtime, kubelets kubelet.Kubelets) {
	c := &cluster{
		Kubelets: kubelets, client: rt.Client(client.APIServer()), proxy: r.attachNetwork(rt),
		pods: reconcile.CacheOf[*corev1.Pod](rt), nodes: reconcile.CacheOf[*corev1.Node](rt), services: reconcile.CacheOf[*corev1.Service](rt),
	}
	c.stale = reconcile.NewQueue(rt, "kubelet", func(ctx context.Context, uid types.UID) error {
		if p := r.pod(uid); p != nil {
			return p.refreshVolumes(ctx)
		}
		return nil
	})
	c.pods.OnChange(func(old, object *corev1.Pod) {
		switch p := r.pod(reconcile.Latest(old, object).UID); {
		case object == nil:
			c.stale.CancelTimer(old.UID)
		case p == nil:
		case pods.IsFinished(object):
			r.running.Go(p.release)
		case old == nil || changesDownwardAPI(old, object):
			c.stale.Add(object.UID)
		}
	})
	rt.OnMetadata(func(change client.Change) {
		if change.Kind != catalog.For[*corev1.ConfigMap]() && change.Kind != catalog.For[*corev1.Secret]() {
			return
		}
		for _, p := range r.allPods() {
			if p.projects(change.Object) {
				c.stale.Add(p.object.UID)
			}
		}
	})
	reconcile.CacheOf[*corev1.PersistentVolume](rt).OnChange(r.volumeChanged)
	reconcile.NewQueue(rt, "kubelet", func(context.Context, struct{}) error { return r.sweep(c) }).Add(struct{}{})
	r.cluster.Store(c)
}

func changesDownwardAPI(old, object *corev1.Pod) bool {
	return old.Generation != object.Generation || !maps.Equal(old.Labels, object.Labels) || !maps.Equal(old.Annotations, object.Annotations)
}

// sweep forgets the Pods that went while the runtime was not following the cluster.
func (r *Runtime) sweep(c *cluster) error {
	folders, err := os.ReadDir(r.path(podsFolder))
	unseen := sets.Set[types.UID]{}
	for _, folder := range folders {
		unseen.Insert(types.UID(folder.Name()))
	}
	for _, p := range r.allPods() {
		unseen.Insert(p.object.UID)
	}
	for _, object := range c.pods.All() {
		unseen.Delete(object.UID)
	}
	for uid := range unseen {
		r.Forget(uid)
	}
	return err
}

// latest returns a Pod as it is now, or nil if it has gone.
func (c *cluster) latest(object *corev1.Pod) *corev1.Pod {
	if latest := c.pods.Get(reconcile.KeyOf(object)); latest != nil && latest.UID == object.UID {
		return latest
	}
	return nil
}

// sourceFor gives a ConfigMap's binaryData only if it is for files.
func (c *cluster) sourceFor(ctx context.Context, object *corev1.Pod, forFiles bool) downward.Source {
	source := downward.Source{Pod: object}
	if host := c.nodes.Get(reconcile.Key{Name: object.Spec.NodeName}); host != nil {
		source.Allocatable = host.Status.Allocatable
	}
	source.Secret = func(name string) (map[string][]byte, error) {
		secret, err := client.Get[*corev1.Secret](ctx, c.client, object.Namespace, name)
		if err != nil {
			return nil, err
		}
		return secret.Data, nil
	}
	source.ConfigMap = func(name string) (map[string][]byte, error) {
		configMap, err := client.Get[*corev1.ConfigMap](ctx, c.client, object.Namespace, name)
		if err != nil {
			return nil, err
		}
		data := map[string][]byte{}
		if forFiles {
			maps.Copy(data, configMap.BinaryData)
		}
		for key, text := range configMap.Data {
			data[key] = []byte(text)
		}
		return data, nil
	}
	return source
}
