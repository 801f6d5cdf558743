package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"

	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
)

type object = map[string]any

// server is one of the two API servers.
type server struct {
	name, host string
	client     *http.Client
}

// connect acts as the same user on every server, since some answers name who asked.
func connect(name string, config *rest.Config) (*server, error) {
	config = rest.CopyConfig(config)
	config.Impersonate = rest.ImpersonationConfig{UserName: "manifests", Groups: []string{"system:masters"}}
	config.UserAgent, config.DisableCompression = "manifests", true
	client, err := rest.HTTPClientFor(config)
	return &server{name, config.Host, client}, err
}

func (s *server) send(ctx context.Context, method, path string, body []byte) (code int, reply []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, method, s.host+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := s.client.Do(request)
	if err != nil {
		return 0, nil, fmt.Errorf("%s: %w", s.name, err)
	}
	defer func() { _ = response.Body.Close() }()
	reply, err = io.ReadAll(response.Body)
	return response.StatusCode, reply, err
}

// call makes a request that must succeed, and decodes the reply.
func (s *server) call(ctx context.Context, method, path string, body []byte, into any) error {
	code, reply, err := s.send(ctx, method, path, body)
	if err != nil {
		return err
	}
	if code >= http.StatusMultipleChoices {
		return fmt.Errorf("%s: %s %s: %s", s.name, method, path, reply)
	}
	return json.Unmarshal(reply, into)
}

func encode(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // Every value here was decoded from JSON, or is made of its types.
	}
	return text
}

// dig returns the value at a path, or the zero value if there is none of that type.
func dig[T any](value any, path ...string) T {
	for _, name := range path {
		parent, _ := value.(object)
		value = parent[name]
	}
	found, _ := value.(T)
	return found
}
