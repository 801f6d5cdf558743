package kubelet_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kubelet/kubelettest"
)

const (
	hold     = "metadata: {finalizers: [example.com/hold]}"
	withInit = "initContainers: [{name: proxy, image: 'proxy:1', restartPolicy: Always}, {name: setup, image: 'setup:1'}]"

	restartsAll = `containers: [{name: app, image: 'app:1', restartPolicy: Never,
		restartPolicyRules: [{action: RestartAllContainers, exitCodes: {operator: In, values: [42]}}]}]`
)

// TestScripts follows one Pod through time: each step waits, and then expects a state.
func TestScripts(t *testing.T) {
	type step struct {
		wait time.Duration
		want string
	}
	const s = time.Second
	for name, test := range map[string]struct {
		script, spec string
		steps        []step
	}{
		"server":        {"", "", []step{{0, "Running ready app=running"}, {time.Hour, "Running ready app=running"}}},
		"task":          {"", "restartPolicy: OnFailure", []step{{0, "Succeeded app=0"}}},
		"failing task":  {"exit-code=7", "restartPolicy: Never", []step{{0, "Failed app=7"}}},
		"never ready":   {"ready=false", "", []step{{0, "Running app=running"}}},
		"unknown phase": {"phase=Unknown", "", []step{{0, "Unknown app=running"}}},
		"bad image":     {"image-pull=fail", "", []step{{0, "Pending app=ImagePullBackOff"}}},
		"delays": {"start-delay=1500ms ready-delay=1s run-time=2s", "restartPolicy: Never", []step{
			{1400 * time.Millisecond, "Pending app=ContainerCreating"}, {100 * time.Millisecond, "Running app=running"},
			{s, "Running ready app=running"}, {900 * time.Millisecond, "Running ready app=running"}, {100 * time.Millisecond, "Succeeded app=0"},
		}},
		"crash loop": {"exit-code=1", "restartPolicy: OnFailure", []step{
			{9 * s, "Running app=CrashLoopBackOff*1"}, {s, "Running app=CrashLoopBackOff*2"}, {19 * s, "Running app=CrashLoopBackOff*2"},
			{s, "Running app=CrashLoopBackOff*3"}, {40 * s, "Running app=CrashLoopBackOff*4"}, {80 * s, "Running app=CrashLoopBackOff*5"},
			{160 * s, "Running app=CrashLoopBackOff*6"}, {300 * s, "Running app=CrashLoopBackOff*7"},
		}},
		"long runs need no back-off": {"run-time=10m", "", []step{
			{600 * s, "Running ready app=running*1"}, {600 * s, "Running ready app=running*2"},
		}},
		"restart of all containers": {"init-run-time=2s run-time=5s exit-code=42", withInit + ", " + restartsAll, []step{
			{2 * s, "Running ready proxy=running setup=0 app=running"},
			{5 * s, "Running proxy=RestartingAllContainers setup=RestartingAllContainers app=RestartingAllContainers"},
			{s, "Running proxy=running*1 setup=running*1 app=RestartingAllContainers"},
			{2 * s, "Running ready proxy=running*1 setup=0*1 app=running*1"},
		}},
		"restart of all containers, again and again": {"exit-code=42", "restartPolicy: Never, " + restartsAll, []step{
			{0, "Running app=RestartingAllContainers"}, {s, "Running app=RestartingAllContainers*1"},
		}},
		"no restart of all containers": {"exit-code=1", "restartPolicy: Never, " + restartsAll, []step{{0, "Failed app=1"}}},
		"restart rule": {"exit-code=42", "restartPolicy: Never, containers: [{name: app, image: 'app:1', restartPolicy: Never," +
			" restartPolicyRules: [{action: Restart, exitCodes: {operator: In, values: [42]}}]}]", []step{{0, "Running app=CrashLoopBackOff*1"}}},
		"init and sidecar": {"init-run-time=5s run-time=5s", "restartPolicy: Never, " + withInit, []step{
			{0, "Pending proxy=running setup=running app=PodInitializing"}, {5 * s, "Running ready proxy=running setup=0 app=running"},
			{5 * s, "Succeeded proxy=0 setup=0 app=0"},
		}},
		"init fails for good": {"init-exit-code=2", "restartPolicy: Never, " + withInit, []step{
			{0, "Failed proxy=0 setup=2 app=PodInitializing"},
		}},
		"init is retried": {"init-exit-code=2", withInit, []step{
			{10 * s, "Pending proxy=running setup=CrashLoopBackOff*2 app=PodInitializing"},
		}},
		"deadline": {"", "activeDeadlineSeconds: 60", []step{{59 * s, "Running ready app=running"}, {s, "Failed app=0"}}},
	} {
		t.Run(name, func(t *testing.T) {
			c := kubelettest.Start(t)
			c.Run("pod", test.script, test.spec)
			for _, step := range test.steps {
				c.Advance(step.wait)
				c.Expect("pod", step.want)
			}
		})
	}
}

func TestPlainPodCostsFewWrites(t *testing.T) {
	c := kubelettest.Start(t)
	watcher := clustertest.Must(c.Pods.Watch(t.Context(), metav1.ListOptions{}))
	defer watcher.Stop()
	c.Run("web", "", withInit)
	c.Delete("web")
	var phases []corev1.PodPhase
	for change := range watcher.ResultChan() {
		if change.Type == watch.Deleted {
			break
		}
		phases = append(phases, change.Object.(*corev1.Pod).Status.Phase)
	}
	// Created, bound, ready, terminating and stopped. The confirming delete may show its grace of zero.
	want := []corev1.PodPhase{"Pending", "Pending", "Running", "Running", "Succeeded"}
	if !slices.Equal(phases, want) && !slices.Equal(phases, append(want, "Succeeded")) {
		t.Errorf("the writes show the phases %v, want %v", phases, want)
	}
	c.ExpectEvent("web", "Started", "Container started")
	c.ExpectEvent("web", "Killing", "Stopping container app")
}

func TestShutdown(t *testing.T) {
	c := kubelettest.Start(t)
	scripts := map[string]string{"slow": "shutdown-delay=10s", "deaf": "shutdown-delay=1h", "busy": "run-time=1h", "late": "start-delay=1h"}
	for name, script := range scripts {
		c.Run(name, script, withInit)
		c.PatchPod(name, hold)
		c.Delete(name)
	}
	c.Expect("busy", "Failed terminating proxy=0 setup=0 app=143")
	c.Expect("late", "Failed terminating proxy=0 setup=0 app=137")
	c.Advance(9 * time.Second)
	c.Expect("slow", "Running ready terminating proxy=running setup=0 app=running")
	c.Advance(time.Second)
	c.Expect("slow", "Succeeded terminating proxy=0 setup=0 app=0")
	c.Advance(19 * time.Second)
	c.Expect("deaf", "Running ready terminating proxy=running setup=0 app=running")
	c.Advance(time.Second)
	c.Expect("deaf", "Failed terminating proxy=0 setup=0 app=137")
	c.PatchPod("deaf", "metadata: {finalizers: null}")
	c.Expect("deaf", "gone")
}

func TestShorterGraceCutsShutdownShort(t *testing.T) {
	c := kubelettest.Start(t)
	c.Run("deaf", "shutdown-delay=1h", "")
	c.Delete("deaf")
	c.Settled(nil, c.Pods.Delete(t.Context(), "deaf", *metav1.NewDeleteOptions(2)))
	c.Advance(2 * time.Second)
	c.Expect("deaf", "gone")
}

func TestPodWaitsForWhatItUses(t *testing.T) {
	c := kubelettest.Start(t)
	c.Run("web", "", `volumes: [{name: login, secret: {secretName: login}}, {name: extra, configMap: {name: absent, optional: true}}],
		containers: [{name: app, image: 'app:1', volumeMounts: [{name: login, mountPath: /login}, {name: extra, mountPath: /extra}],
		env: [{name: MODE, valueFrom: {configMapKeyRef: {name: settings, key: mode}}}]}]`)
	c.Expect("web", "Pending app=ContainerCreating")
	c.ExpectEvent("web", "FailedMount", `MountVolume.SetUp failed for volume "login" : secret "login" not found`)
	login := kubelettest.Decode[corev1.Secret]("metadata: {name: login}")
	c.Settled(c.CoreV1().Secrets("default").Create(t.Context(), login, metav1.CreateOptions{}))
	c.Expect("web", "Pending app=CreateContainerConfigError")
	c.ExpectEvent("web", "Failed", `Error: configmap "settings" not found`)
	configMaps, settings := c.CoreV1().ConfigMaps("default"), kubelettest.Decode[corev1.ConfigMap]("metadata: {name: settings}")
	c.Settled(configMaps.Create(t.Context(), settings, metav1.CreateOptions{}))
	c.ExpectEvent("web", "Failed", "couldn't find key mode in ConfigMap default/settings")
	settings.BinaryData = map[string][]byte{"mode": []byte("fast")}
	c.Settled(configMaps.Update(t.Context(), settings, metav1.UpdateOptions{}))
	c.Expect("web", "Pending app=CreateContainerConfigError")
	settings.Data, settings.BinaryData = map[string]string{"mode": "fast"}, nil
	c.Settled(configMaps.Update(t.Context(), settings, metav1.UpdateOptions{}))
	c.Expect("web", "Running ready app=running")
}

func TestRunningPodFollowsChanges(t *testing.T) {
	c := kubelettest.Start(t)
	c.Run("web", "image-pull=fail", `readinessGates: [{conditionType: example.com/open}],
		containers: [{name: app, image: 'app:1', resources: {requests: {cpu: 1}}}]`)
	c.ExpectEvent("web", "Failed", "Error: ErrImagePull")
	c.PatchPod("web", "metadata: {annotations: null}")
	c.ExpectCondition("web", corev1.PodReady, "False ReadinessGatesNotReady")
	c.PatchPod("web", "status: {conditions: [{type: example.com/open, status: 'True'}]}", "status")
	c.Expect("web", "Running ready app=running")
	c.PatchPod("web", "spec: {containers: [{name: app, image: 'app:2'}]}")
	c.Expect("web", "Running ready app=running*1")
	c.PatchPod("web", "spec: {containers: [{name: app, resources: {requests: {cpu: 2}}}]}", "resize")
	if status := c.Pod("web").Status.ContainerStatuses[0]; status.Image != "app:2" || status.Resources.Requests.Cpu().Value() != 2 {
		t.Errorf("the container's status is %+v, want the new image and size", status)
	}
	c.PatchPod("web", "spec: {ephemeralContainers: [{name: debug, image: 'shell:1'}]}", "ephemeralcontainers")
	c.PatchPod("web", "metadata: {annotations: {kinship.dev/ready: 'false'}}")
	c.Expect("web", "Running app=running*1 debug=running")
	c.ExpectCondition("web", corev1.PodReady, "False ContainersNotReady")
}

func TestInlineVolumeWaitsForItsDriver(t *testing.T) {
	c := kubelettest.Start(t)
	c.Run("web", "", `volumes: [{name: s, csi: {driver: example.com}}],
		containers: [{name: app, image: 'app:1', volumeMounts: [{name: s, mountPath: /s}]}]`)
	c.Expect("web", "Pending app=ContainerCreating")
	driver := kubelettest.Decode[storagev1.CSIDriver]("metadata: {name: example.com}, spec: {volumeLifecycleModes: [Ephemeral]}")
	c.Settled(c.StorageV1().CSIDrivers().Create(t.Context(), driver, metav1.CreateOptions{}))
	c.Expect("web", "Running ready app=running")
}

func TestOverwrittenStatusIsCorrected(t *testing.T) {
	c := kubelettest.Start(t)
	c.Run("web", "", "")
	address := c.Pod("web").Status.PodIP
	c.PatchPod("web", "status: {podIP: null, podIPs: null, containerStatuses: null, conditions: [{type: Ready, status: 'False'}]}", "status")
	c.Advance(9 * time.Second)
	c.Expect("web", "Running")
	c.Advance(time.Second)
	c.Expect("web", "Running ready app=running")
	if got := c.Pod("web").Status.PodIP; got != address {
		t.Errorf("the address is %s, want %s", got, address)
	}
	c.PatchPod("web", "status: {phase: Failed}", "status")
	c.Advance(time.Minute)
	if got := c.Pod("web").Status.Phase; got != corev1.PodFailed {
		t.Errorf("the Pod has left its final phase for %s", got)
	}
}

func TestSimulatedPullHasItsEvents(t *testing.T) {
	c := kubelettest.Start(t)
	c.Run("web", "", "imagePullSecrets: [{name: absent}], containers: [{name: app, image: app}]")
	c.Expect("web", "Running ready app=running")
	c.ExpectEvent("web", "FailedToRetrieveImagePullSecret", "(absent)")
	c.ExpectEvent("web", "Pulling", `Pulling image "app"`)
	c.ExpectEvent("web", "Pulled", `Successfully pulled image "app" in 0s (0s including waiting). Image size: 0 bytes.`)
}

func TestAddresses(t *testing.T) {
	c := kubelettest.Start(t)
	c.Run("restored", "", "schedulerName: other")
	c.PatchPod("restored", "status: {podIP: 10.244.0.2}", "status")
	c.Run("plain", "", "")
	c.Run("host", "", "hostNetwork: true, nodeName: node-2")
	if plain, host := c.Pod("plain").Status.PodIP, c.Pod("host").Status.PodIP; plain != "10.244.0.3" || host != "10.0.0.2" {
		t.Errorf("the addresses are %s and %s, want the first free one and the node's", plain, host)
	}
}

func TestMalformedNodeAnnotationIsNamed(t *testing.T) {
	c := kubelettest.Start(t)
	c.PatchNode("node-1", "metadata: {annotations: {kinship.dev/unreachable: 'yes'}}")
	c.ExpectEvent("node-1", "InvalidAnnotation", `kinship.dev/unreachable="yes"`)
}
