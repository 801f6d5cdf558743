package kinship

import (
	"log/slog"

	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/controlplane"
)

// An Option changes how Start sets up a cluster.
type Option struct{ apply func(*controlplane.Config) }

// WithListen sets the address to serve on, as host:port. The default is a free port on 127.0.0.1.
func WithListen(address string) Option {
	return Option{func(config *controlplane.Config) { config.Listen = address }}
}

// WithKubernetesVersion sets the release of Kubernetes that the cluster is, from "1.34" to "1.37", which is the default.
func WithKubernetesVersion(version string) Option {
	return Option{func(config *controlplane.Config) { config.ReleaseOptions.Version = version }}
}

// WithFeatureGates sets feature gates as kube-apiserver's --feature-gates does, each as "Name=true" or "Name=false". Start
// fails if the release has no such gate, or if Kinship does not implement that setting.
func WithFeatureGates(settings ...string) Option {
	return Option{func(config *controlplane.Config) {
		config.ReleaseOptions.FeatureGates = append(config.ReleaseOptions.FeatureGates, settings...)
	}}
}

// WithRuntimeConfig switches APIs on or off as kube-apiserver's --runtime-config does, with settings such as
// "resource.k8s.io/v1beta2=true". Start fails if the release has no such API, or if Kinship cannot serve it.
func WithRuntimeConfig(settings ...string) Option {
	return Option{func(config *controlplane.Config) {
		config.ReleaseOptions.RuntimeConfig = append(config.ReleaseOptions.RuntimeConfig, settings...)
	}}
}

// WithControllers chooses which controllers run. "*", the default, means all of them. A name, such as "namespace", turns one
// on, and "-namespace" turns it off. With no arguments, no controller runs.
func WithControllers(names ...string) Option {
	return Option{func(config *controlplane.Config) { config.Controllers = names }}
}

// WithAdmissionPlugins changes which of kube-apiserver's admission plugins run: a name, such as
// "OwnerReferencesPermissionEnforcement", turns one on, and "-PodSecurity" turns one off.
func WithAdmissionPlugins(names ...string) Option {
	return Option{func(config *controlplane.Config) { config.AdmissionPlugins = names }}
}

// WithNodes sets the number of simulated nodes, from 0 to 5,000, named node-1 and so on. The default
// is 3. There are none if the controller "node" is off.
func WithNodes(count int) Option {
	return Option{func(config *controlplane.Config) { config.Nodes = count }}
}

// WithNodeLabels labels the nodes, as --node-labels does. Each list is for all nodes, as "disk=ssd,tier=fast" is, or for the one that
// it starts with, as "node-2:disk=ssd" is. Start fails if a list is malformed, or names a node that is not created.
func WithNodeLabels(lists ...string) Option {
	return Option{func(config *controlplane.Config) {
		config.NodeOptions.Labels = append(config.NodeOptions.Labels, lists...)
	}}
}

// WithNodeTaints taints the nodes, with lists such as "node-3:gpu=true:NoSchedule". See WithNodeLabels.
func WithNodeTaints(lists ...string) Option {
	return Option{func(config *controlplane.Config) {
		config.NodeOptions.Taints = append(config.NodeOptions.Taints, lists...)
	}}
}

// WithNodeCapacity sets the nodes' capacity, all of it allocatable, with lists such as "cpu=2,memory=4Gi". See WithNodeLabels.
func WithNodeCapacity(lists ...string) Option {
	return Option{func(config *controlplane.Config) {
		config.NodeOptions.Capacity = append(config.NodeOptions.Capacity, lists...)
	}}
}

// WithZones puts the nodes into the zones in turn, with the label topology.kubernetes.io/zone.
func WithZones(zones ...string) Option {
	return Option{func(config *controlplane.Config) {
		config.NodeOptions.Zones = append(config.NodeOptions.Zones, zones...)
	}}
}

// WithAssumePodsWork takes simulated Pods to have done what their programs would, as --assume-pods-work does.
func WithAssumePodsWork() Option {
	return Option{func(config *controlplane.Config) { config.AssumePodsWork = true }}
}

// WithClock sets the clock for the cluster's timestamps and timers. After stepping a fake clock, call Settle.
func WithClock(c clock.Clock) Option {
	return Option{func(config *controlplane.Config) { config.Clock = c }}
}

// WithLogger sets the logger for the cluster's errors (at level Error) and its controllers' retries (at level Info). By
// default nothing is logged.
func WithLogger(log *slog.Logger) Option {
	return Option{func(config *controlplane.Config) { config.Log = log }}
}
