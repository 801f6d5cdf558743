package apiserver

import (
	"net/http"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/endpoints/responsewriter"
	"k8s.io/utils/lru"
)

// rememberedDeletes limits the memory of reportAwaits. A wait that it misses only takes as long as on Kubernetes.
const rememberedDeletes = 1024

// reportAwaits calls awaited when a connection that has deleted an object starts to watch it by name. That is how
// `kubectl delete` waits, once it has sent all its deletes. Another client's watch says nothing of what the first has yet to send.
func reportAwaits(next http.Handler, awaited func(schema.GroupResource, types.NamespacedName)) http.Handler {
	type target struct {
		connection string
		resource   schema.GroupResource
		object     types.NamespacedName
	}
	deleted := lru.New(rememberedDeletes)
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		info, _ := request.RequestInfoFrom(req.Context())
		t := target{req.RemoteAddr, schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}, types.NamespacedName{Name: info.Name}}
		if info.Resource != "namespaces" { // A request for a Namespace counts as inside it.
			t.object.Namespace = info.Namespace
		}
		switch info.Verb {
		case "delete":
			deleted.Add(t, nil)
		case "watch":
			if _, found := deleted.Get(t); found && awaited != nil {
				deleted.Remove(t)
				// Report it once the watch is open. Otherwise the object could go first, and the client would wait for ever.
				w = responsewriter.WrapForHTTP1Or2(onResponse{w, func() { awaited(t.resource, t.object) }})
			}
		}
		next.ServeHTTP(w, req)
	})
}

// onResponse calls a function when the response begins.
type onResponse struct {
	http.ResponseWriter
	began func()
}

func (r onResponse) Unwrap() http.ResponseWriter { return r.ResponseWriter }

func (r onResponse) WriteHeader(code int) {
	r.began()
	r.ResponseWriter.WriteHeader(code)
}
