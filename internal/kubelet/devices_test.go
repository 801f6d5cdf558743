package kubelet

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
)

// runsCommands stands for a runtime that really runs the containers that have a command.
type runsCommands struct{ Processes }

func (runsCommands) Runs(spec *corev1.Container) bool { return len(spec.Command) > 0 }

func TestOnlySimulatedContainersGetDevices(t *testing.T) {
	pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app"}}}}
	claim := &resourcev1.ResourceClaim{}
	claim.Status.ReservedFor = []resourcev1.ResourceClaimConsumerReference{{UID: pod.UID}}
	claim.Status.Allocation = &resourcev1.AllocationResult{}
	claim.Status.Allocation.Devices.Results = []resourcev1.DeviceRequestAllocationResult{{Driver: "gpu.example.com"}}
	s := &podSync{kubelets: &kubelets{processes: runsCommands{}}, pod: pod}
	if problem := s.deviceClaimProblem(claim, false); problem != "" {
		t.Errorf("a simulated Pod is refused: %s", problem)
	}
	pod.Spec.Containers[0].Command = []string{"sleep"}
	if problem := s.deviceClaimProblem(claim, false); !strings.HasPrefix(problem, "DRA driver gpu.example.com is not registered") {
		t.Errorf("a Pod that really runs gets %q, want the driver to be named", problem)
	}
}
