package apiserver

import (
	"net/http"
	"time"

	"k8s.io/apiserver/pkg/endpoints/responsewriter"
)

// stallLimit is how long one write to a watcher may block.
const stallLimit = 30 * time.Second

// cutWhenStalled ends a watch whose client has stopped reading. Such a client blocks no writes, but its handler would
// otherwise hold a connection and a batch of events indefinitely.
func cutWhenStalled(next http.Handler, limit time.Duration) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		timer, done := cutOffAfter(w, limit)
		guarded := &stallGuard{ResponseWriter: w, limit: limit, timer: timer}
		guarded.timer.Stop()
		next.ServeHTTP(responsewriter.WrapForHTTP1Or2(guarded), req)
		if guarded.fired {
			<-done
		}
	})
}

// cutOffAfter makes all writes to w fail after the delay. If the timer has fired, the handler must wait for done before it
// returns, since w may not be used after that.
func cutOffAfter(w http.ResponseWriter, delay time.Duration) (timer *time.Timer, done <-chan struct{}) {
	cut := make(chan struct{})
	return time.AfterFunc(delay, func() {
		defer close(cut)
		_ = http.NewResponseController(w).SetWriteDeadline(time.Unix(1, 0)) // HTTP/1 and HTTP/2 both support this.
	}), cut
}

type stallGuard struct {
	http.ResponseWriter
	limit time.Duration
	timer *time.Timer
	fired bool
}

func (g *stallGuard) Unwrap() http.ResponseWriter { return g.ResponseWriter }

func (g *stallGuard) Write(data []byte) (n int, err error) {
	g.guard(func() { n, err = g.ResponseWriter.Write(data) })
	return n, err
}

func (g *stallGuard) Flush() { g.guard(g.ResponseWriter.(http.Flusher).Flush) }

func (g *stallGuard) guard(write func()) {
	if g.fired {
		write()
		return
	}
	g.timer.Reset(g.limit)
	write()
	g.fired = !g.timer.Stop()
}
