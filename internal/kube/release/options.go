package release

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Options are a user's choice of release.
type Options struct {
	// Version is empty if the user gave none.
	Version string
	// FeatureGates and RuntimeConfig hold the values of kube-apiserver's flags of those names, such as "A=true,B=false".
	// A later setting replaces an earlier one.
	FeatureGates, RuntimeConfig []string
}

// Resolve returns the release that the options describe. With no version, they apply to fallback.
func (o Options) Resolve(fallback Release) (r Release, err error) {
	r = fallback
	if o.Version != "" {
		if r, err = Parse(o.Version); err != nil {
			return r, err
		}
	}
	if len(o.FeatureGates) == 0 && len(o.RuntimeConfig) == 0 {
		return r, nil
	}
	gates, gatesErr := parseSettings("feature gate", o.FeatureGates, "kube:", "")
	apis, apisErr := parseSettings("API", o.RuntimeConfig, "", "true")
	if err := cmp.Or(gatesErr, apisErr); err != nil {
		return r, err
	}
	if r, err = r.WithGates(gates); err != nil {
		return r, err
	}
	return r.WithAPIs(apis)
}

// parseSettings reads lists of NAME=BOOL. A name may start with prefix, and bare is the value of a name that has none.
func parseSettings(what string, lists []string, prefix, bare string) (map[string]bool, error) {
	settings := map[string]bool{}
	for setting := range strings.SplitSeq(strings.Join(lists, ","), ",") {
		if strings.TrimSpace(setting) == "" {
			continue
		}
		name, text, _ := strings.Cut(setting, "=")
		name = strings.TrimPrefix(strings.TrimSpace(name), prefix)
		value, err := strconv.ParseBool(cmp.Or(strings.TrimSpace(text), bare))
		if err != nil {
			return nil, fmt.Errorf("%s %q has no valid value: write %s=true or %s=false", what, setting, name, name)
		}
		settings[name] = value
	}
	return settings, nil
}
