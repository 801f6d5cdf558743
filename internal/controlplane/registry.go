package controlplane

import (
	"context"
	"fmt"

	"kinship.dev/kinship/internal/apiserver/disarm"
	"kinship.dev/kinship/internal/apiserver/registry"
)

// openRegistry creates the registry, with the cluster's default roles and initial contents.
func (c *Cluster) openRegistry(ctx context.Context) (err error) {
	objects := c.takeInitialObjects()
	disarmed := disarm.For(objects)
	config := registry.Config{
		DB: c.db, Clock: c.config.Clock, Log: c.config.Log, Release: c.config.Release,
		Services:       c.config.Tuning.Services,
		PodRemovalGap:  c.config.Tuning.PodRemovalGap,
		OnWebhookStall: c.makeRoom,
		ServeCRDAs:     disarmed.CRD,
		Objects:        objects,
		Extend:         func(reg *registry.Registry) (registry.Extensions, error) { return c.extendRegistry(ctx, reg, disarmed) },
	}
	config.Simulation.AssumePodsWork = c.config.AssumePodsWork
	if processes := c.config.Processes; processes != nil {
		config.DialService, config.Simulation.Runs = processes.DialService, processes.Runs
	}
	switch {
	case c.config.Authorization.AllowAll: // Without RBAC there are no default roles.
	case c.etcd == nil:
		config.Preset = c.defaultRoles()
	default:
		seed := func() error { return c.defaultRoles().Seed(ctx, c.db, c.config.Clock.Now()) }
		if err := retryIfUnavailable(seed); err != nil {
			return fmt.Errorf("store the default roles: %w", err)
		}
	}
	c.registry, err = registry.New(ctx, config)
	return err
}

// extendRegistry builds authorization, tokens and admission, all of which read the registry. It keeps the authorizer and
// the tokens for the API server.
func (c *Cluster) extendRegistry(ctx context.Context, reg *registry.Registry,
	disarmed disarm.Set,
) (extensions registry.Extensions, err error) {
	if err := c.addBootstrapObjects(ctx, reg); err != nil {
		return extensions, err
	}
	extensions = c.authorizationExtensions(reg)
	c.authorizer, extensions.Components = extensions.Authorizer, c.components
	if c.tokens, err = c.newTokens(reg); err != nil {
		return extensions, err
	}
	c.setUpAggregation(reg, disarmed)
	addTokenResources(extensions.Virtual, c.tokens)
	extensions.Admission, err = c.admissionChain(reg, disarmed)
	return extensions, err
}
