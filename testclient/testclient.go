// Package testclient gives each test its own Kubernetes cluster, by starting the kinship program. It has no dependencies, so it
// works with any version of client-go or controller-runtime.
//
//	func TestSite(t *testing.T) {
//		cluster := testclient.Start(t, "--apply", "config/crd", "--apply", "config/rbac")
//		startOperator(t, cluster.ServiceAccountKubeconfig(t, "system", "controller-manager"))
//		createSite(t, cluster.Kubeconfig())
//		cluster.WaitFor(t, checkReady)
//		deleteSite(t, cluster.Kubeconfig())
//		cluster.CheckLeaks(t, "default", "site/blog")
//	}
//
// The program is the one that the environment variable KINSHIP names, or else the kinship on PATH. A method that takes a
// [testing.TB] reports failure by calling its Fatal. A failed test prints what RBAC refused, and the cluster's ownership tree.
package testclient

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Cluster is one test's cluster. Its methods are safe for concurrent use.
type Cluster struct {
	program, kubeconfig string

	server *exec.Cmd
	// lifeline is the server's standard input. The cluster stops when it closes, even if the test's process is killed.
	lifeline io.Closer
	log      bytes.Buffer
}

// Start returns a new cluster that is ready and settled. flags are those of `kinship run`, such as "--apply", "config/crd".
// The cluster stops when t ends, after any cleanup functions that were registered later.
func Start(t testing.TB, flags ...string) *Cluster {
	t.Helper()
	c, err := Launch(t.TempDir(), flags...)
	if err != nil {
		t.Fatalf("testclient: %v", err)
	}
	t.Cleanup(func() {
		t.Helper()
		if t.Failed() {
			c.reportFailure(t)
		}
		if err := c.Stop(); err != nil {
			t.Errorf("testclient: %v", err)
		} else if c.log.Len() > 0 {
			t.Logf("testclient: the cluster logged:\n%s", &c.log)
		}
	})
	return c
}

// Launch is Start for code that has no test, such as TestMain. It writes the kubeconfig in dir. The caller must call Stop.
func Launch(dir string, flags ...string) (*Cluster, error) {
	c := &Cluster{program: os.Getenv("KINSHIP"), kubeconfig: filepath.Join(dir, "kubeconfig")}
	if c.program == "" {
		c.program = "kinship"
	}
	// kinship starts cat once the cluster is ready, and stops when cat does. So a line comes back at the first, and closing
	// the input causes the second.
	args := append(append([]string{"run", "--kubeconfig", c.kubeconfig}, flags...), "--", "cat")
	c.server = exec.Command(c.program, args...)
	c.server.Stderr = &c.log
	input, inputErr := c.server.StdinPipe()
	output, outputErr := c.server.StdoutPipe()
	if err := errors.Join(inputErr, outputErr); err != nil {
		return nil, err
	}
	c.lifeline = input
	if err := c.server.Start(); err != nil {
		return nil, fmt.Errorf("start kinship, which must be on PATH or named by KINSHIP: %w", err)
	}
	_, err := io.WriteString(input, "\n")
	if err == nil {
		_, err = output.Read(make([]byte, 1))
	}
	if err != nil {
		if exit := c.Stop(); exit != nil {
			err = exit
		}
		return nil, fmt.Errorf("start the cluster: %w", err)
	}
	return c, nil
}

// Stop ends a cluster from Launch, and returns once its process has exited.
func (c *Cluster) Stop() error {
	_ = c.lifeline.Close() // Wait reports what matters.
	if err := c.server.Wait(); err != nil {
		return fmt.Errorf("%w: %s", err, strings.TrimSpace(c.log.String()))
	}
	return nil
}

// Kubeconfig returns the path of the administrator's kubeconfig.
func (c *Cluster) Kubeconfig() string { return c.kubeconfig }

// ServiceAccountKubeconfig returns the path of a kubeconfig that acts as a ServiceAccount, which must exist. Run the operator
// with it, so that a missing RBAC rule fails in the test as it would in production.
func (c *Cluster) ServiceAccountKubeconfig(t testing.TB, namespace, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubeconfig")
	if err := os.WriteFile(path, []byte(c.Run(t, "kubeconfig", "--namespace", namespace, "--", name)), 0o600); err != nil {
		t.Fatalf("testclient: %v", err)
	}
	return path
}

// Run runs any command of kinship on the cluster, such as "why", "namespace/shop", and returns what it printed.
func (c *Cluster) Run(t testing.TB, args ...string) string {
	t.Helper()
	printed, err := c.run(args...)
	if err != nil {
		t.Fatalf("testclient: %v", err)
	}
	return printed
}

func (c *Cluster) run(args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(c.program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "KUBECONFIG="+c.kubeconfig), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("kinship %s: %w\n%s%s", strings.Join(args, " "), err, &stdout, &stderr)
	}
	return stdout.String(), nil
}

func (c *Cluster) reportFailure(t testing.TB) {
	t.Helper()
	for _, args := range [][]string{{"requests", "--refused"}, {"tree", "--all-namespaces"}} {
		if printed, err := c.run(args...); err != nil {
			t.Logf("testclient: %v", err)
		} else if printed != "" {
			t.Logf("testclient: kinship %s:\n%s", strings.Join(args, " "), printed)
		}
	}
}
