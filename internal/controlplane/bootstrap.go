package controlplane

import (
	"context"
	"fmt"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/apiserver/flowschema"
	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/controller/bootstrap"
	"kinship.dev/kinship/internal/kube/catalog"
)

// maxFlowControl is an upper bound on the number of default FlowSchemas and priority levels.
const maxFlowControl = 32

// addBootstrapObjects gives a new registry the default flow control objects, ServiceCIDR and IPAddress, and has the
// cluster's classifier follow the first of these.
func (c *Cluster) addBootstrapObjects(ctx context.Context, reg *registry.Registry) error {
	flowControl := sync.OnceValue(bootstrap.FlowControl)
	presets := []registry.Preset{{
		Kinds: flowschema.Kinds(), Max: maxFlowControl,
		Objects: func(started time.Time) []catalog.Object { return bootstrap.StoredFlowControl(flowControl(), started) },
	}, {
		Kinds: []*catalog.Kind{catalog.For[*networkingv1.ServiceCIDR](), catalog.For[*networkingv1.IPAddress]()}, Max: 2,
		Objects: func(started time.Time) []catalog.Object {
			return bootstrap.Addresses(c.config.Tuning.Services.Network(), started, c.controllers["service-cidr-controller"])
		},
	}}
	if c.etcd == nil {
		c.classifier = flowschema.NewClassifier(flowControl)
	} else {
		c.classifier = flowschema.NewClassifier(nil)
	}
	reg.Follow(c.classifier.Observe, flowschema.Kinds()...)
	for _, preset := range presets {
		if c.etcd == nil {
			reg.AddPreset(preset)
		} else if err := retryIfUnavailable(func() error { return preset.Seed(ctx, c.db, c.config.Clock.Now()) }); err != nil {
			return fmt.Errorf("store the default %s: %w", preset.Kinds[0], err)
		}
	}
	return nil
}

// components returns the ComponentStatuses. The scheduler and the controllers are healthy if any of them is enabled.
func (c *Cluster) components(ctx context.Context) []corev1.ComponentStatus {
	status := func(name, problem string) corev1.ComponentStatus {
		healthy := corev1.ComponentCondition{Type: corev1.ComponentHealthy, Status: corev1.ConditionTrue, Message: "ok"}
		if problem != "" {
			healthy.Status, healthy.Message = corev1.ConditionFalse, problem
		}
		return corev1.ComponentStatus{ObjectMeta: metav1.ObjectMeta{Name: name}, Conditions: []corev1.ComponentCondition{healthy}}
	}
	const off = "it is turned off"
	managerProblem, schedulerProblem, etcdProblem := off, off, ""
	for name, enabled := range c.controllers {
		if enabled && name == "scheduler" {
			schedulerProblem = ""
		} else if enabled && name != "node" {
			managerProblem = ""
		}
	}
	if c.etcd != nil {
		if err := c.etcd.CatchUp(ctx); err != nil {
			etcdProblem = err.Error()
		}
	}
	return []corev1.ComponentStatus{
		status("controller-manager", managerProblem), status("etcd-0", etcdProblem), status("scheduler", schedulerProblem),
	}
}
