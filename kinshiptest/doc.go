// Package kinshiptest gives each operator test its own Kubernetes cluster, with the garbage collector, the workload
// controllers, simulated nodes, admission webhooks and RBAC. A cluster starts in milliseconds and shares no state with
// other clusters, so tests can run in parallel.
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
// A method that takes a [testing.TB] reports failure by calling its Fatal, so call the method from that test's goroutine.
// Subtests can share a cluster, each passing its own t.
//
// # Waiting
//
// [Cluster.Settle] returns when the cluster's own controllers have nothing left to do. It is exact, so a test can assert
// right after it, even that something has not happened. It does not cover your operator, which is only a client: Settle
// cannot see an event on its way to the operator's informer, a key in its work queue, or a reconcile in progress. To wait
// for anything that depends on the operator, use [Cluster.WaitFor].
//
// # Time
//
// The cluster's clock follows the wall clock, so an operator that compares timestamps with time.Now works as it does in
// production. [Cluster.Advance] moves the cluster's clock forward, and fires its timers on the way. It does not affect
// time.Now or the operator's own timers, such as RequeueAfter. An operator that needs to see the jump must read the time
// from [Cluster.Clock].
//
// # Pods and nodes
//
// No containers run. A Pod with the restart policy Always becomes ready immediately, and any other Pod succeeds
// immediately. [Cluster.ScriptPods] sets other outcomes, and [Cluster.LoseNode] makes a node unreachable.
//
// # When a test fails
//
// A failed test prints the ownership tree of everything that was created after Start, and explains any stuck deletion.
// With go test -artifacts, it also saves the cluster as cluster.yaml in the test's artifact folder. Read that file with
// kinship tree --from, kinship why --from or kinship up --from.
package kinshiptest
