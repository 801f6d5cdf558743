package faults

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/endpoints/request"

	"kinship.dev/kinship/internal/apiserver"
	"kinship.dev/kinship/internal/storage/memory"
)

// Filter injects the armed faults into the requests that reach next. Their contexts must have a user and a memory.Probe.
func (in *Injector) Filter(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		info, _ := request.RequestInfoFrom(req.Context())
		// Every watch is tapped, since a fault may be armed while it is open.
		if !info.IsResourceRequest || !in.inUse.Load() && info.Verb != "watch" || isStream(info) {
			next.ServeHTTP(w, req)
			return
		}
		r := describe(req, info)
		if observer := in.currentObserver(); observer != nil {
			defer observer.Begin(req.Context(), r)()
		}
		if in.has(func(a *Armed) bool { return a.Client == r.Client && a.Fault.Kind == Crash && a.HasFired() }) {
			panic(http.ErrAbortHandler) // A dead client sends nothing, so nothing that this one sends may count.
		}
		in.serve(w, req, r, next)
	})
}

func isStream(info *request.RequestInfo) bool {
	switch info.Subresource {
	case "log", "exec", "attach", "portforward", "proxy":
		return true
	}
	return false
}

func (in *Injector) serve(w http.ResponseWriter, req *http.Request, r *Request, next http.Handler) {
	var tap memory.Tap
	refused := false
	if a := in.fire(r, Error); a != nil {
		// A conflict is a real one. Clients count on a watch event after it.
		tap.Race = a.Fault.Status == http.StatusConflict
		refused = !tap.Race
	} else if r.Verb == "list" || r.Verb == "watch" {
		tap, refused = in.tapRead(r, readOf(req, r.Verb))
	}
	if refused {
		// With a Retry-After, client-go would hide the fault from its caller.
		fail(w, req, r, apierrors.NewInternalError(errors.New("a fault was injected")))
		return
	}
	req = req.WithContext(memory.WithTap(req.Context(), tap))
	if r.Verb == "watch" {
		r.Code = http.StatusOK
		next.ServeHTTP(w, req)
		return
	}
	reply := &bufferedReply{header: http.Header{}}
	next.ServeHTTP(reply, req)
	r.Code = cmp.Or(reply.code, http.StatusOK)
	if r.Stored = r.IsWrite() && r.Code < http.StatusBadRequest && memory.ProbeOf(req.Context()).Stored(); r.Stored {
		in.fire(r, Crash, LostReply)
	}
	switch r.Fault {
	case Crash:
		r.Code = 0
		panic(http.ErrAbortHandler)
	case LostReply:
		fail(w, req, r, apierrors.NewTimeoutError("request did not complete within the allotted timeout", 0))
	default:
		maps.Copy(w.Header(), reply.header)
		w.WriteHeader(r.Code)
		_, _ = reply.body.WriteTo(w) // This fails only if the client has disconnected.
	}
}

func fail(w http.ResponseWriter, req *http.Request, r *Request, err *apierrors.StatusError) {
	r.Code = int(err.ErrStatus.Code)
	apiserver.WriteError(w, req, err)
}

// bufferedReply keeps a response from the client until it is known that no fault takes it.
type bufferedReply struct {
	header http.Header
	code   int
	body   bytes.Buffer
}

func (b *bufferedReply) Header() http.Header            { return b.header }
func (b *bufferedReply) WriteHeader(code int)           { b.code = code }
func (b *bufferedReply) Write(data []byte) (int, error) { return b.body.Write(data) }
