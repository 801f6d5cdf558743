package controlplane

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship/internal/storage/datadir"
	"kinship.dev/kinship/internal/storage/etcd"
)

func ok[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	condition := func(context.Context) (bool, error) { return holds(), nil }
	err := wait.PollUntilContextTimeout(t.Context(), 5*time.Millisecond, time.Minute, true, condition)
	if err != nil {
		t.Fatalf("waited in vain until %s", what)
	}
}

func startEtcd(t *testing.T) *clientv3.Client {
	dir := ok(datadir.Open(t.Context(), t.TempDir(), datadir.DefaultQuota))
	t.Cleanup(func() { check(t, dir.Close()) })
	return dir.Location().Client
}

// link is one replica's connection to etcd, on which a test can hold up a write or the watch.
type link struct {
	clientv3.KV
	clientv3.Watcher
	trap atomic.Pointer[trap]
	loss atomic.Pointer[loss]

	// cut is held while no watch may start.
	cut      sync.Mutex
	endWatch context.CancelFunc
}

type trap struct {
	key              string
	sprung, released chan struct{}
}

// setTrap holds up the next write to a key that ends so.
func (l *link) setTrap(key string) *trap {
	held := &trap{key, make(chan struct{}), make(chan struct{})}
	l.trap.Store(held)
	return held
}

// holdWrite runs write until it sends a key that ends so, and returns what lets it go on, and returns its error.
func (l *link) holdWrite(key string, write func() error) (finish func() error) {
	held, result := l.setTrap(key), make(chan error, 1)
	go func() { result <- write() }()
	select {
	case <-held.sprung:
	case err := <-result:
		result <- err
	}
	return func() error {
		close(held.released)
		return <-result
	}
}

type loss struct {
	key  string
	lost chan clientv3.Txn
}

// loseWrite fails the next write to a key that contains this, and hands it over unsent.
func (l *link) loseWrite(key string) <-chan clientv3.Txn {
	next := &loss{key, make(chan clientv3.Txn, 1)}
	l.loss.Store(next)
	return next.lost
}

type lostTxn struct {
	clientv3.Txn
	lost chan<- clientv3.Txn
}

func (t lostTxn) Else(operations ...clientv3.Op) clientv3.Txn {
	return lostTxn{t.Txn.Else(operations...), t.lost}
}

func (t lostTxn) Commit() (*clientv3.TxnResponse, error) {
	t.lost <- t.Txn
	return nil, context.DeadlineExceeded
}

func (l *link) Txn(ctx context.Context) clientv3.Txn { return &heldTxn{Txn: l.KV.Txn(ctx), link: l} }

type heldTxn struct {
	clientv3.Txn
	link       *link
	conditions []clientv3.Cmp
}

func (t *heldTxn) If(conditions ...clientv3.Cmp) clientv3.Txn {
	t.Txn, t.conditions = t.Txn.If(conditions...), conditions
	return t
}

func (t *heldTxn) Then(operations ...clientv3.Op) clientv3.Txn {
	held := t.link.trap.Load()
	if held != nil && strings.HasSuffix(string(operations[0].KeyBytes()), held.key) && t.link.trap.CompareAndSwap(held, nil) {
		close(held.sprung)
		<-held.released
	}
	next := t.link.loss.Load()
	if next != nil && strings.Contains(string(operations[0].KeyBytes()), next.key) && t.link.loss.CompareAndSwap(next, nil) {
		// It has to outlive its writer's context.
		return lostTxn{t.link.KV.Txn(context.Background()).If(t.conditions...).Then(operations...), next.lost}
	}
	return t.Txn.Then(operations...)
}

func (l *link) Watch(ctx context.Context, key string, options ...clientv3.OpOption) clientv3.WatchChan {
	l.cut.Lock()
	defer l.cut.Unlock()
	ctx, l.endWatch = context.WithCancel(ctx)
	return l.Watcher.Watch(ctx, key, options...)
}

func (l *link) cutWatch() (restore func()) {
	l.cut.Lock()
	l.endWatch()
	return l.cut.Unlock
}

type replica struct {
	*Cluster
	kubernetes.Interface
	*link
	dynamic dynamic.Interface
}

func configOn(client *clientv3.Client, shared bool) (Config, *link) {
	config, l := DefaultConfig(), &link{KV: client.KV, Watcher: client.Watcher}
	config.Etcd = &etcd.Location{Client: &clientv3.Client{KV: l, Watcher: l}, Prefix: etcd.DefaultPrefix, Shared: shared}
	return config, l
}

func startOn(t *testing.T, client *clientv3.Client, shared bool, adjust ...func(*Config)) replica {
	config, l := configOn(client, shared)
	for _, change := range adjust {
		change(&config)
	}
	cluster := ok(Start(t.Context(), config))
	t.Cleanup(func() { check(t, cluster.Stop()) })
	return replica{cluster, kubernetes.NewForConfigOrDie(cluster.Config()), l, dynamic.NewForConfigOrDie(cluster.Config())}
}

// startPair returns two replicas of one cluster.
func startPair(t *testing.T, adjust ...func(*Config)) (leader, follower replica) {
	client := startEtcd(t)
	leader = startOn(t, client, true, adjust...)
	eventually(t, "the first replica leads", leader.leads)
	return leader, startOn(t, client, true, adjust...)
}

func (r replica) leads() bool { return r.runtime.Load() != nil }

func (r replica) createConfigMap(ctx context.Context, namespace, name string, owners ...*corev1.ConfigMap) (*corev1.ConfigMap, error) {
	created := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
	for _, owner := range owners {
		ref := metav1.OwnerReference{APIVersion: "v1", Kind: "ConfigMap", Name: owner.Name, UID: owner.UID}
		created.OwnerReferences = append(created.OwnerReferences, ref)
	}
	return r.CoreV1().ConfigMaps(namespace).Create(ctx, created, metav1.CreateOptions{})
}

var (
	definitions = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
	widgets     = schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "widgets"}
)

func (r replica) create(ctx context.Context, resource schema.GroupVersionResource, manifest string) error {
	obj := &unstructured.Unstructured{}
	err := yaml.Unmarshal([]byte(manifest), obj)
	if err == nil {
		_, err = r.dynamic.Resource(resource).Namespace(obj.GetNamespace()).Create(ctx, obj, metav1.CreateOptions{})
	}
	return err
}

const (
	widget           = `{apiVersion: example.com/v1, kind: Widget, metadata: {name: first}}`
	widgetDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {plural: widgets, kind: Widget}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`
)
