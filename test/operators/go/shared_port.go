package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const firstPort = 7000

type tunnelSpec struct {
	App string `json:"app"`
}

// tunnelOperator gives each Tunnel a Service on a port of its own. The ConfigMap tunnel-ports records who has which.
//
// Bug: the reservation is rolled back when the Service's create returns an error, though the Service may have been stored.
func tunnelOperator() operator {
	return operator{
		options: ctrl.Options{Client: client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.ConfigMap{}}}}},
		setUp: func(manager ctrl.Manager, b base) error {
			register[tunnelSpec](manager.GetScheme(), "Tunnel")
			return ctrl.NewControllerManagedBy(manager).For(&object[tunnelSpec]{}).Owns(&corev1.Service{}).
				Complete(confirmed(b, tunnels{b}.sync))
		},
	}
}

type tunnels struct{ base }

func (r tunnels) sync(ctx context.Context, tunnel *object[tunnelSpec]) error {
	if tunnel.DeletionTimestamp != nil {
		if err := r.release(ctx, tunnel); err != nil {
			return err
		}
		return r.removeFinalizer(ctx, tunnel)
	}
	if err := r.addFinalizer(ctx, tunnel); err != nil {
		return err
	}
	var service corev1.Service
	switch err := r.Get(ctx, client.ObjectKeyFromObject(tunnel), &service); {
	case apierrors.IsNotFound(err):
		return r.open(ctx, tunnel)
	case err != nil || !metav1.IsControlledBy(&service, tunnel):
		return err
	}
	return setReady(ctx, r, tunnel, fmt.Sprintf("It has port %d", service.Spec.Ports[0].Port))
}

func (r tunnels) open(ctx context.Context, tunnel *object[tunnelSpec]) error {
	port, err := r.reserve(ctx, tunnel)
	if err != nil {
		return fmt.Errorf("reserve a port: %w", err)
	}
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: tunnel.Namespace, Name: tunnel.Name},
		Spec:       corev1.ServiceSpec{Selector: map[string]string{"app": tunnel.Spec.App}, Ports: []corev1.ServicePort{{Port: port}}},
	}
	if err := ctrl.SetControllerReference(tunnel, service, r.Scheme()); err != nil {
		return err
	}
	err = r.Create(ctx, service)
	if !r.fixed && client.IgnoreAlreadyExists(err) != nil {
		return errors.Join(err, r.release(ctx, tunnel))
	}
	return err
}

// reserve returns the port that tunnel already has, or else takes the lowest free one.
func (r tunnels) reserve(ctx context.Context, tunnel *object[tunnelSpec]) (int32, error) {
	var reserved string
	err := r.editPorts(ctx, tunnel.Namespace, func(ports map[string]string) {
		taken := slices.Collect(maps.Values(ports))
		for port := firstPort; ports[tunnel.Name] == ""; port++ {
			if !slices.Contains(taken, strconv.Itoa(port)) {
				ports[tunnel.Name] = strconv.Itoa(port)
			}
		}
		reserved = ports[tunnel.Name]
	})
	if err != nil {
		return 0, err
	}
	port, err := strconv.ParseUint(reserved, 10, 16)
	return int32(port), err
}

func (r tunnels) release(ctx context.Context, tunnel *object[tunnelSpec]) error {
	return r.editPorts(ctx, tunnel.Namespace, func(ports map[string]string) { delete(ports, tunnel.Name) })
}

func (r tunnels) editPorts(ctx context.Context, namespace string, edit func(map[string]string)) error {
	ports := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "tunnel-ports"}}
	_, err := ctrl.CreateOrUpdate(ctx, r, ports, func() error {
		if ports.Data == nil {
			ports.Data = map[string]string{}
		}
		edit(ports.Data)
		return nil
	})
	return err
}
