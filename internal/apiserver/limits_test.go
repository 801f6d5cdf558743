package apiserver

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
)

func requestAs(req *http.Request, verb string, groups ...string) *http.Request {
	ctx := request.WithRequestInfo(req.Context(), &request.RequestInfo{IsResourceRequest: true, Verb: verb, Resource: "pods"})
	return req.WithContext(request.WithUser(ctx, &user.DefaultInfo{Name: "ann", Groups: groups}))
}

func TestRequestsPastTheInFlightLimitQueueAndThenGet429(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		handler := withInFlightLimit(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
			if req.URL.Path == "/slow" {
				<-release
			}
		}), 1, 1, maxQueueWait)
		send := func(path, verb string, groups ...string) *httptest.ResponseRecorder {
			w := httptest.NewRecorder()
			handler.ServeHTTP(w, requestAs(httptest.NewRequest(http.MethodGet, path, nil), verb, groups...))
			return w
		}
		go send("/slow", "create")
		go send("/slow", "watch")
		synctest.Wait()
		if w := send("/", "update"); w.Code != http.StatusTooManyRequests || w.Header().Get("Retry-After") != "1" {
			t.Errorf("a second write got %d %v", w.Code, w.Header())
		}
		if read, admin := send("/", "list").Code, send("/", "update", user.SystemPrivilegedGroup).Code; read != 200 || admin != 200 {
			t.Errorf("a read got %d, and the administrator %d", read, admin)
		}
		time.AfterFunc(maxQueueWait/2, func() { close(release) })
		if code := send("/", "update").Code; code != http.StatusOK {
			t.Errorf("a write that queued got %d", code)
		}
	})
}

func TestOnlyLongRunningRequestsHaveNoTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, test := range []struct {
			verb, url string
			want      time.Duration
		}{{"list", "/", time.Minute}, {"list", "/?timeout=2s", 2 * time.Second}, {"create", "/?timeout=1h", time.Minute}, {"watch", "/", 0}} {
			var got time.Duration
			withTimeout(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
				if deadline, ok := req.Context().Deadline(); ok {
					got = time.Until(deadline)
				}
			}), errorGrace).ServeHTTP(httptest.NewRecorder(), requestAs(httptest.NewRequest(http.MethodGet, test.url, nil), test.verb))
			if got != test.want {
				t.Errorf("%s %s may take %v, want %v", test.verb, test.url, got, test.want)
			}
		}
	})
}
