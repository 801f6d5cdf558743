//go:build e2e

package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// refusal is an HTTP error response.
type refusal struct {
	Code    int
	Message string
}

func (r refusal) Error() string { return fmt.Sprintf("%d %s", r.Code, r.Message) }

// codeOf returns the HTTP status: 200 for success, and 0 when there was no response.
func codeOf(err error) int {
	if err == nil {
		return http.StatusOK
	}
	var r refusal
	errors.As(err, &r)
	return r.Code
}

// api sends each request once. client-go would retry some, which a history must not hide.
type api struct {
	host    string
	client  *http.Client
	timeout time.Duration
}

func (a api) within(timeout time.Duration) api {
	a.timeout = timeout
	return a
}

// open sends a patch as a merge patch, or if it is a list as a JSON patch.
func (a api) open(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var content bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&content).Encode(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, a.host+path, &content)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if _, steps := body.([]fields); steps {
		request.Header.Set("Content-Type", string(types.JSONPatchType))
	} else if method == http.MethodPatch {
		request.Header.Set("Content-Type", string(types.MergePatchType))
	}
	response, err := a.client.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	answer := refusal{response.StatusCode, string(text)}
	_ = json.Unmarshal(text, &answer) // /readyz answers in plain text.
	return nil, fmt.Errorf("%s %s: %w", method, path, answer)
}

func (a api) do(method, path string, body, into any) error {
	ctx, cancel := context.WithTimeout(context.Background(), a.timeout)
	defer cancel()
	answer, err := a.open(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	text, err := io.ReadAll(answer)
	if err != nil || into == nil {
		return err
	}
	return json.Unmarshal(text, into)
}

func (a api) get(path string, into any) error { return a.do(http.MethodGet, path, nil, into) }
func (a api) delete(path string) error        { return a.do(http.MethodDelete, path, nil, nil) }
func (a api) ready() error                    { return a.within(5*time.Second).get("/readyz", nil) }

func (a api) patch(path string, patch fields) error { return a.do(http.MethodPatch, path, patch, nil) }

func (a api) post(k kind, namespace string, manifest fields) (*object, error) {
	created := &object{kind: k}
	return created, a.do(http.MethodPost, k.in(namespace), manifest, created)
}

func (a api) create(t *testing.T, k kind, meta metav1.ObjectMeta, rest fields) *object {
	t.Helper()
	created, err := a.post(k, meta.Namespace, k.manifest(meta, rest))
	must(t, err)
	return created
}

func (a api) define(t *testing.T, kinds ...kind) {
	t.Helper()
	for _, k := range kinds {
		_, err := a.post(definitions, "", k.definition())
		must(t, err)
	}
}

func (a api) list(k kind, namespace, selector string) (listing, error) {
	var all listing
	err := a.get(k.in(namespace)+"?labelSelector="+selector, &all)
	for _, item := range all.Items {
		item.kind = k
	}
	return all, err
}

// gone returns nil once the object at the path is not found.
func (a api) gone(path string) error {
	switch err := a.get(path, nil); codeOf(err) {
	case http.StatusNotFound:
		return nil
	case http.StatusOK:
		return fmt.Errorf("%s is still there", path)
	default:
		return err
	}
}

// watch passes on the changes after a revision until handle returns false.
func (a api) watch(ctx context.Context, path, selector string, after int64, handle func(change string, obj json.RawMessage) bool) error {
	stream, err := a.open(ctx, http.MethodGet, fmt.Sprintf("%s?watch=true&labelSelector=%s&resourceVersion=%d", path, selector, after), nil)
	if err != nil {
		return err
	}
	defer stream.Close()
	for decoder := json.NewDecoder(stream); ; {
		var event struct {
			Type   string
			Object json.RawMessage
		}
		if err := decoder.Decode(&event); err != nil {
			return err
		}
		if event.Type == "ERROR" {
			var answer refusal
			err := json.Unmarshal(event.Object, &answer)
			return errors.Join(err, answer)
		}
		if !handle(event.Type, event.Object) {
			return nil
		}
	}
}
