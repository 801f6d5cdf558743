package tools

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/kube/finalizers"
)

// gatewayAPI follows apis/v1/gatewayclass_types.go in kubernetes-sigs/gateway-api. Any implementation may set the finalizer.
func gatewayAPI() Tool {
	const group = "gateway.networking.k8s.io"
	gateways := schema.GroupKind{Group: group, Kind: "Gateway"}
	return Tool{
		Finalizers: []Finalizer{{
			Rule: finalizers.Rule{
				Name: "gateway-exists-finalizer." + group, Kind: schema.GroupKind{Group: group, Kind: "GatewayClass"},
				Remover: "the class's controller", Waits: "the Gateways that use it to be deleted", External: true,
			},
			Programs: []string{"envoy-gateway"},
			Cleanup: func(s *Set, class *snapshot.Object, _ string) Cleanup {
				c := Cleanup{Unseen: []*snapshot.Gap{s.snap.Unseen(gateways, "")}}
				c.await(s.naming(gateways, "", class.Name, "spec", "gatewayClassName"), Wait{
					Reason: "uses the class", Remedy: "Move the Gateway to another class, which may change its address.",
					Harm: "The Gateway's routes stop serving traffic, and its address may be released.",
				})
				return c
			},
		}},
		Fields: map[schema.GroupKind]string{gateways: "spec.gatewayClassName"},
	}
}
