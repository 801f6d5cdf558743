package webhook

import (
	"net/http"
	"sync/atomic"
	"time"
)

// stallTimeout is how long a webhook may answer nobody before its calls count as stalled. One that is only
// busy keeps answering, and must not be sent yet more at once. Like its timeout, this is real time.
const stallTimeout = 200 * time.Millisecond

// stallWatch is the transport to one webhook.
type stallWatch struct {
	next    http.RoundTripper
	onStall func() (ended func())
	answers atomic.Uint64
}

func (s *stallWatch) RoundTrip(req *http.Request) (*http.Response, error) {
	go s.watch(req.Context().Done(), s.answers.Load()) // The client ends the context once it has read the answer.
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
