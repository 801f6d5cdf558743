package tools_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
	"kinship.dev/kinship/internal/analysis/why"
)

// A crowd is a target whose deletion reaches many copies of some objects. In each, # stands for the copy's number.
type crowd struct {
	name, program, target string
	once, each            []string
	// goes counts the objects of one copy that a plan of the target deletes, now or later.
	goes int
}

// item writes an object whose UID is its name.
func item(apiVersion, kind, name, metadata, body string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, metadata: {name: %s, uid: %[3]s, %s}, %s}\n", apiVersion, kind, name, metadata, body)
}

func crowds() []crowd {
	const (
		csi, capi  = "snapshot.storage.k8s.io/v1", "cluster.x-k8s.io/v1beta2"
		fleet      = "namespace: app, labels: {cluster.x-k8s.io/cluster-name: top}, "
		attached   = "finalizers: [external-attacher/disks]"
		terminated = "finalizers: [karpenter.sh/termination], "
	)
	ownedBy := func(apiVersion, kind, name string) string {
		return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %[3]s, blockOwnerDeletion: true}]",
			apiVersion, kind, name)
	}
	namespace := []string{item("v1", "Namespace", "app", "TARGET", "spec: {finalizers: [kubernetes]}")}
	return []crowd{
		{"snapshots", "snapshot-controller", "namespace/app", namespace, []string{
			item(csi, "VolumeSnapshot", "s#", "namespace: app, finalizers: [snapshot.storage.kubernetes.io/volumesnapshot-bound-protection]",
				"status: {boundVolumeSnapshotContentName: c#}"),
			item(csi, "VolumeSnapshotContent", "c#", "", "spec: {deletionPolicy: Delete, volumeSnapshotRef: {namespace: app, name: s#, uid: s#}}"),
		}, 2},
		{"attachments", "csi-attacher", "namespace/app", namespace, []string{
			item("v1", "Pod", "p#", "namespace: app", "spec: {nodeName: n#, volumes: [{name: v, persistentVolumeClaim: {claimName: c#}}]}"),
			item("v1", "PersistentVolume", "v#", attached, "spec: {claimRef: {namespace: app, name: c#, uid: c#}}"),
			item("storage.k8s.io/v1", "VolumeAttachment", "a#", attached, "spec: {nodeName: n#, source: {persistentVolumeName: v#}}"),
		}, 2},
		{"gateways", "envoy-gateway", "gatewayclass/top", []string{
			item("gateway.networking.k8s.io/v1", "GatewayClass", "top",
				"finalizers: [gateway-exists-finalizer.gateway.networking.k8s.io], TARGET", ""),
		}, []string{item("gateway.networking.k8s.io/v1", "Gateway", "g#", "namespace: app", "spec: {gatewayClassName: top}")}, 0},
		{"cluster-api", "cluster-api-controller", "cluster/top", []string{
			item(capi, "Cluster", "top", "namespace: app, finalizers: [cluster.cluster.x-k8s.io], TARGET", ""),
		}, []string{item(capi, "Machine", "m#", fleet+"finalizers: [machine.cluster.x-k8s.io], "+ownedBy(capi, "Cluster", "top"), "")}, 1},
		{"karpenter", "karpenter", "nodepool/top", []string{
			item("karpenter.sh/v1", "NodePool", "top", "finalizers: [foregroundDeletion], TARGET", ""),
		}, []string{
			item("karpenter.sh/v1", "NodeClaim", "c#", terminated+ownedBy("karpenter.sh/v1", "NodePool", "top"), "status: {nodeName: n#}"),
			item("v1", "Node", "n#", terminated, ""), item("v1", "Pod", "p#", "namespace: app", "spec: {nodeName: n#}"),
		}, 3},
		{"crossplane", "crossplane", "namespace/app", namespace, []string{
			item("example.com/v1", "Store", "c#", "namespace: app, finalizers: [finalizer.apiextensions.crossplane.io]",
				"spec: {resourceRef: {apiVersion: example.com/v1, kind: XStore, name: x#}}"),
			item("example.com/v1", "XStore", "x#", "finalizers: [composite.apiextensions.crossplane.io]", ""),
			item("s3.aws.upbound.io/v1", "Bucket", "b#",
				"finalizers: [finalizer.managedresource.crossplane.io], "+ownedBy("example.com/v1", "XStore", "x#"), ""),
		}, 3},
		{"rook", "rook-ceph-operator", "namespace/app", append([]string{
			item("ceph.rook.io/v1", "CephCluster", "top", "namespace: app, finalizers: [cephcluster.ceph.rook.io]", ""),
		}, namespace...), []string{
			item("ceph.rook.io/v1", "CephBlockPool", "p#", "namespace: app, finalizers: [cephblockpool.ceph.rook.io]", ""),
		}, 1},
	}
}

// read returns a snapshot with the given number of copies, and the target, to whose metadata it adds fields.
func (c crowd) read(t testing.TB, copies int, fields string) (*snapshot.Snapshot, *snapshot.Object) {
	t.Helper()
	var text strings.Builder
	text.WriteString(item("apps/v1", "Deployment", c.program, "namespace: system", "status: {readyReplicas: 1}"))
	text.WriteString(strings.ReplaceAll(strings.Join(c.once, ""), "TARGET", fields))
	for i := range copies {
		text.WriteString(strings.ReplaceAll(strings.Join(c.each, ""), "#", strconv.Itoa(i)))
	}
	snap := snapshottest.Complete(t, text.String())
	return snap, snapshottest.Object(t, snap, c.target)
}

func TestAPlanReachesEveryCopy(t *testing.T) {
	for _, c := range crowds() {
		lost := func(copies int) int {
			snap, target := c.read(t, copies, "")
			p := plan.Delete(snap, plan.Request{Targets: []*snapshot.Object{target}})
			return len(p.Deleted) + len(p.Stuck) + len(p.Later)
		}
		if got := lost(20) - lost(10); got != 10*c.goes {
			t.Errorf("%s: ten more copies lose %d more objects, want %d", c.name, got, 10*c.goes)
		}
	}
}

func TestWhatTheToolsReadIsReadFromALiveCluster(t *testing.T) {
	snap := snapshottest.Complete(t, "apiVersion: v1\nkind: List\nitems: []")
	wanted := " Pod Node PersistentVolume PersistentVolumeClaim VolumeAttachment PodDisruptionBudget "
	found := 0
	for _, kind := range snap.Kinds() {
		if strings.Contains(wanted, " "+kind.Name+" ") {
			if found++; !plan.Needs(nil).Bodies(kind) || !why.NeedsBody(kind) {
				t.Errorf("only the metadata of %s is read", kind)
			}
		}
	}
	if found != len(strings.Fields(wanted)) {
		t.Errorf("found %d of the kinds%s", found, wanted)
	}
}

func BenchmarkCleanups(b *testing.B) {
	for _, c := range crowds() {
		for _, copies := range []int{200, 2000} {
			b.Run(fmt.Sprint("plan/", c.name, "/", copies), func(b *testing.B) {
				snap, target := c.read(b, copies, "")
				for b.Loop() {
					plan.Delete(snap, plan.Request{Targets: []*snapshot.Object{target}})
				}
			})
			b.Run(fmt.Sprint("why/", c.name, "/", copies), func(b *testing.B) {
				snap, target := c.read(b, copies, "deletionTimestamp: '2020-01-01T00:00:00Z'")
				for b.Loop() {
					why.Explain(snap, target, why.Options{})
				}
			})
		}
	}
}
