package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"

	"kinship.dev/kinship"
)

// namespace holds the fixtures, and is where creates are tried.
const namespace = "manifests"

// referenceVersion is the release that Kinship is started as.
const referenceVersion = "1.34"

// lab is the reference and a Kinship cluster, which hold the same objects.
type lab struct {
	reference, kinship *server
	cluster            *kinship.Cluster
	// controlled is set if the reference runs controllers, and so the ServiceAccount plugin.
	controlled bool
	// created has the paths of the objects to delete from the reference afterwards.
	created []string
}

func openLab(ctx context.Context, kubeconfig string) (*lab, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	l := &lab{}
	if l.reference, err = connect("Kubernetes", config); err != nil {
		return nil, err
	}
	code, _, err := l.reference.send(ctx, http.MethodGet, "/api/v1/namespaces/default/serviceaccounts/default", nil)
	if err != nil {
		return nil, err
	}
	options := []kinship.Option{kinship.WithControllers(), kinship.WithKubernetesVersion(referenceVersion)}
	if l.controlled = code == http.StatusOK; l.controlled {
		options = append(options, kinship.WithAdmissionPlugins("ServiceAccount"))
	}
	if l.cluster, err = kinship.Start(ctx, options...); err != nil {
		return nil, err
	}
	l.kinship, err = connect("Kinship", l.cluster.Config())
	return l, err
}

func (l *lab) servers() []*server { return []*server{l.reference, l.kinship} }

// provide stores an object that later requests refer to, unless it is there.
func (l *lab) provide(ctx context.Context, collection string, obj object) error {
	for _, s := range l.servers() {
		code, reply, err := s.send(ctx, http.MethodPost, collection, encode(obj))
		if err != nil {
			return err
		}
		if code != http.StatusCreated && code != http.StatusConflict {
			return fmt.Errorf("%s: POST %s: %s", s.name, collection, reply)
		}
	}
	// Namespaces stay: with no controllers, a deleted one would never go, and would refuse the next run.
	if obj["kind"] != "Namespace" {
		l.created = append(l.created, collection+"/"+dig[string](obj, "metadata", "name"))
	}
	return nil
}

// await retries until the reference's caches and documents have caught up with what was stored.
func await(ctx context.Context, attempt func() error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, 30*time.Second, true, func(context.Context) (bool, error) {
		last = attempt()
		return last == nil, nil
	})
	return errors.Join(last, err)
}

func (l *lab) close(ctx context.Context) error {
	errs := []error{l.cluster.Stop()}
	for _, path := range slices.Backward(l.created) {
		_, _, patchErr := l.reference.send(ctx, http.MethodPatch, path, []byte(`{"metadata":{"finalizers":null}}`))
		_, _, deleteErr := l.reference.send(ctx, http.MethodDelete, path+"?gracePeriodSeconds=0&propagationPolicy=Background", nil)
		errs = append(errs, patchErr, deleteErr)
		if name, ok := strings.CutPrefix(path, "/api/v1/namespaces/"); ok && !strings.Contains(name, "/") {
			// A seed's namespace is empty, and no controller is there to release it.
			_, _, err := l.reference.send(ctx, http.MethodPut, path+"/finalize", encode(object{"metadata": object{"name": name}}))
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}
