// Package controller lists the controllers, and registers those that are enabled. Each controller is a subpackage.
package controller

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/controller/aggregation"
	"kinship.dev/kinship/internal/controller/apiservice"
	"kinship.dev/kinship/internal/controller/attachdetach"
	"kinship.dev/kinship/internal/controller/autoscaler"
	"kinship.dev/kinship/internal/controller/binder"
	"kinship.dev/kinship/internal/controller/bootstrap"
	"kinship.dev/kinship/internal/controller/crdcleanup"
	"kinship.dev/kinship/internal/controller/cronjob"
	"kinship.dev/kinship/internal/controller/csrsigning"
	"kinship.dev/kinship/internal/controller/daemonset"
	"kinship.dev/kinship/internal/controller/deployment"
	"kinship.dev/kinship/internal/controller/devicetainteviction"
	"kinship.dev/kinship/internal/controller/disruption"
	"kinship.dev/kinship/internal/controller/endpoints"
	"kinship.dev/kinship/internal/controller/endpointslice"
	"kinship.dev/kinship/internal/controller/ephemeralvolume"
	"kinship.dev/kinship/internal/controller/garbagecollector"
	"kinship.dev/kinship/internal/controller/job"
	"kinship.dev/kinship/internal/controller/loadbalancer"
	"kinship.dev/kinship/internal/controller/namespace"
	"kinship.dev/kinship/internal/controller/nodelifecycle"
	"kinship.dev/kinship/internal/controller/podgc"
	"kinship.dev/kinship/internal/controller/policystatus"
	"kinship.dev/kinship/internal/controller/provisioner"
	"kinship.dev/kinship/internal/controller/replicaset"
	"kinship.dev/kinship/internal/controller/resourceclaim"
	"kinship.dev/kinship/internal/controller/resourcequota"
	"kinship.dev/kinship/internal/controller/rootca"
	"kinship.dev/kinship/internal/controller/scheduler"
	"kinship.dev/kinship/internal/controller/serviceaccount"
	"kinship.dev/kinship/internal/controller/serviceaccounttoken"
	"kinship.dev/kinship/internal/controller/servicecidr"
	"kinship.dev/kinship/internal/controller/statefulset"
	"kinship.dev/kinship/internal/controller/storageprotection"
	"kinship.dev/kinship/internal/controller/storageversionmigrator"
	"kinship.dev/kinship/internal/controller/ttlafterfinished"
	"kinship.dev/kinship/internal/controller/volumeexpand"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/kubelet"
	"kinship.dev/kinship/internal/reconcile"
)

// Config holds the cluster settings that some controllers need.
type Config struct {
	// Nodes is the number of simulated nodes to start with.
	Nodes       int
	NodeOptions nodes.Options
	// Resumed is set if controllers may have run on the stored cluster before.
	Resumed bool
	// HadClass is set if an earlier run created the built-in StorageClass.
	HadClass bool
	// Address is where the API server listens.
	Address *net.TCPAddr
	// Services is the network of the default ServiceCIDR.
	Services netip.Prefix
	// CABundle is the PEM CA bundle that clients use to verify the API server.
	CABundle []byte
	// Processes runs containers, and EmptyVolume removes the data of a PersistentVolume. Both are nil if Pods are
	// simulated.
	Processes   kubelet.Processes
	EmptyVolume func(name string) error
	// AssumePodsWork takes simulated Pods to have done what their programs would.
	AssumePodsWork bool

	// RESTConfig returns the configuration of a client for aggregated APIs, such as those of metrics.
	RESTConfig func(client.Identity) *rest.Config

	APIServices apiservice.Config
	Attach      attachdetach.Config
	Namespaces  namespace.Config
	Tokens      serviceaccounttoken.Config
	Signing     csrsigning.Config

	chosen Selection
	// finishKind receives the garbage collector's callback, which crdcleanup calls before it releases a CRD.
	finishKind *func(context.Context, *catalog.Kind) error
}

type entry struct {
	// name is kube-controller-manager's short name for the controller, if it has one.
	name     string
	register func(*reconcile.Runtime, Config)
}

func plain(register func(*reconcile.Runtime)) func(*reconcile.Runtime, Config) {
	return func(rt *reconcile.Runtime, _ Config) { register(rt) }
}

var all = []entry{
	{"garbagecollector", func(rt *reconcile.Runtime, config Config) { *config.finishKind = garbagecollector.Register(rt) }},
	{"namespace", func(rt *reconcile.Runtime, config Config) { namespace.Register(rt, config.Namespaces) }},
	{"statefulset", plain(statefulset.Register)},
	{"daemonset", plain(daemonset.Register)},
	{"serviceaccount", plain(serviceaccount.Register)},
	{"serviceaccount-token", func(rt *reconcile.Runtime, config Config) { serviceaccounttoken.Register(rt, config.Tokens) }},
	{"csrsigning", func(rt *reconcile.Runtime, config Config) { csrsigning.Register(rt, config.Signing) }},
	{"clusterrole-aggregation", plain(aggregation.Register)},
	{"validatingadmissionpolicy-status", plain(policystatus.Register)},
	{"resourcequota", plain(resourcequota.Register)},
	{"root-ca-cert-publisher", func(rt *reconcile.Runtime, config Config) { rootca.Register(rt, config.CABundle) }},
	{"endpoint", plain(endpoints.Register)},
	{"endpointslice", plain(endpointslice.Register)},
	{"endpointslicemirroring", plain(endpointslice.RegisterMirroring)},
	{"service", func(rt *reconcile.Runtime, config Config) { loadbalancer.Register(rt, config.Processes != nil) }},
	{"persistentvolume-binder", func(rt *reconcile.Runtime, config Config) { binder.Register(rt, config.EmptyVolume) }},
	{"persistentvolume-expander", plain(volumeexpand.Register)},
	{"provisioner", func(rt *reconcile.Runtime, config Config) {
		provisioner.Register(rt, provisioner.Config{CreateClass: !config.HadClass, VolumesHoldData: config.EmptyVolume != nil})
	}},
	{"pvc-protection", plain(storageprotection.RegisterForClaims)},
	{"pv-protection", plain(storageprotection.RegisterForVolumes)},
	{"volumeattributesclass-protection", plain(storageprotection.RegisterForAttributesClasses)},
	{"ephemeral-volume", plain(ephemeralvolume.Register)},
	{"replicaset", plain(replicaset.Register)},
	{"replicationcontroller", plain(replicaset.RegisterReplicationController)},
	{"deployment", plain(deployment.Register)},
	{"job", plain(job.Register)},
	{"cronjob", plain(cronjob.Register)},
	{"ttl-after-finished", plain(ttlafterfinished.Register)},
	{"disruption", plain(disruption.Register)},
	{"horizontalpodautoscaling", func(rt *reconcile.Runtime, config Config) { autoscaler.Register(rt, config.RESTConfig) }},
	{"attachdetach", func(rt *reconcile.Runtime, config Config) { attachdetach.Register(rt, config.Attach) }},
	{"resource-claim-controller", plain(resourceclaim.Register)},
	{"device-taint-eviction-controller", plain(devicetainteviction.Register)},
	{"service-cidr-controller", plain(servicecidr.Register)},
	{"storage-version-migrator-controller", plain(storageversionmigrator.Register)},
	{"scheduler", plain(scheduler.Register)},
	{"node", func(rt *reconcile.Runtime, config Config) {
		kubelet.Register(rt, kubelet.Config{
			Nodes: config.Nodes, NodeOptions: config.NodeOptions, Resumed: config.Resumed, Processes: config.Processes,
			AssumePodsWork: config.AssumePodsWork, ManagedAttach: config.chosen["attachdetach"],
		})
	}},
	{"nodelifecycle", plain(nodelifecycle.Register)},
	{"podgc", plain(podgc.Register)},
}

// Names returns the sorted names of the controllers that can be enabled and disabled.
func Names() []string {
	names := make([]string, len(all))
	for i, e := range all {
		names[i] = e.name
	}
	slices.Sort(names)
	return names
}

// Selection says which controllers are enabled, by name.
type Selection map[string]bool

// Select parses a list in which "*" enables all controllers, "name" enables one, and "-name" disables one. A name
// overrides "*", whatever their order.
func Select(list []string) (Selection, error) {
	chosen := Selection{}
	if slices.Contains(list, "*") {
		for _, e := range all {
			chosen[e.name] = true
		}
	}
	for _, item := range list {
		name, off := strings.CutPrefix(strings.TrimSpace(item), "-")
		if item == "*" || item == "" {
			continue
		}
		i := slices.IndexFunc(all, func(e entry) bool { return normalizeName(e.name) == normalizeName(name) })
		if i < 0 {
			return nil, fmt.Errorf("unknown controller %q: the controllers are %s", name, strings.Join(Names(), ", "))
		}
		chosen[all[i].name] = !off
	}
	return chosen, nil
}

// irregularNames has the long names that differ from the short ones by more than dashes and a suffix.
var irregularNames = map[string]string{
	"certificatesigningrequest-signing-controller": "csrsigning",
	"endpoints-controller":                         "endpoint",
	"horizontal-pod-autoscaler-controller":         "horizontalpodautoscaling",
	"persistentvolume-attach-detach-controller":    "attachdetach",
	"persistentvolume-protection-controller":       "pv-protection",
	"persistentvolumeclaim-protection-controller":  "pvc-protection",
	"pod-garbage-collector-controller":             "podgc",
	"root-ca-certificate-publisher-controller":     "root-ca-cert-publisher",
	"service-lb-controller":                        "service",
}

// normalizeName maps kube-controller-manager's long and short names for a controller, such as
// garbage-collector-controller and garbagecollector, to the same string.
func normalizeName(name string) string {
	name = cmp.Or(irregularNames[name], name)
	return strings.ReplaceAll(strings.TrimSuffix(name, "-controller"), "-", "")
}

// Register adds to a runtime the chosen controllers, and those that are part of the API server.
func (s Selection) Register(rt *reconcile.Runtime, config Config) {
	bootstrap.Register(rt, config.Address, config.Services)
	apiservice.Register(rt, config.APIServices, config.Resumed)
	crdcleanup.Register(rt, s.register(rt, config))
}

// RegisterChosen adds only the chosen controllers, for an external API server that runs its built-in ones itself.
func (s Selection) RegisterChosen(rt *reconcile.Runtime, config Config) { s.register(rt, config) }

func (s Selection) register(rt *reconcile.Runtime, config Config) (finishKind func(context.Context, *catalog.Kind) error) {
	config.chosen, config.finishKind = s, &finishKind
	for _, e := range all {
		if s[e.name] && canRun(e.name, rt.Release()) {
			e.register(rt, config)
		}
	}
	return finishKind
}
