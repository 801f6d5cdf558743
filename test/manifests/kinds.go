package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// kind is one version of a kind that can be created.
type kind struct {
	name, apiVersion, resource string
	namespaced, updatable      bool
	// parts are the subresources to which the whole object is PUT.
	parts []string
	shape *shape
}

func (k *kind) String() string { return k.name + " " + k.apiVersion }

func (k *kind) collection(namespace string) string {
	if k.namespaced {
		return groupPath(k.apiVersion) + "/namespaces/" + namespace + "/" + k.resource
	}
	return groupPath(k.apiVersion) + "/" + k.resource
}

func groupPath(apiVersion string) string {
	if apiVersion == "v1" {
		return "/api/v1"
	}
	return "/apis/" + apiVersion
}

func kindOf(obj object) string { return fmt.Sprint(obj["kind"], " ", obj["apiVersion"]) }

// kinds returns what a server's discovery offers, by the names that kindOf gives.
func (s *server) kinds(ctx context.Context) (map[string]*kind, error) {
	var groups metav1.APIGroupList
	if err := s.call(ctx, http.MethodGet, "/apis", nil, &groups); err != nil {
		return nil, err
	}
	versions := []string{"v1"}
	for _, group := range groups.Groups {
		for _, version := range group.Versions {
			versions = append(versions, version.GroupVersion)
		}
	}
	found := map[string]*kind{}
	for _, version := range versions {
		var list metav1.APIResourceList
		if err := s.call(ctx, http.MethodGet, groupPath(version), nil, &list); err != nil {
			if s.name == "Kubernetes" {
				continue // Another test's group has just gone. A kind that has a seed is waited for.
			}
			return nil, err
		}
		for _, r := range list.APIResources {
			if strings.Contains(r.Name, "/") || !slices.Contains(r.Verbs, "create") {
				continue
			}
			k := &kind{name: r.Kind, apiVersion: version, resource: r.Name, namespaced: r.Namespaced, updatable: slices.Contains(r.Verbs, "update")}
			for _, sub := range list.APIResources {
				if part, ok := strings.CutPrefix(sub.Name, r.Name+"/"); ok && sub.Kind == r.Kind && slices.Contains(sub.Verbs, "update") {
					k.parts = append(k.parts, part)
				}
			}
			slices.Sort(k.parts)
			found[k.String()] = k
		}
	}
	return found, nil
}
