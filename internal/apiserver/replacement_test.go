package apiserver

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
		handler := awaitReplacements(next, twoOwners{}, Controllers{
			Runs: func(string) bool { return true },
			Settle: func(ctx context.Context) error {
				_, bounded := ctx.Deadline()
				waited = served && bounded
				return nil
			},
		})
		serve(t, handler, "", request.RequestInfo{Verb: test.verb, APIGroup: test.group, Resource: test.resource, Name: test.name})
		if !served || waited != test.waits {
			t.Errorf("%+v: served is %v, and waited is %v", test, served, waited)
		}
	}
}

// slowRemoval also holds a ReplicaSet that is terminating at the first two reads. Later reads give its replacement, if it has one.
type slowRemoval struct {
	twoOwners
	replaced bool
	reads    int
}

func (c *slowRemoval) Get(ctx context.Context, kind *catalog.Kind, namespace, name string) (catalog.Object, error) {
	if kind.Name == "ReplicaSet" {
		c.reads++
		if c.reads <= 2 {
			return &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{}}}, nil
		}
		if c.replaced {
			return &appsv1.ReplicaSet{}, nil
		}
	}
	return c.twoOwners.Get(ctx, kind, namespace, name)
}

func TestKubectlsDeleteWaitsForTheRemovalIfTheControllerRunsElsewhere(t *testing.T) {
	for _, test := range []struct {
		agent    string
		replaced bool
		reads    int
	}{{"kubectl/v1.34.3", false, 3}, {"kubectl/v1.34.3", true, 3}, {"operator/v1", false, 0}} {
		synctest.Test(t, func(t *testing.T) {
			cluster := &slowRemoval{replaced: test.replaced}
			handler := awaitReplacements(http.NotFoundHandler(), cluster, Controllers{Runs: func(name string) bool { return name != "deployment" }})
			serve(t, handler, test.agent, request.RequestInfo{Verb: "delete", APIGroup: "apps", Resource: "replicasets", Name: "web-6557d4d7"})
			if cluster.reads != test.reads {
				t.Errorf("%+v: the response came after %d reads", test, cluster.reads)
			}
		})
	}
}

func serve(t *testing.T, handler http.Handler, agent string, info request.RequestInfo) {
	req := httptest.NewRequestWithContext(request.WithRequestInfo(t.Context(), &info), http.MethodDelete, "/", nil)
	req.Header.Set("User-Agent", agent)
	handler.ServeHTTP(httptest.NewRecorder(), req)
}
