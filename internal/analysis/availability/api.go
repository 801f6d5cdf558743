package availability

import (
	"slices"
	"strings"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// API is an aggregated API.
type API struct {
	// Object is its APIService.
	Object         *snapshot.Object
	Group, Version string
	Backend
}

// APIs returns the APIServices that name a Service. One that is Down fails discovery, and so blocks
// the deletion of every namespace.
func APIs(snap *snapshot.Snapshot) []API {
	var apis []API
	services := newServices(snap)
	for _, obj := range snap.OfKind(snapshot.APIService) {
		var body struct {
			Spec struct {
				clientConfig
				Group, Version string
			}
			Status struct {
				Conditions []struct{ Type, Status, Reason, Message string }
			}
		}
		if !obj.Decode(&body) || body.Spec.Service == nil {
			continue
		}
		api := API{obj, body.Spec.Group, body.Spec.Version, services.backend(body.Spec.clientConfig)}
		// The aggregator has really called it, so its condition overrides our guess.
		for _, c := range body.Status.Conditions {
			switch {
			case c.Type != "Available":
			case c.Status == "True":
				api.Health, api.Reason = Up, "it is Available"
			default:
				api.Health, api.Reason = Down, strings.TrimSuffix("it is not Available ("+c.Reason+"): "+c.Message, ": ")
			}
		}
		apis = append(apis, api)
	}
	return apis
}

// Conversion is a CRD's conversion webhook.
type Conversion struct {
	Backend
	// Needed means that objects may be stored in a version other than the preferred one, which controllers request.
	// Controllers can then list the kind only while the webhook answers.
	Needed bool
}

// ConversionOf returns a CRD's conversion webhook, if it has one. crd may be nil.
func ConversionOf(snap *snapshot.Snapshot, crd *snapshot.Object) (Conversion, bool) {
	var body struct {
		Spec struct {
			Conversion struct {
				Strategy string
				Webhook  struct{ ClientConfig clientConfig }
			}
		}
		Status struct{ StoredVersions []string }
	}
	if crd == nil || !crd.Decode(&body) || body.Spec.Conversion.Strategy != "Webhook" {
		return Conversion{}, false
	}
	kind := snap.DefinedBy(crd)
	needed := kind != nil && slices.ContainsFunc(body.Status.StoredVersions, func(stored string) bool { return stored != kind.GVR().Version })
	return Conversion{newServices(snap).backend(body.Spec.Conversion.Webhook.ClientConfig), needed}, true
}
