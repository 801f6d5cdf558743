package apiserver

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/endpoints/request"
)

func TestOnlyTheDeletersOpenWatchIsAnAwait(t *testing.T) {
	var log []string
	handler := reportAwaits(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		log = append(log, req.RemoteAddr)
		w.WriteHeader(http.StatusOK)
	}), func(resource schema.GroupResource, object types.NamespacedName) {
		log = append(log, resource.Resource+object.String())
	})
	send := func(connection, verb, namespace string) {
		info := &request.RequestInfo{Verb: verb, Resource: "namespaces", Namespace: namespace, Name: "old"}
		req := httptest.NewRequestWithContext(request.WithRequestInfo(t.Context(), info), http.MethodGet, "/", nil)
		req.RemoteAddr = connection
		handler.ServeHTTP(httptest.NewRecorder(), req)
	}
	send("deleter", "watch", "")
	send("deleter", "delete", "old")
	send("other", "watch", "")
	send("deleter", "watch", "")
	if want := []string{"deleter", "deleter", "other", "deleter", "namespaces/old"}; !slices.Equal(log, want) {
		t.Errorf("got %v, want %v", log, want)
	}
}
