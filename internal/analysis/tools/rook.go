package tools

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/finalizers"
)

// This file follows pkg/operator/ceph in rook/rook: each controller's deletion, and its dependents.go.

const rookGroup = "ceph.rook.io"

func cephKind(name string) schema.GroupKind {
	return schema.GroupKind{Group: rookGroup, Kind: "Ceph" + name}
}

func rook() Tool {
	programs := []string{"rook-ceph-operator"}
	return Tool{
		Finalizers: []Finalizer{{
			Rule:     finalizers.Rule{Remover: "Rook", Waits: "what depends on it to be deleted"},
			Programs: programs, Cleanup: (*Set).cephCleanup,
			Applies: func(kind schema.GroupKind, finalizer string) bool {
				return kind.Group == rookGroup && finalizer == strings.ToLower(kind.Kind)+"."+rookGroup
			},
		}, {
			Rule:     finalizers.Rule{Name: rookGroup + "/disaster-protection", Remover: "Rook", Waits: "the CephCluster to be deleted"},
			Programs: programs, Cleanup: (*Set).monitorRecordCleanup,
		}},
		Fields: map[schema.GroupKind]string{
			cephKind("Cluster"):   "spec.external.enable spec.cleanupPolicy.confirmation spec.cleanupPolicy.allowUninstallWithVolumes",
			cephKind("BlockPool"): "spec.name", cephKind("BlockPoolRadosNamespace"): "spec.blockPoolName",
			cephKind("Filesystem"):               "spec.preserveFilesystemOnDelete spec.preservePoolsOnDelete",
			cephKind("FilesystemSubVolumeGroup"): "spec.filesystemName",
			cephKind("ObjectStore"):              "spec.preservePoolsOnDelete spec.zone.name",
			cephKind("ObjectStoreUser"):          "spec.store", cephKind("ObjectZone"): "spec.preservePoolsOnDelete",
		},
	}
}

// cephSpec holds the fields of all the kinds.
type cephSpec struct {
	Name          string
	External      struct{ Enable bool }
	CleanupPolicy struct {
		Confirmation              string
		AllowUninstallWithVolumes bool
	}
	PreserveFilesystemOnDelete, PreservePoolsOnDelete bool
}

func readCeph(obj *snapshot.Object) cephSpec {
	var body struct{ Spec cephSpec }
	obj.Decode(&body)
	return body.Spec
}

func (spec cephSpec) wipesDisks() bool {
	return spec.CleanupPolicy.Confirmation == "yes-really-destroy-data"
}

func (s *Set) cephCleanup(obj *snapshot.Object, _ string) (c Cleanup) {
	clusters := s.snap.In(cephKind("Cluster"), obj.Namespace)
	switch {
	case obj.Is(cephKind("Cluster")):
		c = s.cephClusterCleanup(obj)
	case len(clusters) == 0 && s.snap.Sees(cephKind("Cluster"), obj.Namespace),
		len(clusters) > 0 && clusters[0].Terminating && readCeph(clusters[0]).wipesDisks():
		return c // Rook just removes the finalizer.
	default:
		c = s.cephPartCleanup(obj)
	}
	// Only Ceph knows of buckets, and of images and subvolumes that have no PV.
	blocked := trueCondition(obj, "DeletionIsBlocked", "PoolDeletionIsBlocked", "RadosNamespaceDeletionIsBlocked")
	if obj.Terminating && blocked != "" && len(c.Waits) == 0 {
		c.Blocked = &Block{
			Reason: "Rook guards its data, and has set the condition " + blocked,
			Remedy: "If the deletion is intended, remove what that condition names.",
		}
	}
	return c
}

func (s *Set) cephClusterCleanup(cluster *snapshot.Object) (c Cleanup) {
	for _, kind := range strings.Fields(`BlockPool RBDMirror Filesystem FilesystemMirror ObjectStore ObjectStoreUser ObjectZone
		ObjectZoneGroup ObjectRealm NFS Client BucketTopic BucketNotification FilesystemSubVolumeGroup BlockPoolRadosNamespace`) {
		c.await(s.snap.In(cephKind(kind), cluster.Namespace), Wait{Reason: "depends on the Ceph cluster"})
	}
	c.Unseen = []*snapshot.Gap{s.snap.Unseen(cephKind("BlockPool"), cluster.Namespace)}
	spec := readCeph(cluster)
	if !spec.CleanupPolicy.AllowUninstallWithVolumes {
		s.awaitCephVolumes(&c, cluster.Namespace, "clusterID", cluster.Namespace)
	}
	switch {
	case spec.External.Enable:
		c.Leaves = "the external Ceph cluster"
	case spec.wipesDisks():
		c.Destroys = &Loss{
			What: "all of Ceph's data, since Rook wipes the disks", Data: true, Remedy: "clear its spec.cleanupPolicy.confirmation",
		}
	default:
		c.Destroys = &Loss{What: "the Ceph cluster: its data stays on the hosts' disks, but its daemons and keys are deleted", Data: true}
	}
	return c
}

// cephPartCleanup is the cleanup of a pool, a filesystem, or another part of a Ceph cluster that exists.
func (s *Set) cephPartCleanup(obj *snapshot.Object) (c Cleanup) {
	spec, forced := readCeph(obj), strings.EqualFold(obj.Annotations["rook.io/force-deletion"], "true")
	awaitUsers := func(kind string, path ...string) {
		c.await(s.naming(cephKind(kind), obj.Namespace, obj.Name, path...), Wait{Reason: "depends on the " + obj.Kind})
		c.Unseen = append(c.Unseen, s.snap.Unseen(cephKind(kind), obj.Namespace))
	}
	destroyUnless := func(preserved bool, what, field string) {
		if preserved {
			c.Leaves = what
		} else {
			c.Destroys = &Loss{What: what + ", with any data", Data: true, Remedy: "set its spec." + field + " to true"}
		}
	}
	switch strings.TrimPrefix(obj.Kind, "Ceph") {
	case "BlockPool":
		awaitUsers("BlockPoolRadosNamespace", "spec", "blockPoolName")
		if !forced {
			s.awaitCephVolumes(&c, obj.Namespace, "pool", cmp.Or(spec.Name, obj.Name))
		}
		c.Destroys = &Loss{What: "its pool in Ceph, with any data", Data: true}
	case "Filesystem":
		awaitUsers("FilesystemSubVolumeGroup", "spec", "filesystemName")
		s.awaitCephVolumes(&c, obj.Namespace, "fsName", obj.Name)
		destroyUnless(spec.PreserveFilesystemOnDelete || spec.PreservePoolsOnDelete, "its filesystem in Ceph", "preserveFilesystemOnDelete")
	case "ObjectStore":
		awaitUsers("ObjectStoreUser", "spec", "store")
		destroyUnless(spec.PreservePoolsOnDelete, "its pools in Ceph", "preservePoolsOnDelete")
	case "ObjectZone":
		awaitUsers("ObjectStore", "spec", "zone", "name")
		destroyUnless(spec.PreservePoolsOnDelete, "its pools in Ceph", "preservePoolsOnDelete")
	case "BlockPoolRadosNamespace", "FilesystemSubVolumeGroup":
		c.Destroys = &Loss{What: "its counterpart in Ceph, once that is empty"}
		if forced {
			c.Destroys = &Loss{What: "the volumes in it", Data: true, Remedy: "remove its annotation rook.io/force-deletion"}
		}
	default:
		c.Destroys = &Loss{What: "what Rook made for it in Ceph"}
	}
	return c
}

// awaitCephVolumes adds the PVs of the Ceph cluster in a namespace that have a volume attribute.
func (s *Set) awaitCephVolumes(c *Cleanup, namespace, attribute, value string) {
	kind := snapshot.For[*corev1.PersistentVolume]()
	c.Unseen = append(c.Unseen, s.snap.Unseen(kind, ""))
	c.await(s.index("Ceph volumes", kind, func(obj *snapshot.Object) (keys []string) {
		if volume, ok := snapshot.As[*corev1.PersistentVolume](obj); ok && volume.Spec.CSI != nil &&
			strings.HasSuffix(volume.Spec.CSI.Driver, ".csi.ceph.com") {
			attributes := volume.Spec.CSI.VolumeAttributes
			for _, key := range []string{"clusterID", "pool", "fsName"} {
				keys = append(keys, attributes["clusterID"]+"/"+key+"="+attributes[key])
			}
		}
		return keys
	})[namespace+"/"+attribute+"="+value], Wait{Reason: "keeps its data there", Harm: "The cluster loses the volume's data."})
}

// monitorRecordCleanup is the cleanup of the Secret and the ConfigMap that hold the monitors' keys and addresses.
func (s *Set) monitorRecordCleanup(obj *snapshot.Object, _ string) Cleanup {
	const clusterFinalizer = "cephcluster." + rookGroup
	kind := cephKind("Cluster")
	c := Cleanup{
		Unseen:   []*snapshot.Gap{s.snap.Unseen(kind, obj.Namespace)},
		Skipping: "Without it, Rook cannot bring back the Ceph cluster from the data on its disks. Save a copy first.",
	}
	clusters := slices.DeleteFunc(slices.Clone(s.snap.In(kind, obj.Namespace)), func(cluster *snapshot.Object) bool {
		return !slices.Contains(cluster.Finalizers, clusterFinalizer)
	})
	c.await(clusters, Wait{Reason: "needs it to reach its monitors", Until: clusterFinalizer})
	if len(clusters) == 0 && c.Unseen[0] == nil {
		c.Blocked = &Block{Reason: "Rook removes the finalizer only while it deletes the CephCluster, which is gone", Failing: true}
	}
	return c
}
