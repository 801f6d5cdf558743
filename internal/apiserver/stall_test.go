package apiserver

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestAWatcherThatStopsReadingIsCutOff(t *testing.T) {
	expectCutOff(t, func(next http.Handler) http.Handler { return cutWhenStalled(next, 200*time.Millisecond) })
}

func TestAClientThatDoesNotReadItsResponseIsCutOffAfterTheTimeout(t *testing.T) {
	expectCutOff(t, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			w.(http.Flusher).Flush() // The client must get its headers, however slow the machine.
			req.URL.RawQuery = "timeout=50ms"
			withTimeout(next, 0).ServeHTTP(w, requestAs(req, "list"))
		})
	})
}

func expectCutOff(t *testing.T, guard func(http.Handler) http.Handler) {
	for _, http2 := range []bool{false, true} {
		cut := make(chan error)
		server := httptest.NewUnstartedServer(guard(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.(http.Flusher).Flush()
			var err error
			for chunk := make([]byte, 1<<16); err == nil; {
				_, err = w.Write(chunk)
			}
			cut <- err
		})))
		server.EnableHTTP2 = http2
		server.StartTLS()
		response, err := server.Client().Get(server.URL)
		if err != nil {
			t.Fatal(err)
		}
		if err := <-cut; err == nil {
			t.Errorf("HTTP/2 %v: the write did not fail", http2)
		}
		response.Body.Close()
		server.Close()
	}
}
