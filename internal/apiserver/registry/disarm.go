package registry

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/warning"

	"kinship.dev/kinship/internal/apiserver/kinds/apiextensions"
)

// A Destination is where a webhook is called: a host and port, or a Service. Load disarms destinations
// and not objects, so that editing an object, or deleting it and applying it again, cannot arm its webhook.
type Destination string

func destinationOf(config admissionv1.WebhookClientConfig) Destination {
	if config.URL == nil {
		if config.Service == nil {
			return ""
		}
		return Destination("the Service " + config.Service.Namespace + "/" + config.Service.Name)
	}
	parsed, err := url.Parse(*config.URL)
	if err != nil {
		return Destination(*config.URL)
	}
	return Destination(net.JoinHostPort(strings.ToLower(parsed.Hostname()), cmp.Or(parsed.Port(), "443")))
}

// WebhooksOf returns the destinations of an object's admission or conversion webhooks.
func WebhooksOf(obj runtime.Object) (destinations []Destination) {
	switch obj := obj.(type) {
	case *admissionv1.MutatingWebhookConfiguration:
		for _, hook := range obj.Webhooks {
			destinations = append(destinations, destinationOf(hook.ClientConfig))
		}
	case *admissionv1.ValidatingWebhookConfiguration:
		for _, hook := range obj.Webhooks {
			destinations = append(destinations, destinationOf(hook.ClientConfig))
		}
	case *apiextensionsv1.CustomResourceDefinition:
		conversion := obj.Spec.Conversion
		if conversion == nil || conversion.Strategy != apiextensionsv1.WebhookConverter {
			return nil
		}
		var config admissionv1.WebhookClientConfig
		if conversion.Webhook != nil && conversion.Webhook.ClientConfig != nil {
			config.URL = conversion.Webhook.ClientConfig.URL
			if service := conversion.Webhook.ClientConfig.Service; service != nil {
				config.Service = &admissionv1.ServiceReference{Namespace: service.Namespace, Name: service.Name}
			}
		}
		destinations = append(destinations, destinationOf(config))
	}
	return destinations
}

// IsDisarmed reports whether an admission webhook is to be passed over, as if it were not configured.
func (r *Registry) IsDisarmed(config admissionv1.WebhookClientConfig) bool {
	return len(r.inherited.disarmed) > 0 && r.inherited.disarmed[destinationOf(config)]
}

func (r *Registry) namesDisarmed(obj runtime.Object) (Destination, bool) {
	destinations := WebhooksOf(obj)
	if i := slices.IndexFunc(destinations, func(d Destination) bool { return r.inherited.disarmed[d] }); i >= 0 {
		return destinations[i], true
	}
	return "", false
}

// asServed returns the definition by which to serve a kind. Without its conversion webhook, every version
// shows an object's fields as they are, so no schema may prune them.
func (r *Registry) asServed(crd *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.CustomResourceDefinition {
	if _, disarmed := r.namesDisarmed(crd); !disarmed {
		return crd
	}
	crd = crd.DeepCopy()
	crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.NoneConverter}
	for i := range crd.Spec.Versions {
		crd.Spec.Versions[i].Schema = apiextensions.OpenSchema()
	}
	return crd
}

// disarmedWarning is the admission plugin that tells the writer of a webhook that it will not be called.
type disarmedWarning struct{ registry *Registry }

func (disarmedWarning) Handles(operation admission.Operation) bool {
	return operation == admission.Create || operation == admission.Update
}

func (w disarmedWarning) Admit(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	if destination, disarmed := w.registry.namesDisarmed(a.GetObject()); disarmed {
		warning.AddWarning(ctx, "", "kinship: no webhook at "+string(destination)+" is called, since the cluster's dump names it")
	}
	return nil
}
