package release

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// An api is one row of the table of APIs.
type api struct {
	// version is the group and version, as in a manifest.
	version string
	// resources is separated by spaces.
	resources string
	// first and last are the minor versions that have it, or 0 for no bound.
	first, last int
	// gate, if set, must be on as well.
	gate string
	// storedAs is set if Kubernetes stores it in a version that it no longer serves.
	storedAs string
	// unsupported marks what Kinship cannot serve.
	unsupported bool
}

func (a *api) existsIn(r Release) bool {
	return r.AtLeast(a.first) && (a.last == 0 || r.Minor() <= a.last)
}

func (a *api) gatedOffIn(r Release) bool { return a.gate != "" && !r.Enabled(a.gate) }

func (a *api) has(resource string) bool {
	for name := range strings.FieldsSeq(a.resources) {
		if name == resource {
			return true
		}
	}
	return false
}

// stage returns "ga", "beta" or "alpha".
func (a *api) stage() string {
	for _, stage := range []string{"alpha", "beta"} {
		if strings.Contains(a.version, stage) {
			return stage
		}
	}
	return "ga"
}

// Serves reports whether the release serves a built-in resource.
func (r Release) Serves(resource schema.GroupVersionResource) bool {
	version := resource.GroupVersion().String()
	for i := range apis {
		a := &apis[i]
		if a.version == version && a.has(resource.Resource) {
			switchedOn := (a.stage() == "ga") != r.flippedAPIs.has(version+"/"+resource.Resource)
			return switchedOn && a.existsIn(r) && !a.gatedOffIn(r) && !a.unsupported
		}
	}
	return false
}

// StorageVersion returns the version in which Kubernetes stores a built-in resource: the highest that the release before it
// can read too, so that an upgrade can be rolled back.
func (r Release) StorageVersion(resource schema.GroupResource) (version string) {
	for i := range apis {
		a := &apis[i]
		if gv, _ := schema.ParseGroupVersion(a.version); gv.Group == resource.Group && a.has(resource.Resource) && a.existsIn(r) {
			if version = cmp.Or(a.storedAs, gv.Version); a.first < r.Minor() {
				break
			}
		}
	}
	return version
}

// WithAPIs returns the release with APIs switched as by kube-apiserver's --runtime-config, and all others at their defaults.
// A key is GROUP/VERSION, GROUP/VERSION/RESOURCE, api/all, api/ga, api/beta or api/alpha, and the most specific one wins.
// The last four switch on only what Kinship can serve. Set the feature gates first, since some APIs depend on one.
func (r Release) WithAPIs(settings map[string]bool) (Release, error) {
	known := map[string]bool{"api/all": true, "api/ga": true, "api/beta": true, "api/alpha": true}
	var flipped []string
	for i := range apis {
		a := &apis[i]
		if !a.existsIn(r) {
			continue
		}
		for resource := range strings.FieldsSeq(a.resources) {
			switchedOn, by := a.stage() == "ga", ""
			for _, key := range a.keys(resource) {
				known[key] = true
				if value, set := settings[key]; set {
					switchedOn, by = value, key
				}
			}
			if switchedOn == (a.stage() == "ga") {
				continue
			}
			flipped = append(flipped, a.version+"/"+resource)
			switch {
			case a.version == "v1":
				return r, fmt.Errorf("API %s=false is not supported: Kinship needs the whole of the core API, v1", by)
			case switchedOn && a.unsupported && !a.gatedOffIn(r) && !strings.HasPrefix(by, "api/"):
				return r, fmt.Errorf("API %s=true is not supported: Kinship cannot serve %s in that version", by, resource)
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		if !known[key] {
			return r, fmt.Errorf("unknown API %q. Kubernetes %s has api/all, api/ga, api/beta, api/alpha, and these, "+
				"each also with /RESOURCE: %s", key, r, strings.Join(r.apiVersions(), ", "))
		}
	}
	r.flippedAPIs = newNameSet(flipped)
	return r, nil
}

// keys returns the keys of --runtime-config that switch one resource, from the least specific to the most.
func (a *api) keys(resource string) []string {
	keys := []string{"api/all", "api/" + a.stage(), a.version}
	if a.version == "v1" {
		return append(keys, "/v1", "api/v1", "v1/"+resource, "/v1/"+resource, "api/v1/"+resource)
	}
	return append(keys, a.version+"/"+resource)
}

func (r Release) apiVersions() []string {
	var versions []string
	for _, a := range apis {
		if a.existsIn(r) {
			versions = append(versions, a.version)
		}
	}
	return slices.Compact(versions)
}
