package service

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"kinship.dev/kinship/internal/apiserver/kinds/cell"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

func columns() []rules.Column[service] {
	return []rules.Column[service]{
		rules.NameColumn[service](),
		rules.Text("Type", "How the Service is exposed.", func(svc service) string { return string(svc.Spec.Type) }),
		rules.Text("Cluster-IP", "The address inside the cluster.", func(svc service) string { return cmp.Or(svc.Spec.ClusterIP, cell.None) }),
		rules.Text("External-IP", "The addresses outside the cluster.", externalAddresses),
		rules.Text("Port(s)", "The ports and their node ports.", func(svc service) string {
			return cell.List(cell.Each(svc.Spec.Ports, portText), cell.None)
		}),
		rules.AgeColumn[service](),
		rules.Text("Selector", "The labels of the Pods served.", func(svc service) string {
			return labels.FormatLabels(svc.Spec.Selector)
		}).Wide(),
	}
}

func externalAddresses(svc service) string {
	switch {
	case isExternalName(svc):
		return svc.Spec.ExternalName
	case isLoadBalancer(svc):
		balancers := cell.Set(cell.Each(svc.Status.LoadBalancer.Ingress, func(ingress corev1.LoadBalancerIngress) string {
			return cmp.Or(ingress.IP, ingress.Hostname)
		}))
		return cell.List(append(balancers, svc.Spec.ExternalIPs...), "<pending>")
	}
	return cell.List(svc.Spec.ExternalIPs, cell.None)
}

func portText(port corev1.ServicePort) string {
	if port.NodePort > 0 {
		return fmt.Sprintf("%d:%d/%s", port.Port, port.NodePort, port.Protocol)
	}
	return fmt.Sprintf("%d/%s", port.Port, port.Protocol)
}
