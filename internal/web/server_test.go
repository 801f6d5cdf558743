package web

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/dump"
	"kinship.dev/kinship/internal/analysis/snapshot/snapshottest"
)

const secretDump = `
apiVersion: v1
kind: Secret
metadata:
  name: vault
  namespace: shop
  uid: s
  annotations: {example.com/copy: swordfish}
data: {password: c3dvcmRmaXNo}
stringData: {again: swordfish}
`

func show(t *testing.T, snap *snapshot.Snapshot) *Server {
	server, err := Listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- server.Show(ctx, Dump(snap, Options{})) }()
	t.Cleanup(func() {
		stop()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	return server
}

// send makes a request with the token, unless a header takes its place.
func send(t *testing.T, server *Server, method, path string, headers ...string) (int, http.Header, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, "http://"+server.listener.Addr().String()+path, nil)
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+server.token)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, response.Header, string(body)
}

func TestOnlyThePageItselfGetsData(t *testing.T) {
	server := show(t, snapshottest.Complete(t, secretDump))
	const data = "/api/screen?unrelated=1"
	for _, c := range []struct {
		method, path string
		headers      []string
		want         int
	}{
		{"GET", data, nil, 200},
		{"GET", data, []string{"Host: localhost:8000", "Origin: http://localhost:8000"}, 200},
		{"GET", data, []string{"Host: [::1]:8000"}, 200},
		{"GET", "/", []string{"Authorization: "}, 200},
		{"GET", data, []string{"Authorization: "}, 401},
		{"GET", data, []string{"Authorization: Bearer "}, 401},
		{"GET", "/api/news", []string{"Authorization: Bearer " + server.token[1:]}, 401},
		{"GET", "/api/lesson", []string{"Authorization: "}, 401},
		{"GET", data, []string{"Host: example.com"}, 403},
		{"GET", "/", []string{"Host: 127.0.0.1.example.com"}, 403},
		{"GET", data, []string{"Origin: http://example.com"}, 403},
		{"GET", data, []string{"Origin: http://127.0.0.1:1"}, 403},
		{"GET", data, []string{"Origin: null"}, 403},
		{"POST", data, nil, 405},
		{"DELETE", "/", nil, 405},
		{"POST", "/api/lesson/next", nil, 404},
		{"GET", data + "&view=tree", nil, 400},
		{"GET", data + "&cascade=all", nil, 400},
		{"GET", data + "&step=-1", nil, 400},
		{"GET", data + "&release=shop", nil, 400},
	} {
		status, header, body := send(t, server, c.method, c.path, c.headers...)
		if wantsData := c.want == 200 && c.path == data; status != c.want || strings.Contains(body, "vault") != wantsData {
			t.Errorf("%+v: got %d, %s", c, status, body)
		}
		if csp := header.Get("Content-Security-Policy"); !strings.HasPrefix(csp, "default-src 'none';") || strings.Contains(csp, "unsafe") {
			t.Errorf("%+v: the policy is %q", c, csp)
		}
	}
}

func TestASecretsValuesAreNotServed(t *testing.T) {
	_, _, body := send(t, show(t, snapshottest.Complete(t, secretDump)), "GET", "/api/screen?selected=s")
	if !strings.Contains(body, "kind: Secret") || strings.Contains(body, "swordfish") || strings.Contains(body, "c3dvcmRmaXNo") {
		t.Errorf("got %s", body)
	}
}

func TestThePageStaysOnLoopback(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "example.com:80"} {
		if _, err := Listen(address); err == nil || !strings.Contains(err.Error(), "only on loopback") {
			t.Errorf("%s: got %v", address, err)
		}
	}
}

func TestEveryViewOfEveryDumpIsAnswered(t *testing.T) {
	paths, _ := filepath.Glob("../../test/dumps/*/cluster.yaml")
	if len(paths) == 0 {
		t.Fatal("found no dump")
	}
	for _, path := range paths {
		snap, err := dump.Read([]string{path}, dump.Options{Complete: true})
		if err != nil {
			t.Fatal(err)
		}
		server := show(t, snap)
		queries := []string{"view=audit&namespace=", "view=timeline", "links=1&unrelated=1&namespace=", "view=why&namespace=", "view=plan"}
		for _, obj := range snap.Objects() {
			if obj.IsHelmRecord() {
				queries = append(queries, "view=plan&release="+obj.Namespace+"/"+obj.Labels["name"])
			}
			if uid := url.QueryEscape(string(obj.UID)); !obj.Is(snapshot.Event) {
				queries = append(queries, "view=plan&cascade=foreground&object="+uid, "view=why&object="+uid+"&selected="+uid)
			}
		}
		for _, query := range queries {
			// The page takes every list to be there.
			status, _, body := send(t, server, "GET", "/api/screen?"+query)
			if status != http.StatusOK || !json.Valid([]byte(body)) || strings.Contains(body, `":null`) {
				t.Fatalf("%s, %s: got %d, %s", path, query, status, body)
			}
		}
	}
}
