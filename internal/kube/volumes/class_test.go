package volumes_test

import (
	"testing"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/kube/volumes"
)

func TestBuiltInClassYieldsToADefaultOfTheSameAge(t *testing.T) {
	marked := map[string]string{volumes.DefaultClassAnnotation: "true"}
	classes := []*storagev1.StorageClass{
		{ObjectMeta: metav1.ObjectMeta{Name: volumes.BuiltInClass, Annotations: marked}, Provisioner: volumes.SimulatedProvisioner},
		{ObjectMeta: metav1.ObjectMeta{Name: "zfs", Annotations: marked}},
	}
	for count, want := range []string{"", "standard", "zfs"} {
		if got := volumes.DefaultClass(classes[:count]); got != want {
			t.Errorf("of the first %d classes, the default is %q, want %q", count, got, want)
		}
	}
}
