package testclient

import (
	"strings"
	"testing"
)

// A Fault is one that InjectFault has armed.
type Fault struct {
	cluster *Cluster
	id      string
}

// InjectFault arms a fault for the client with a user name. The fault is written as `kinship explore` reports it, such as
// "lost-reply verb=create resource=jobs".
func (c *Cluster) InjectFault(t testing.TB, user, fault string) *Fault {
	t.Helper()
	return &Fault{c, strings.TrimSpace(c.Run(t, "fault", "arm", "--client="+user, "--", fault))}
}

// Wait returns once the fault has fired. After 10 s the test fails.
func (f *Fault) Wait(t testing.TB) {
	t.Helper()
	f.cluster.Run(t, "fault", "wait", f.id)
}

// Clear ends the fault. After a crash, stop the operator first, and start it again afterwards.
func (f *Fault) Clear(t testing.TB) {
	t.Helper()
	f.cluster.Run(t, "fault", "clear", f.id)
}
