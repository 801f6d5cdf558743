package apiserver_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

type exchange struct {
	request, body string
	header        http.Header
	code          int
	want          string
}

func (e exchange) check(t *testing.T, config *rest.Config) {
	t.Helper()
	method, path, _ := strings.Cut(e.request, " ")
	req := clustertest.Must(http.NewRequestWithContext(t.Context(), method, config.Host+path, strings.NewReader(e.body)))
	req.Header.Set("Content-Type", "application/json")
	for name, values := range e.header {
		req.Header[name] = values
	}
	response, err := clustertest.Must(rest.HTTPClientFor(config)).Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body := string(clustertest.Must(io.ReadAll(response.Body))); response.StatusCode != e.code || !strings.Contains(body, e.want) {
		t.Errorf("%s: got %d %.300s, want %d and %s", e.request, response.StatusCode, body, e.code, e.want)
	}
}

func TestAccess(t *testing.T) {
	cluster := clustertest.Start(t, kinship.WithControllers())
	for _, e := range []exchange{
		{request: "GET /healthz", code: 200, want: "ok"},
		{request: "GET /readyz", code: 200, want: "ok"},
		{request: "GET /livez", code: 200, want: "ok"},
		{request: "GET /version", code: 200, want: `"v1.37.2+kinship.`},
		{request: "GET /api", code: 403, want: `User \"system:anonymous\" cannot get path \"/api\"`},
		{request: "GET /metrics", code: 403},
		{request: "GET /openapi/v3", code: 403},
		{request: "GET /healthz/../api/v1/secrets", code: 403},
		{request: "GET /api/v1/secrets", code: 403, want: `cannot list resource \"secrets\"`},
		{request: "DELETE /api/v1/namespaces/kube-node-lease", code: 403},
		{request: "GET /version", header: http.Header{"Authorization": {"Bearer wrong"}}, code: 401, want: "Unauthorized"},
		{request: "GET /api/v1/secrets", header: http.Header{"Authorization": {"Bearer "}}, code: 403, want: "system:anonymous"},
		{request: "GET /api/v1/secrets", header: http.Header{"Authorization": {"Basic YTpi"}}, code: 403, want: "system:anonymous"},
		{
			request: "GET /api/v1/secrets", header: http.Header{"Impersonate-User": {"admin"}},
			code: 403, want: `cannot impersonate resource \"users\"`,
		},
		{request: "GET /openid/v1/jwks", code: 403},
	} {
		e.check(t, rest.AnonymousClientConfig(cluster.Config()))
	}
	asAnn := http.Header{"Impersonate-User": {"ann"}}
	exchange{request: "GET /api/v1/secrets", header: asAnn, code: 403, want: `User \"ann\" cannot list`}.check(t, cluster.Config())
}

func TestAnHTTP2ConnectionIsKeptOnlyForAClientWithCredentials(t *testing.T) {
	admin := clustertest.Start(t, kinship.WithControllers()).Config()
	for token, want := range map[string]bool{"": false, "wrong": false, admin.BearerToken: true} {
		config := rest.AnonymousClientConfig(admin)
		config.BearerToken, config.Dial = token, new(net.Dialer).DialContext // With its own dialer, it shares no transport.
		client, reused := clustertest.Must(rest.HTTPClientFor(config)), false
		ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) { reused = info.Reused }})
		for range 2 {
			response, err := client.Do(clustertest.Must(http.NewRequestWithContext(ctx, http.MethodGet, config.Host+"/version", nil)))
			if err != nil {
				t.Fatal(err)
			}
			clustertest.Must(io.ReadAll(response.Body))
			response.Body.Close()
		}
		if reused != want {
			t.Errorf("token %q: the connection was reused: %v", token, reused)
		}
	}
}

func TestBadRequestsChangeNothing(t *testing.T) {
	cluster := clustertest.Start(t, kinship.WithControllers())
	const maps = "/api/v1/namespaces/default/configmaps"
	patch := func(kind string) http.Header { return http.Header{"Content-Type": {"application/" + kind}} }
	doubling := `[{"op":"add","path":"/data/k","value":"` + strings.Repeat("x", 1000) + `"}`
	for i := range 14 {
		doubling += fmt.Sprintf(`,{"op":"copy","from":"/data","path":"/data/c%d"}`, i)
	}
	tooMany := "[" + strings.Repeat(`{"op":"test","path":"/data/k","value":"v"},`, 10_000) + `{"op":"remove","path":"/data"}]`
	for _, e := range []exchange{
		{
			request: "PATCH " + maps + "/a?fieldManager=m", header: patch("apply-patch+yaml"),
			body: "{apiVersion: v1, kind: ConfigMap, data: {k: v}, metadata: {name: a}}", code: 201,
		},
		{request: "POST " + maps, body: `{"metadata":`, code: 400, want: "BadRequest"},
		{
			request: "POST " + maps, body: `{"apiVersion":"v1","kind":"Secret","metadata":{"name":"b"}}`,
			code: 400, want: "cannot be handled as a ConfigMap",
		},
		{
			request: "POST " + maps + "?fieldValidation=Strict", body: `{"metadata":{"name":"b"},"date":{}}`,
			code: 400, want: `unknown field \"date\"`,
		},
		{
			request: "POST " + maps, body: `{"metadata":{"name":"b","ownerReferences":[{"name":"x"}]}}`,
			code: 422, want: `"field":"metadata.ownerReferences`,
		},
		{
			request: "POST " + maps, body: `{"metadata":{"name":"b"},"data":{"k":"` + strings.Repeat("x", 3<<20) + `"}}`,
			code: 413, want: "RequestEntityTooLarge",
		},
		{request: "POST " + maps, header: patch("xml"), body: "<b/>", code: 415},
		{request: "PUT " + maps + "/a", body: `{"metadata":{"name":"a","resourceVersion":"1"}}`, code: 409, want: "Conflict"},
		{request: "PATCH " + maps + "/a", header: patch("merge-patch+json"), body: `{"data":{"k":1}}`, code: 422},
		{request: "PATCH " + maps + "/a", header: patch("json-patch+json"), body: doubling + "]", code: 422, want: "Invalid"},
		{request: "PATCH " + maps + "/a", header: patch("json-patch+json"), body: tooMany, code: 413, want: "maximum operations"},
		{request: "DELETE " + maps + "/a?timeout=soon", code: 400, want: "invalid timeout"},
		{request: "DELETE " + maps + "/a", body: `{"propagationPolicy":"Sideways"}`, code: 422, want: "propagationPolicy"},
		{request: "DELETE /api/v1/namespaces/default", code: 403, want: "this namespace may not be deleted"},
		{
			request: "DELETE /api/v1/namespaces/kube-node-lease", body: `{"preconditions":{"uid":"other"}}`,
			code: 409, want: "UID in precondition: other",
		},
		{request: "DELETE /api/v1/namespaces", code: 405},
		{request: "DELETE /api/v1/configmaps", code: 405},
		{request: "POST " + maps + "/a", body: "{}", code: 405},
		{request: "PUT " + maps, body: "{}", code: 405},
		{request: "GET /api/v1/configmaps/a", code: 404},
		{request: "GET " + maps + "/a/status", code: 404},
		{request: "GET /api/v1/namespaces/default/nodes", code: 404},
		{request: "GET /apis/example.com/v1/widgets", code: 404, want: "404 page not found"},
		{request: "GET /apis/apps/v9/deployments", code: 404, want: `"reason":"NotFound"`},
		{request: "GET " + maps + "?fieldSelector=data.k=v", code: 400},
		{request: "GET " + maps + "?resourceVersion=x", code: 400},
		{request: "GET /api/v1/namespaces/default/pods/p/exec", code: 400, want: "no process"},
		{request: "GET " + maps + "/a", code: 200, want: `"data":{"k":"v"}`},
		{request: "GET " + maps + "/b", code: 404},
		{request: "GET /metrics", code: 200, want: `apiserver_storage_objects{resource="configmaps"} 3`}, // Two are the server's own.
		{
			request: "GET /metrics", code: 200,
			want: `apiserver_request_total{code="413",group="",resource="configmaps",subresource="",verb="POST",version="v1"} 1`,
		},
	} {
		e.check(t, cluster.Config())
	}
}
