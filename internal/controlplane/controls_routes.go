package controlplane

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/apiserver"
	"kinship.dev/kinship/internal/controlplane/controls"
	"kinship.dev/kinship/internal/controlplane/leaks"
)

const maxControlBytes = 1 << 20

// empty is the body of a request or a response that has nothing to say.
type empty struct{}

// controlRoutes serves the controls. The API server has checked that the client is an administrator.
func (c *Cluster) controlRoutes() http.Handler {
	routes := sync.OnceValue(func() *http.ServeMux {
		mux := http.NewServeMux()
		mux.Handle("POST "+controls.Prefix+"settle", route(c.serveSettle))
		mux.Handle("GET "+controls.Prefix+"clock", route(func(*http.Request, empty) (controls.Clock, error) {
			return controls.Clock{Now: c.config.Clock.Now().UTC()}, nil
		}))
		mux.Handle("POST "+controls.Prefix+"clock/advance", route(func(req *http.Request, body controls.Advance) (controls.Clock, error) {
			err := c.Advance(req.Context(), body.Duration.Duration)
			return controls.Clock{Now: c.config.Clock.Now().UTC()}, err
		}))
		mux.Handle("POST "+controls.Prefix+"pod-scripts", route(func(req *http.Request, body controls.ScriptPods) (empty, error) {
			return empty{}, c.ScriptPods(req.Context(), body)
		}))
		for action, lost := range map[string]bool{"lose": true, "restore": false} {
			mux.Handle("POST "+controls.Prefix+"nodes/{name}/"+action, route(func(req *http.Request, _ empty) (empty, error) {
				return empty{}, c.SetNodeLost(req.Context(), req.PathValue("name"), lost)
			}))
		}
		mux.Handle("POST "+controls.Prefix+"leaks", route(c.serveLeaks))
		mux.Handle("GET "+controls.Prefix+"requests", route(func(req *http.Request, _ empty) (controls.Requests, error) {
			return c.Requests(req.Context(), req.URL.Query().Get("client"))
		}))
		c.addFaultRoutes(mux)
		return mux
	})
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if c.runtime.Load() == nil {
			apiserver.WriteError(w, req, failure(http.StatusConflict, "this replica does not lead: send controls to the one that does"))
			return
		}
		routes().ServeHTTP(w, req)
	})
}

func failure(code int32, message string) error {
	return &apierrors.StatusError{ErrStatus: metav1.Status{Status: metav1.StatusFailure, Code: code, Message: message}}
}

// route reads a request's JSON body, which may be empty, and writes the response's.
func route[Request, Response any](serve func(*http.Request, Request) (Response, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		var body Request
		decoder := json.NewDecoder(http.MaxBytesReader(w, req.Body, maxControlBytes))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&body); err != nil && !errors.Is(err, io.EOF) {
			apiserver.WriteError(w, req, apierrors.NewBadRequest("read the request: "+err.Error()))
			return
		}
		response, err := serve(req, body)
		if status := (*apierrors.StatusError)(nil); errors.As(err, &status) {
			apiserver.WriteError(w, req, failure(status.ErrStatus.Code, err.Error()))
		} else if err != nil {
			apiserver.WriteError(w, req, failure(http.StatusInternalServerError, err.Error()))
		} else {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(response) // This fails only if the client has disconnected.
		}
	}
}

func (c *Cluster) serveSettle(req *http.Request, body controls.Settle) (empty, error) {
	timeout := cmp.Or(body.Timeout.Duration, controls.DefaultSettleTimeout)
	timedOut := failure(http.StatusGatewayTimeout, fmt.Sprintf("still busy after %v", timeout))
	ctx, cancel := context.WithTimeoutCause(req.Context(), timeout, timedOut)
	defer cancel()
	if body.Client != "" {
		return empty{}, c.SettleWith(ctx, body.Client, body.QuietFor.Duration)
	}
	err := c.Settle(ctx)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return empty{}, err
}

func (c *Cluster) serveLeaks(req *http.Request, body controls.CheckLeaks) (controls.Leaks, error) {
	owner, err := leaks.FindDeleted(c.lives, body.Type, cmp.Or(body.Namespace, metav1.NamespaceDefault), body.Name)
	var search *leaks.Search
	if err == nil {
		search, err = leaks.NewSearch(c.lives, owner, body.Except)
	}
	if err != nil {
		return controls.Leaks{}, apierrors.NewBadRequest(err.Error())
	}
	return c.AwaitNoLeaks(req.Context(), search, cmp.Or(body.Timeout.Duration, controls.DefaultLeakTimeout))
}
