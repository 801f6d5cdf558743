package testclient_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"kinship.dev/kinship/testclient"
)

func TestControlsActOnTheCluster(t *testing.T) {
	cluster := testclient.Start(t, "--example", "shop")
	before := cluster.Now(t)
	cluster.Advance(t, time.Hour)
	if passed := cluster.Now(t).Sub(before); passed < time.Hour {
		t.Errorf("the clock moved by %v", passed)
	}
	expect := func(want string) {
		t.Helper()
		if got := cluster.Run(t, "why", "pod/db-0"); !strings.Contains(got, want) {
			t.Errorf("why lacks %q:\n%s", want, got)
		}
	}
	cluster.ScriptPods(t, testclient.Pods{Namespace: "default", Name: "db-0"}, "ready=false")
	expect("which is not ready")
	for _, node := range []string{"node-1", "node-2", "node-3"} {
		cluster.LoseNode(t, node)
		defer cluster.RestoreNode(t, node)
	}
	expect("node-unreachable")
}

func TestAFailedStartGivesTheCause(t *testing.T) {
	_, err := testclient.Launch(t.TempDir(), "--kubernetes-version", "1.2")
	if err == nil || !strings.Contains(err.Error(), "1.34") {
		t.Errorf("the error is %v", err)
	}
}

// failing is a test whose failure and output are kept.
type failing struct {
	testing.TB
	output strings.Builder
}

func (f *failing) Failed() bool                    { return true }
func (f *failing) Logf(format string, args ...any) { fmt.Fprintf(&f.output, format+"\n", args...) }

func (f *failing) Fatalf(format string, args ...any) {
	f.Logf(format, args...)
	runtime.Goexit()
}

func TestAFailurePrintsRefusalsAndTheTree(t *testing.T) {
	test, kubeconfig := &failing{}, ""
	t.Run("failing", func(t *testing.T) {
		test.TB = t
		cluster := testclient.Start(test, "--example", "shop")
		kubeconfig = cluster.Kubeconfig()
		unprivileged := cluster.ServiceAccountKubeconfig(t, "default", "default")
		ended := make(chan struct{})
		go func() {
			defer close(ended)
			cluster.Run(test, "why", "deployment/web", "--kubeconfig", unprivileged)
		}()
		<-ended
	})
	for _, want := range []string{"RBAC refused system:serviceaccount:default:default", "StatefulSet/db"} {
		if !strings.Contains(test.output.String(), want) {
			t.Errorf("the output lacks %q:\n%s", want, &test.output)
		}
	}
	if _, err := os.Stat(filepath.Dir(kubeconfig)); err == nil {
		t.Error("the kubeconfig's folder is left")
	}
}

func TestAFaultFiresForItsClient(t *testing.T) {
	cluster := testclient.Start(t)
	fault := cluster.InjectFault(t, "admin", "error verb=list resource=secrets")
	cluster.Run(t, "tree") // It lists every resource, and goes on without those that fail.
	fault.Wait(t)
	fault.Clear(t)
	if listed := cluster.Run(t, "fault", "list"); strings.Contains(listed, "secrets") {
		t.Errorf("the fault is still there:\n%s", listed)
	}
}
