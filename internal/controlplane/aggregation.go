package controlplane

import (
	"context"

	"kinship.dev/kinship/internal/apiserver/aggregator"
	"kinship.dev/kinship/internal/apiserver/disarm"
	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/controller"
	"kinship.dev/kinship/internal/controller/apiservice"
	"kinship.dev/kinship/internal/reconcile"
)

// aggregation holds the parts that serve APIServices.
type aggregation struct {
	aggregator *aggregator.Aggregator
	frontProxy *aggregator.FrontProxy
	// clientCAs returns the PEM bundle that verifies users' certificates.
	clientCAs func() ([]byte, error)
}

func (c *Cluster) setUpAggregation(reg *registry.Registry, disarmed disarm.Set) {
	// Replicas share the serving CA, and it signs nothing for users.
	c.aggregation.frontProxy = aggregator.NewFrontProxy(c.config.Authentication.servingCA)
	c.aggregation.aggregator = aggregator.New(aggregator.Config{
		Registry: reg, Certificate: c.aggregation.frontProxy.Certificate, Disarmed: disarmed, Log: c.config.Log,
	})
	if c.etcd == nil {
		reg.AddPreset(apiservice.BuiltinPreset(reg.Kinds))
		reg.AddPreset(apiservice.AuthenticationPreset(c.aggregation.authentication, c.config.Log))
	}
}

// authentication returns what an extension API server needs to authenticate its clients.
func (a *aggregation) authentication() (map[string]string, error) {
	data, err := a.frontProxy.Settings()
	if err != nil {
		return nil, err
	}
	bundle, err := a.clientCAs()
	data["client-ca-file"] = string(bundle)
	return data, err
}

// newAggregatingRuntime returns a runtime with no controllers, which sees the aggregated APIs too, and tells config of them.
func (c *Cluster) newAggregatingRuntime(life context.Context, config *controller.Config) *reconcile.Runtime {
	view := c.aggregation.aggregator.View(life, &c.running)
	rt := reconcile.New(view, c.config.Release, c.config.Clock, c.config.Log)
	view.OnChanges = rt.Sync
	config.APIServices = apiservice.Config{View: view, Authentication: c.aggregation.authentication}
	config.Namespaces.Discover = view.Discover
	config.RESTConfig = view.RESTConfig
	return rt
}
