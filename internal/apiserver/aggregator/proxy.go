package aggregator

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/audit"

	"kinship.dev/kinship/internal/apiserver/webhook"
)

// Proxy returns the handler of a URL path that belongs to an aggregated API, and nil for any other. The request must have been
// authenticated and authorized.
func (a *Aggregator) Proxy(path string) http.Handler {
	if target := a.at(path); target != nil {
		return target
	}
	return nil
}

var errRedirect = errors.New("the backend attempted to redirect this request, which is not permitted")

func (t *api) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	proxy := httputil.ReverseProxy{
		Transport: t, FlushInterval: -1, ErrorLog: slog.NewLogLogger(t.config.Log.Handler(), slog.LevelDebug),
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.Header["X-Forwarded-For"] = r.In.Header["X-Forwarded-For"]
			r.SetXForwarded()
			r.Out.Header.Set("X-Forwarded-Uri", r.In.URL.EscapedPath())
			r.Out.Header.Set("Audit-Id", audit.GetAuditIDTruncated(r.In.Context()))
		},
		ModifyResponse: func(response *http.Response) error {
			if response.StatusCode/100 == 3 && response.Header.Get("Location") != "" {
				return errRedirect
			}
			response.Header.Del("Audit-Id")
			if response.Header.Get("Cache-Control") != "" {
				w.Header().Del("Cache-Control")
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if errors.Is(err, errRedirect) {
				http.Error(w, err.Error(), http.StatusBadGateway)
			} else {
				http.Error(w, "error trying to reach service: "+err.Error(), http.StatusServiceUnavailable)
			}
		},
	}
	proxy.ServeHTTP(w, req)
}

// RoundTrip sends a request to the backend as the user in its context, or answers in the backend's place.
func (t *api) RoundTrip(req *http.Request) (*http.Response, error) {
	switch endpoint, err := t.resolve(); {
	case err != nil || !t.available:
		return plainAnswer(req, http.StatusServiceUnavailable, "service unavailable"), nil
	case webhook.IsAssumed(endpoint):
		return t.assumedAnswer(req), nil
	default:
		return t.send(req, endpoint)
	}
}

// assumedAnswer is the answer of an API that has no resources.
func (t *api) assumedAnswer(req *http.Request) *http.Response {
	notice := fmt.Sprintf("kinship: %s has no resources, since the Pods behind the Service %s/%s are simulated",
		t.gv, t.reference.Namespace, t.reference.Name)
	code := http.StatusOK
	var content runtime.Object = &metav1.APIResourceList{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: t.gv.String(), APIResources: []metav1.APIResource{},
	}
	if strings.TrimSuffix(req.URL.Path, "/") != pathOf(t.gv) {
		code = http.StatusNotFound
		status := apierrors.NewGenericServerResponse(code, req.Method, schema.GroupResource{}, "", "", 0, false).ErrStatus
		status.APIVersion, status.Kind, status.Message = "v1", "Status", notice
		content = &status
	}
	body, err := json.Marshal(content)
	warning, warningErr := utilnet.NewWarningHeader(299, "", notice)
	utilruntime.Must(errors.Join(err, warningErr)) // The names are those of a stored Service and a valid APIService.
	response := answer(req, code, runtime.ContentTypeJSON, string(body))
	response.Header.Set("Warning", warning)
	return response
}

func plainAnswer(req *http.Request, code int, text string) *http.Response {
	return answer(req, code, "text/plain; charset=utf-8", text+"\n")
}

func answer(req *http.Request, code int, contentType, body string) *http.Response {
	return &http.Response{
		Request: req, StatusCode: code, Header: http.Header{"Content-Type": {contentType}},
		Body: io.NopCloser(strings.NewReader(body)), ContentLength: int64(len(body)),
	}
}
