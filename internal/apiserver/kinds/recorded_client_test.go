package kinds_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
)

const namespace = "recorded"

// server sends plain JSON, so that no client library corrects a request or an answer.
type server struct {
	client *http.Client
	host   string
}

type request struct {
	method, path, accept string
	body                 object
}

type answer struct {
	code     int
	body     object
	warnings []string
}

func (a answer) ok() bool { return a.code < http.StatusMultipleChoices }

func connect(t *testing.T, config *rest.Config) server {
	t.Helper()
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		t.Fatal(err)
	}
	s := server{client, strings.TrimSuffix(config.Host, "/")}
	a := s.send(t, request{method: http.MethodPost, path: "/api/v1/namespaces", body: object{"metadata": object{"name": namespace}}})
	if !a.ok() && a.code != http.StatusConflict {
		t.Fatalf("create the namespace: %v", a.body)
	}
	return s
}

func (s server) send(t *testing.T, r request) answer {
	t.Helper()
	var body io.Reader
	if r.body != nil {
		body = strings.NewReader(compact(r.body))
	}
	req, err := http.NewRequestWithContext(t.Context(), r.method, s.host+r.path, body)
	if err != nil {
		t.Fatal(err)
	}
	req.Header.Set("User-Agent", "recorded")
	req.Header.Set("Content-Type", "application/json")
	if r.method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	if r.accept != "" {
		req.Header.Set("Accept", r.accept)
	}
	resp, err := s.client.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	a := answer{code: resp.StatusCode}
	decoder := json.NewDecoder(resp.Body)
	decoder.UseNumber()
	if err := decoder.Decode(&a.body); err != nil {
		t.Fatalf("%s %s answered %s: %v", r.method, r.path, resp.Status, err)
	}
	warnings, _ := utilnet.ParseWarningHeaders(resp.Header.Values("Warning"))
	for _, warning := range warnings {
		// Only Kinship says that it stores something without acting on it.
		if !strings.HasPrefix(warning.Text, "kinship:") {
			a.warnings = append(a.warnings, warning.Text)
		}
	}
	return a
}

// compact writes a decoded JSON value on one line.
func compact(value any) string {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err) // It came from JSON.
	}
	return strings.TrimSpace(out.String())
}
