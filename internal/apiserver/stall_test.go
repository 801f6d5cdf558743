package apiserver

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestAClientThatStopsReadingIsCutOff(t *testing.T) {
	for _, http2 := range []bool{false, true} {
		cut := make(chan error)
		server := httptest.NewUnstartedServer(cutWhenStalled(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.(http.Flusher).Flush()
			var err error
			for chunk := make([]byte, 1<<16); err == nil; {
				_, err = w.Write(chunk)
			}
			cut <- err
		}), 200*time.Millisecond))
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
