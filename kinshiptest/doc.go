// Package kinshiptest gives each test of an operator a Kubernetes cluster of its own, with the garbage
// collector, the workload controllers, simulated nodes, admission webhooks and RBAC. A cluster starts
// in milliseconds and shares nothing, so tests may be parallel.
//
//	func TestSite(t *testing.T) {
//		t.Parallel()
//		cluster := kinshiptest.Start(t, kinshiptest.WithManifests("config/crd", "config/rbac", "config/webhook"))
//		startOperator(t, cluster.ServiceAccountConfig(t, "system", "controller-manager"), cluster.WebhookServer(t))
//		cluster.WaitForWebhooks(t)
//
//		site := createSite(t, cluster.Config())
//		cluster.WaitFor(t, func() error { return checkReady(site) })
//		cluster.DeleteWithoutLeaks(t, site)
//	}
//
// A method that takes a [testing.TB] reports a failure by calling its Fatal, so call it on that test's
// goroutine. Subtests may share a cluster, each passing its own t.
//
// # Waiting
//
// [Cluster.Settle] returns when the cluster's own controllers have nothing left to do. It is exact, so
// after it a test can assert at once, even that something has not happened. But your operator is only a
// client: Settle cannot know that an event is on its way to the operator's cache, that a key waits in its
// queue, or that it is reconciling. For all that the operator does, and all that follows from that, use
// [Cluster.WaitFor].
//
// # Time
//
// The cluster's clock runs with the wall clock, so an operator that compares timestamps with time.Now
// works as it does in production. [Cluster.Advance] puts the cluster ahead, and runs the timers on the way.
// It does not move time.Now or the operator's own timers, such as RequeueAfter: an operator that must see
// the jump reads the time from [Cluster.Clock].
//
// # Pods and nodes
//
// No container runs. A Pod whose restart policy is Always becomes ready at once, and any other succeeds at
// once. [Cluster.ScriptPods] chooses other outcomes, and [Cluster.LoseNode] cuts off a node.
//
// # When a test fails
//
// It prints the ownership tree of all that was created after Start, and why anything in it is stuck. Under
// go test -artifacts it also saves the cluster as cluster.yaml in the test's artifact folder, for
// kinship tree --from, kinship why --from and kinship up --from.
package kinshiptest
