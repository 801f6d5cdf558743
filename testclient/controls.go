package testclient

import (
	"strings"
	"testing"
	"time"
)

const (
	waitTimeout  = 10 * time.Second
	pollInterval = 10 * time.Millisecond
)

// Settle returns when the cluster's own controllers have finished reacting to all completed writes and to the current time.
// It does not wait for your operator.
func (c *Cluster) Settle(t testing.TB) {
	t.Helper()
	c.Run(t, "settle")
}

// SettleWith is like Settle, but also waits until a client has gone quiet. user is its name, such as
// "system:serviceaccount:system:controller-manager", or "*" for all clients. The server cannot see the client's timers or work
// queues, so assert after it that something has not happened, and use WaitFor for what must.
func (c *Cluster) SettleWith(t testing.TB, user string) {
	t.Helper()
	c.Run(t, "settle", "--client="+user)
}

// WaitFor calls condition until it returns nil. After 10 s the test fails with the last error.
func (c *Cluster) WaitFor(t testing.TB, condition func() error) {
	t.Helper()
	deadline := time.Now().Add(waitTimeout)
	for err := condition(); err != nil; err = condition() {
		if time.Now().After(deadline) {
			t.Fatalf("testclient: still waiting after %v: %v", waitTimeout, err)
		}
		time.Sleep(pollInterval)
	}
}

// Advance puts the cluster's clock forward, and settles at each of its controllers' timers on the way. It moves neither
// time.Now nor the operator's timers.
func (c *Cluster) Advance(t testing.TB, d time.Duration) {
	t.Helper()
	c.Run(t, "advance", "--", d.String())
}

// Now returns the time on the cluster's clock, in whole seconds.
func (c *Cluster) Now(t testing.TB) time.Time {
	t.Helper()
	now, err := time.Parse(time.RFC3339, strings.TrimSpace(c.Run(t, "clock")))
	if err != nil {
		t.Fatalf("testclient: read the clock: %v", err)
	}
	return now
}

// Pods selects the Pods that match all of the fields that are set. The zero value selects every Pod.
type Pods struct {
	Namespace, Name string
	// Labels is a label selector, such as "app=web,tier!=cache".
	Labels string
	// Image must equal the image of a container or init container, as written in the Pod's spec.
	Image string
}

// ScriptPods makes the selected Pods, and those created later, follow a script, and then settles. Each setting is one of the
// kinship.dev/ annotations of simulation without that prefix, such as "exit-code=1" or "ready-delay=30s". The latest script
// that selects a Pod wins, and an empty one restores the default.
func (c *Cluster) ScriptPods(t testing.TB, pods Pods, settings ...string) {
	t.Helper()
	args := []string{"script", "--pod=" + pods.Name, "--selector=" + pods.Labels, "--image=" + pods.Image}
	if pods.Namespace != "" {
		args = append(args, "--namespace="+pods.Namespace)
	}
	c.Run(t, append(append(args, "--"), settings...)...)
}

// LoseNode makes a node unreachable, and then settles. The nodes are named node-1, node-2 and node-3.
func (c *Cluster) LoseNode(t testing.TB, name string) {
	t.Helper()
	c.Run(t, "lose-node", "--", name)
}

// RestoreNode makes a lost node reachable again, and then settles.
func (c *Cluster) RestoreNode(t testing.TB, name string) {
	t.Helper()
	c.Run(t, "restore-node", "--", name)
}

// CheckLeaks fails the test unless an owner that it has deleted, given as "site/blog", goes within 10 s, along with all that it
// owned and every object created after it. except has patterns of Kind/namespace/name for objects that may stay, such as
// "Secret/default/backup-*". namespace is ignored for a cluster-scoped owner.
func (c *Cluster) CheckLeaks(t testing.TB, namespace, owner string, except ...string) {
	t.Helper()
	args := []string{"leaks", "--namespace=" + namespace}
	for _, pattern := range except {
		args = append(args, "--except="+pattern)
	}
	c.Run(t, append(args, "--", owner)...)
}

// RequestReport returns, for each user that has made a request, what RBAC refused, which granted rules were never used, the
// writes that changed nothing, conflicts, and hot loops. For JSON, use Run with "requests", "-o", "json".
func (c *Cluster) RequestReport(t testing.TB) string {
	t.Helper()
	return c.Run(t, "requests")
}
