package site

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// admitter is the defaulting and the validating webhook.
type admitter struct{}

func (admitter) Default(_ context.Context, site *Site) error {
	if site.Spec.Replicas == nil {
		site.Spec.Replicas = new(int32(2))
	}
	return nil
}

func (admitter) ValidateCreate(_ context.Context, site *Site) (admission.Warnings, error) {
	if len(validation.IsDNS1123Subdomain(site.Spec.Host)) > 0 {
		return nil, fmt.Errorf("spec.host %q is not a DNS name", site.Spec.Host)
	}
	if len(validation.IsDNS1035Label(site.Name)) > 0 {
		return nil, fmt.Errorf("the name %q is not one that a Service can have", site.Name)
	}
	return nil, nil
}

func (admitter) ValidateUpdate(_ context.Context, old, site *Site) (admission.Warnings, error) {
	if site.Spec.Host != old.Spec.Host {
		return nil, fmt.Errorf("spec.host cannot change from %q", old.Spec.Host)
	}
	return nil, nil
}

func (admitter) ValidateDelete(context.Context, *Site) (admission.Warnings, error) { return nil, nil }
