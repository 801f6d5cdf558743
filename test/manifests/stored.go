package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
)

// inert reports whether a seed can be stored without making a server dial, or judge other requests.
func inert(s *seed) bool {
	name := s.kind.name
	return name != "APIService" && !strings.HasSuffix(name, "WebhookConfiguration") && !strings.HasSuffix(name, "PolicyBinding") &&
		dig[string](s.manifest, "spec", "conversion", "strategy") != "Webhook" && !dig[bool](s.manifest, "globalDefault")
}

// storeSeeds stores the inert seeds on both servers, with their status, and returns them as stored.
func (l *lab) storeSeeds(ctx context.Context, seeds []*seed) ([]*seed, error) {
	var stored []*seed
	var errs []error
	for _, s := range seeds {
		if s.kind.updatable && inert(s) {
			copied, err := l.store(ctx, s)
			stored, errs = append(stored, copied), append(errs, err)
		}
	}
	if len(stored) == 0 {
		return nil, errors.New("none of these kinds may be stored, so no update can be tried")
	}
	return stored, errors.Join(errs...)
}

func (l *lab) store(ctx context.Context, s *seed) (*seed, error) {
	// Each kind has a namespace, so that quotas and limit ranges affect nothing else.
	home := namespace + "-" + s.kind.resource
	homeManifest := object{"apiVersion": "v1", "kind": "Namespace", "metadata": object{"name": home}}
	if err := l.provide(ctx, "/api/v1/namespaces", homeManifest); err != nil {
		return nil, err
	}
	manifest := clone(s.manifest)
	for _, subject := range []string{"involvedObject", "regarding"} {
		if reference := dig[object](manifest, subject); reference != nil {
			reference["namespace"] = home // An Event lives beside its subject.
		}
	}
	path := s.kind.collection(home) + "/" + dig[string](manifest, "metadata", "name")
	if s.kind.name == "Service" {
		// Both servers are asked for the ClusterIPs and NodePorts that Kubernetes allocates.
		var chosen object
		if err := errors.Join(l.reference.call(ctx, http.MethodPost, s.kind.collection(home), encode(manifest), &chosen),
			l.reference.call(ctx, http.MethodDelete, path, nil, &object{})); err != nil {
			return nil, err
		}
		manifest["spec"] = chosen["spec"]
	}
	result := &seed{kind: s.kind, path: path, stored: map[*server]object{}}
	for _, server := range l.servers() {
		var obj object
		if err := server.call(ctx, http.MethodPost, s.kind.collection(home), encode(manifest), &obj); err != nil {
			return nil, err
		}
		if server == l.reference {
			l.created = append(l.created, path)
		}
		if err := server.completeStored(ctx, s, path, &obj); err != nil {
			return nil, err
		}
		result.stored[server] = obj
	}
	result.manifest = clone(result.stored[l.reference])
	delete(dig[object](result.manifest, "metadata"), "managedFields")
	return result, nil
}

// serversOwnConditions has, by kind, a word of the last condition that the API server writes on a new object.
var serversOwnConditions = map[string]string{"CustomResourceDefinition": "InitialNamesAccepted", "FlowSchema": "Dangling"}

// completeStored writes the seed's status, or waits for the one that the server writes.
func (s *server) completeStored(ctx context.Context, from *seed, path string, obj *object) error {
	if status := from.manifest["status"]; status != nil {
		return s.call(ctx, http.MethodPatch, path+"/status", encode(object{"status": status}), obj)
	}
	awaited := serversOwnConditions[from.kind.name]
	if awaited == "" {
		return nil
	}
	return await(ctx, func() error {
		if err := s.call(ctx, http.MethodGet, path, nil, obj); err != nil {
			return err
		}
		if !bytes.Contains(encode(*obj), []byte(awaited)) {
			return fmt.Errorf("%s: the status of %s lacks %s", s.name, path, awaited)
		}
		// The servers write the conditions at different times.
		conditions := dig[[]any](*obj, "status", "conditions")
		for _, condition := range conditions {
			dig[object](condition)["lastTransitionTime"] = "2019-01-01T00:00:00Z"
		}
		return s.call(ctx, http.MethodPatch, path+"/status", encode(object{"status": object{"conditions": conditions}}), obj)
	})
}

// addressed returns an update's body with the UID and version of one server's copy.
func (s *seed) addressed(manifest object, to *server) []byte {
	was, is := dig[object](s.manifest, "metadata"), dig[object](s.stored[to], "metadata")
	if metadata := maps.Clone(dig[object](manifest, "metadata")); metadata["resourceVersion"] == was["resourceVersion"] {
		manifest = maps.Clone(manifest)
		metadata["resourceVersion"], manifest["metadata"] = is["resourceVersion"], metadata
	}
	return bytes.ReplaceAll(encode(manifest), []byte(dig[string](was, "uid")), []byte(dig[string](is, "uid")))
}
