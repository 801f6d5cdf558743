package scheduler

import (
	"slices"

	"k8s.io/component-helpers/nodedeclaredfeatures/features"
	"k8s.io/component-helpers/nodedeclaredfeatures/types"
)

// nodeDeclaredFeatures keeps a Pod off the nodes whose kubelet does not declare a feature that it uses.
func (a *attempt) nodeDeclaredFeatures() (hooks, *rejection) {
	if !a.rt.Release().Enabled("NodeDeclaredFeatures") {
		return hooks{}, nil
	}
	var required []string
	pod := &types.PodInfo{Spec: &a.pod.Spec}
	for _, feature := range features.AllFeatures {
		if feature.InferForScheduling(pod) {
			required = append(required, feature.Name())
		}
	}
	if len(required) == 0 {
		return hooks{}, nil
	}
	return hooks{filter: func(n *nodeInfo) *rejection {
		undeclared := func(name string) bool { return !slices.Contains(n.node.Status.DeclaredFeatures, name) }
		return rejectIf(slices.ContainsFunc(required, undeclared), "node(s) didn't match Pod's required features", 0)
	}}, nil
}
