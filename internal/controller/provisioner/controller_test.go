package provisioner_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kube/volumes"
)

type cluster struct {
	*clustertest.Cluster
	t *testing.T
}

func start(t *testing.T) cluster { return cluster{clustertest.Start(t), t} }

var (
	oneGi = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	once  = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
)

func (c cluster) claim(name string, spec corev1.PersistentVolumeClaimSpec) {
	spec.AccessModes, spec.Resources.Requests = once, oneGi
	claim := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}
	clustertest.Must(c.CoreV1().PersistentVolumeClaims("default").Create(c.t.Context(), claim, metav1.CreateOptions{}))
}

// newDefault creates a default class for the simulated provisioner, whose name sorts before "standard".
func (c cluster) newDefault(class storagev1.StorageClass) {
	class.Name, class.Provisioner = "own", volumes.SimulatedProvisioner
	class.Annotations = map[string]string{volumes.DefaultClassAnnotation: "true"}
	clustertest.Must(c.StorageV1().StorageClasses().Create(c.t.Context(), &class, metav1.CreateOptions{}))
}

func (c cluster) deleteClaim(name string) {
	c.ok(c.CoreV1().PersistentVolumeClaims("default").Delete(c.t.Context(), name, metav1.DeleteOptions{}))
}

func (c cluster) ok(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

// expect compares the phase and size of each settled claim, and then of each volume.
func (c cluster) expect(want string) {
	c.t.Helper()
	c.Settle()
	var claims, disks []string
	for _, claim := range clustertest.Must(c.CoreV1().PersistentVolumeClaims("default").List(c.t.Context(), metav1.ListOptions{})).Items {
		claims = append(claims, fmt.Sprint(claim.Status.Phase, "/", claim.Status.Capacity.Storage()))
	}
	for _, volume := range clustertest.Must(c.CoreV1().PersistentVolumes().List(c.t.Context(), metav1.ListOptions{})).Items {
		disks = append(disks, fmt.Sprint(volume.Status.Phase, "/", volume.Spec.Capacity.Storage()))
	}
	if got := fmt.Sprint(claims, disks); got != want {
		c.t.Fatalf("claims and volumes are %s, want %s", got, want)
	}
}

func TestDefaultClassMakesAndDeletesVolumes(t *testing.T) {
	c := start(t)
	c.claim("data", corev1.PersistentVolumeClaimSpec{})
	c.expect("[Bound/1Gi] [Bound/1Gi]")
	c.deleteClaim("data")
	c.expect("[] []")
}

func TestClaimTakesADefaultClassThatComesLaterAndGrows(t *testing.T) {
	c := start(t)
	c.ok(c.StorageV1().StorageClasses().Delete(t.Context(), "standard", metav1.DeleteOptions{}))
	c.claim("data", corev1.PersistentVolumeClaimSpec{})
	c.expect("[Pending/0] []")
	c.newDefault(storagev1.StorageClass{ReclaimPolicy: ptr.To(corev1.PersistentVolumeReclaimRetain), AllowVolumeExpansion: ptr.To(true)})
	c.expect("[Bound/1Gi] [Bound/1Gi]")
	grow := []byte(`{"spec": {"resources": {"requests": {"storage": "3Gi"}}}}`)
	claims := c.CoreV1().PersistentVolumeClaims("default")
	clustertest.Must(claims.Patch(t.Context(), "data", types.MergePatchType, grow, metav1.PatchOptions{}))
	c.expect("[Bound/3Gi] [Bound/3Gi]")
	c.deleteClaim("data")
	c.expect("[] [Released/3Gi]")
}

func TestDelayedClaimIsProvisionedOnceItHasANode(t *testing.T) {
	c := start(t)
	c.newDefault(storagev1.StorageClass{VolumeBindingMode: ptr.To(storagev1.VolumeBindingWaitForFirstConsumer)})
	c.claim("data", corev1.PersistentVolumeClaimSpec{})
	c.expect("[Pending/0] []")
	clustertest.Must(c.CoreV1().Pods("default").Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "db"},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{Name: "db", Image: "db:1"}},
			Volumes: []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"},
			}}},
		},
	}, metav1.CreateOptions{}))
	c.expect("[Bound/1Gi] [Bound/1Gi]")
}

func TestCloneWaitsForItsSource(t *testing.T) {
	c := start(t)
	source := &corev1.TypedLocalObjectReference{Kind: "PersistentVolumeClaim", Name: "data"}
	c.claim("copy", corev1.PersistentVolumeClaimSpec{DataSource: source})
	c.expect("[Pending/0] []")
	c.claim("data", corev1.PersistentVolumeClaimSpec{})
	c.expect("[Bound/1Gi Bound/1Gi] [Bound/1Gi Bound/1Gi]")
}

func TestRecycledVolumeServesClaimsOneByOneAndKeepsItsFiles(t *testing.T) {
	c, file := start(t), filepath.Join(t.TempDir(), "kept")
	c.ok(os.WriteFile(file, nil, 0o600))
	for _, name := range []string{"a", "b"} {
		c.claim(name, corev1.PersistentVolumeClaimSpec{StorageClassName: ptr.To("")})
	}
	c.expect("[Pending/0 Pending/0] []")
	clustertest.Must(c.CoreV1().PersistentVolumes().Create(t.Context(), &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: "disk"},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: oneGi, AccessModes: once, PersistentVolumeReclaimPolicy: corev1.PersistentVolumeReclaimRecycle,
			PersistentVolumeSource: corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: filepath.Dir(file)}},
		},
	}, metav1.CreateOptions{}))
	c.expect("[Bound/1Gi Pending/0] [Bound/1Gi]")
	c.deleteClaim("a")
	c.expect("[Bound/1Gi] [Bound/1Gi]")
	c.deleteClaim("b")
	c.expect("[] [Available/1Gi]")
	_, err := os.Stat(file)
	c.ok(err)
}

func TestAttributesClassIsHeldWhileNamed(t *testing.T) {
	c := start(t)
	classes := c.StorageV1().VolumeAttributesClasses()
	clustertest.Must(classes.Create(t.Context(), &storagev1.VolumeAttributesClass{
		ObjectMeta: metav1.ObjectMeta{Name: "fast"}, DriverName: "simulated.kinship.dev", Parameters: map[string]string{"iops": "9000"},
	}, metav1.CreateOptions{}))
	c.claim("data", corev1.PersistentVolumeClaimSpec{VolumeAttributesClassName: ptr.To("fast")})
	c.ok(classes.Delete(t.Context(), "fast", metav1.DeleteOptions{}))
	c.expect("[Bound/1Gi] [Bound/1Gi]")
	_, err := classes.Get(t.Context(), "fast", metav1.GetOptions{})
	c.ok(err)
	c.deleteClaim("data")
	c.expect("[] []")
	if _, err := classes.Get(t.Context(), "fast", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("the class that nothing names: got %v, want not found", err)
	}
}
