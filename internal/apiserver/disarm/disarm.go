// Package disarm keeps a rehearsal from calling the webhooks that its dump names, which belong to a real cluster.
package disarm

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/warning"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/apiextensions"
	"kinship.dev/kinship/internal/kube/catalog"
)

// A Destination is where a webhook is called: a host and port, or a Service. Destinations are disarmed rather than objects,
// so that editing an object, or deleting it and applying it again, cannot re-enable its webhook.
type Destination string

func destinationOf(config admissionv1.WebhookClientConfig) Destination {
	if config.URL == nil {
		if config.Service == nil {
			return ""
		}
		return serviceDestination(config.Service.Namespace, config.Service.Name)
	}
	parsed, err := url.Parse(*config.URL)
	if err != nil {
		return Destination(*config.URL)
	}
	return Destination(net.JoinHostPort(strings.ToLower(parsed.Hostname()), cmp.Or(parsed.Port(), "443")))
}

func serviceDestination(namespace, name string) Destination {
	return Destination("the Service " + namespace + "/" + name)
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

// Set holds the destinations that must not be called. The nil Set disarms nothing.
type Set map[Destination]bool

// For returns the destinations of all webhooks and APIServices that the objects configure.
func For(objects []catalog.Object) Set {
	set := Set{}
	for _, obj := range objects {
		for _, destination := range WebhooksOf(obj) {
			set[destination] = true
		}
		if api, ok := obj.(*apiregistrationv1.APIService); ok && api.Spec.Service != nil {
			set[serviceDestination(api.Spec.Service.Namespace, api.Spec.Service.Name)] = true
		}
	}
	return set
}

// Has reports whether an admission webhook must be skipped, as if it were not configured.
func (s Set) Has(config admissionv1.WebhookClientConfig) bool {
	return len(s) > 0 && s[destinationOf(config)]
}

// HasService reports whether an APIService's backend must not be called.
func (s Set) HasService(service *apiregistrationv1.ServiceReference) bool {
	return s[serviceDestination(service.Namespace, service.Name)]
}

// firstIn returns the first of an object's webhook destinations that is disarmed.
func (s Set) firstIn(obj runtime.Object) (Destination, bool) {
	for _, destination := range WebhooksOf(obj) {
		if s[destination] {
			return destination, true
		}
	}
	return "", false
}

// CRD returns crd itself, or a copy without its conversion webhook if that is disarmed. Every version then shows an
// object's fields unconverted, so the copy has open schemas, which prune nothing.
func (s Set) CRD(crd *apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.CustomResourceDefinition {
	if _, disarmed := s.firstIn(crd); !disarmed {
		return crd
	}
	crd = crd.DeepCopy()
	crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.NoneConverter}
	for i := range crd.Spec.Versions {
		crd.Spec.Versions[i].Schema = apiextensions.OpenSchema()
	}
	return crd
}

// Warning returns an admission plugin that warns a client who configures a disarmed webhook that it will not be called.
func (s Set) Warning() admission.Interface { return disarmedWarning{s} }

type disarmedWarning struct{ set Set }

func (disarmedWarning) Handles(operation admission.Operation) bool {
	return operation == admission.Create || operation == admission.Update
}

func (w disarmedWarning) Admit(ctx context.Context, a admission.Attributes, _ admission.ObjectInterfaces) error {
	if destination, disarmed := w.set.firstIn(a.GetObject()); disarmed {
		warning.AddWarning(ctx, "", "kinship: no webhook at "+string(destination)+" is called, since the cluster's dump names it")
	}
	return nil
}
