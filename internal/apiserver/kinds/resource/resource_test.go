package resource_test

import (
	"slices"
	"testing"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship/internal/apiserver/kinds/resource"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
)

// The fields below are switched off in Kubernetes 1.34, so testdata/resource.yaml cannot record their rules.
func TestNewerFieldsOfASlice(t *testing.T) {
	const shared = "allNodes: true, devices: [{name: a, allowMultipleAllocations: true, capacity: {a: {value: 10, requestPolicy: "
	const policy = "spec.devices[0].capacity[a].requestPolicy"
	all := resource.Rules(release.Release{})
	bound := all[slices.IndexFunc(all, func(b *rules.Bound) bool { return b.Kind == catalog.For[*resourcev1.ResourceSlice]() })]
	for spec, want := range map[string][]string{
		shared + "{default: 4, validRange: {min: 2, max: 8, step: 2}}}}}]":         nil,
		shared + "{default: 1, validRange: {min: 500m, step: 250m}}}}}]":           nil,
		shared + "{default: 3, validRange: {min: 2, max: 12, step: 2}}}}}]":        {policy + ".validRange.max", policy + ".validRange.step"},
		shared + "{default: 2, validRange: {min: 2, step: 0}}}}}]":                 {policy + ".validRange.step"},
		shared + "{validValues: [1]}}}}]":                                          {policy + ".default"},
		shared + "{default: 3, validValues: [2, 1]}}}}]":                           {policy + ".validValues", policy + ".validValues[1]"},
		"allNodes: true, devices: [{name: a, capacity: {a: {requestPolicy: {}}}}]": {policy},

		"perDeviceNodeSelection: true, devices: [{name: a, nodeName: b}]":    nil,
		"perDeviceNodeSelection: true, devices: [{name: a}]":                 {"spec.devices[0]"},
		"allNodes: true, devices: [{name: a, nodeName: b}]":                  {"spec.devices[0]"},
		"allNodes: true, sharedCounters: [{name: a, counters: {B: {}}}]":     {"spec.sharedCounters[0].counters[B]"},
		"allNodes: true, sharedCounters: [{name: a}], devices: [{name: a}]":  {"spec", "spec.sharedCounters[0].counters"},
		"allNodes: true, devices: [{name: a, taints: [{key: a}]}]":           {"spec.devices[0].taints[0].effect"},
		"allNodes: true, devices: [{name: a, bindingConditions: [a]}]":       {"spec.devices[0].bindingFailureConditions"},
		"allNodes: true, devices: [{name: a, attributes: {a: {ints: [1]}}}]": {"spec.devices[0].attributes[a]"},
	} {
		slice := &resourcev1.ResourceSlice{}
		manifest := "{metadata: {name: a}, spec: {driver: a, pool: {name: a, resourceSliceCount: 1}, " + spec + "}}"
		if err := yaml.UnmarshalStrict([]byte(manifest), slice); err != nil {
			t.Fatal(err)
		}
		bound.PrepareCreate(slice, time.Time{})
		var got []string
		for _, err := range bound.ValidateCreate(slice) {
			got = append(got, err.Field)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("%s: got errors in %v, want %v", spec, got, want)
		}
	}
}
