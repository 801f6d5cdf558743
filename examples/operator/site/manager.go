// Package site is a small operator. A Site owns a Deployment and a Service. Its route is a ConfigMap in the
// operator's namespace, which no owner reference can reach, so a finalizer removes that.
package site

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The operator's namespace and ServiceAccount, as config/rbac has them.
const (
	Namespace      = "system"
	ServiceAccount = "controller-manager"
)

// NewManager returns a manager with the controller and the webhooks, ready to start.
func NewManager(config *rest.Config, options ctrl.Options) (ctrl.Manager, error) {
	options.Scheme = NewScheme()
	options.Metrics.BindAddress = "0"
	// A cache would list the ConfigMaps of every namespace, which the role forbids.
	// A cached Site may be one that has gone, whose route would be put back with no finalizer to remove it.
	options.Client.Cache = &client.CacheOptions{DisableFor: []client.Object{&corev1.ConfigMap{}, &Site{}}}
	manager, err := ctrl.NewManager(config, options)
	if err != nil {
		return nil, err
	}
	err = ctrl.NewControllerManagedBy(manager).For(&Site{}).Owns(&appsv1.Deployment{}).Owns(&corev1.Service{}).
		Complete(reconciler{manager.GetClient()})
	if err != nil {
		return nil, err
	}
	return manager, ctrl.NewWebhookManagedBy(manager, &Site{}).WithDefaulter(admitter{}).WithValidator(admitter{}).Complete()
}
