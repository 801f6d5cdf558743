package apiserver

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apiserver/pkg/endpoints/request"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

// twoOwners is a cluster that holds a StatefulSet named my-db and a Deployment named web.
type twoOwners struct{ client.Client }

func (twoOwners) Get(_ context.Context, kind *catalog.Kind, _, name string) (catalog.Object, error) {
	if owner := kind.Name + "/" + name; owner != "StatefulSet/my-db" && owner != "Deployment/web" {
		return nil, errors.New("not found")
	}
	return &appsv1.StatefulSet{}, nil
}

func TestOnlyDeletingAnObjectWithASameNameReplacementWaitsForTheControllers(t *testing.T) {
	for _, test := range []struct {
		verb, group, resource, name string
		waits                       bool
	}{
		{"delete", "", "pods", "my-db-0", true},
		{"delete", "", "pods", "web-0", false},
		{"delete", "", "pods", "web", false},
		{"delete", "", "configmaps", "my-db-0", false},
		{"delete", "apps", "replicasets", "web-6557d4d7", true},
		{"delete", "apps", "replicasets", "my-db-0", false},
		{"get", "", "pods", "my-db-0", false},
	} {
		var served, waited bool
		next := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { served = true })
		handler := awaitReplacements(next, twoOwners{}, func(ctx context.Context) error {
			_, bounded := ctx.Deadline()
			waited = served && bounded
			return nil
		})
		info := &request.RequestInfo{Verb: test.verb, APIGroup: test.group, Resource: test.resource, Name: test.name}
		ctx := request.WithRequestInfo(t.Context(), info)
		handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodDelete, "/", nil))
		if !served || waited != test.waits {
			t.Errorf("%+v: served is %v, and waited is %v", test, served, waited)
		}
	}
}
