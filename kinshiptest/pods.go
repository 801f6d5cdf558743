package kinshiptest

import (
	"context"
	"strconv"
	"testing"
	"time"

	"kinship.dev/kinship/internal/controlplane/controls"
	"kinship.dev/kinship/internal/kube/podscript"
)

// Pods selects the Pods that match all of the fields that are set. The zero value selects every Pod.
type Pods struct {
	Namespace string
	// Name must match exactly, so it is no use for Pods with generated names.
	Name string
	// Labels is a label selector, such as "app=web,tier!=cache".
	Labels string
	// Image must equal the image of a container or init container, as written in the Pod's spec.
	Image string
}

// PodScript describes how a Pod's containers behave. With the zero value, they become ready immediately under the restart
// policy Always, and otherwise succeed immediately. Durations are measured on the cluster's clock.
type PodScript struct {
	// ImagePullFails keeps the containers in ErrImagePull and ImagePullBackOff.
	ImagePullFails bool
	// Each init container exits after InitRunTime, with InitExitCode.
	InitRunTime  time.Duration
	InitExitCode int
	// StartDelay keeps the containers in ContainerCreating before each start.
	StartDelay time.Duration
	// ReadyDelay is how long they run before they are ready, unless NeverReady is set.
	ReadyDelay time.Duration
	NeverReady bool
	// If either of these is set, the containers exit after RunTime with ExitCode. The restart policy then
	// applies: with an ExitCode of 1, a Deployment's Pods crash-loop and a Job's Pods fail.
	RunTime  time.Duration
	ExitCode int
	// ShutdownDelay is how long they take to stop, within the grace period.
	ShutdownDelay time.Duration
}

func (s PodScript) annotations() map[string]string {
	annotations := map[string]string{}
	set := func(name string, wanted bool, value string) {
		if wanted {
			annotations[podscript.Prefix+name] = value
		}
	}
	set("image-pull", s.ImagePullFails, "fail")
	set("init-run-time", s.InitRunTime != 0, s.InitRunTime.String())
	set("init-exit-code", s.InitExitCode != 0, strconv.Itoa(s.InitExitCode))
	set("start-delay", s.StartDelay != 0, s.StartDelay.String())
	set("ready-delay", s.ReadyDelay != 0, s.ReadyDelay.String())
	set("ready", s.NeverReady, "false")
	set("run-time", s.RunTime != 0 || s.ExitCode != 0, s.RunTime.String())
	set("exit-code", s.ExitCode != 0, strconv.Itoa(s.ExitCode))
	set("shutdown-delay", s.ShutdownDelay != 0, s.ShutdownDelay.String())
	return annotations
}

// ScriptPods makes the selected Pods follow a script, and then settles. It applies to existing Pods and to those created
// later, such as the Pods of a Deployment that the operator has not created yet. If several calls select a Pod, the last
// one wins, so an empty script restores the default behaviour.
//
// The script replaces the Pods' kinship.dev/ annotations. Pod templates do not change, so no rollout starts.
func (c *Cluster) ScriptPods(t testing.TB, pods Pods, script PodScript) {
	t.Helper()
	c.do(t, "script Pods", func(ctx context.Context) error {
		return c.cluster.ScriptPods(ctx, controls.ScriptPods{Pods: controls.Pods(pods), Script: script.annotations()})
	})
}
