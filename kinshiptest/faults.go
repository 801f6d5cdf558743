package kinshiptest

import (
	"context"
	"testing"

	"kinship.dev/kinship/internal/apiserver/faults"
	"kinship.dev/kinship/internal/controlplane/controls"
)

// A Fault is one that InjectFault has armed.
type Fault struct {
	cluster *Cluster
	armed   *faults.Armed
}

// InjectFault arms a fault for the client with a user name. The fault is written as `kinship explore` reports it, such as
// "lost-reply verb=create resource=jobs".
func (c *Cluster) InjectFault(t testing.TB, user, fault string) *Fault {
	t.Helper()
	armed, err := c.cluster.ArmFault(controls.ArmFault{Client: user, Fault: fault})
	check(t, "inject the fault", err)
	return &Fault{c, armed}
}

// Wait returns once the fault has fired. The test fails after the timeout of WaitFor.
func (f *Fault) Wait(t testing.TB) {
	t.Helper()
	check(t, "wait for the fault", f.cluster.cluster.AwaitFault(context.Background(), f.armed, f.cluster.timeout))
}

// Clear ends the fault. After a crash, stop the operator first, and start it again afterwards.
func (f *Fault) Clear(testing.TB) { f.armed.Clear() }
