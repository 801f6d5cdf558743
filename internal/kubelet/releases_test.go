package kubelet_test

import (
	"testing"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/kubelet/kubelettest"
)

func TestAContainersStartIsWordedAsTheReleaseDoes(t *testing.T) {
	for version, messages := range map[string]map[string]string{
		"1.34": {"Pulled": "already present on machine", "Created": "Created container: app", "Started": "Started container app"},
		"1.35": {"Pulled": "on machine and can be accessed by the pod", "Created": "Container created", "Started": "Container started"},
	} {
		c := kubelettest.Start(t, kinship.WithKubernetesVersion(version))
		for _, name := range []string{"first", "second"} {
			c.Run(name, "", "nodeName: node-1, containers: [{name: app, image: 'app:1'}]")
		}
		for reason, message := range messages {
			c.ExpectEvent("second", reason, message)
		}
	}
}

func TestAPodReportsItsOwnResourcesFrom136(t *testing.T) {
	const spec = `containers: [{name: a, image: 'app:1', resources: {requests: {cpu: 100m}, limits: {cpu: 1}}},
		{name: b, image: 'app:1', resources: {requests: {cpu: 200m}, limits: {cpu: 1}}}]`
	c := kubelettest.Start(t, kinship.WithKubernetesVersion("1.35"))
	c.Run("web", "", spec)
	if status := c.Pod("web").Status; status.Resources != nil || status.AllocatedResources != nil {
		t.Errorf("as 1.35, the Pod has %v and %v", status.Resources, status.AllocatedResources)
	}

	c = kubelettest.Start(t, kinship.WithKubernetesVersion("1.36"))
	expect := func(requests string) {
		t.Helper()
		status := c.Pod("web").Status
		if status.Resources == nil || status.Resources.Requests.Cpu().String() != requests || status.Resources.Limits.Cpu().String() != "2" ||
			status.AllocatedResources.Cpu().String() != requests {
			t.Errorf("the Pod has %v and %v, want requests of %s", status.Resources, status.AllocatedResources, requests)
		}
	}
	c.Run("web", "", spec)
	expect("300m")
	c.PatchPod("web", "spec: {containers: [{name: a, resources: {requests: {cpu: 500m}}}]}", "resize")
	expect("700m")
}
