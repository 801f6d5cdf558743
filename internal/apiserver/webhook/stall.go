package webhook

import (
	"net/http"
	"sync/atomic"
	"time"
)

// stallTimeout is how long a webhook may go without answering any call before its calls count as stalled. A webhook that is
// merely busy keeps answering, and must not be sent even more calls at once. Like timeoutSeconds, this is wall-clock time.
const stallTimeout = 200 * time.Millisecond

// stallWatch is the transport to one webhook. It calls onStall for each request that stalls.
type stallWatch struct {
	next    http.RoundTripper
	onStall func() (ended func())
	answers atomic.Uint64
}

func (s *stallWatch) RoundTrip(req *http.Request) (*http.Response, error) {
	go s.watch(req.Context().Done(), s.answers.Load()) // The client cancels the context once it has read the response.
	response, err := s.next.RoundTrip(req)
	if err == nil {
		s.answers.Add(1)
	}
	return response, err
}

func (s *stallWatch) watch(done <-chan struct{}, answers uint64) {
	for {
		select {
		case <-done:
			return
		case <-time.After(stallTimeout):
		}
		before := answers
		if answers = s.answers.Load(); answers == before {
			break
		}
	}
	ended := s.onStall()
	<-done
	ended()
}
