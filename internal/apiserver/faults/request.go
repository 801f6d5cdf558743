package faults

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// maxBodyBytes is the API's limit on a request's body.
const maxBodyBytes = 3 << 20

// A Target is what a request or a watch event is about.
type Target struct {
	// Resource has the group and the subresource, as in "jobs.batch/status".
	Resource, Namespace string
	// Name is the generateName of a create that has no name.
	Name string
}

// A Request is a request for objects, and its result once it has ended.
type Request struct {
	Client, Verb string
	Target
	// Generated means that the server picks the end of the name.
	Generated bool
	// Conditional means that it is an update or a patch with a resourceVersion, so that another write can make it conflict.
	Conditional bool
	// Rewindable means that it is a list that a stale server may answer, or one that client-go follows with such a list if it fails.
	Rewindable bool

	// Code is the response's status, or zero if the connection was cut.
	Code   int
	Stored bool
	// Fault is set if one fired at this request.
	Fault Kind
}

// IsWrite reports whether the request asks for a change.
func (r *Request) IsWrite() bool { return isWrite(r.Verb) }

func isWrite(verb string) bool { return verb != "get" && verb != "list" && verb != "watch" }

// LeaseResource is the Target.Resource of Leases.
const LeaseResource = "leases.coordination.k8s.io"

// IsBackground is true of Leases and Events, which clients write whether or not they have work.
func IsBackground(resource string) bool {
	return resource == LeaseResource || resource == "events" || resource == "events.events.k8s.io"
}

// An Event is a change that a watch is about to send, after its initial events.
type Event struct {
	// Type is added, modified or deleted.
	Type string
	Target
	Revision uint64
}

func eventOf(resource string, event watch.Event) Event {
	e := Event{Type: strings.ToLower(string(event.Type)), Target: Target{Resource: resource}}
	if obj, ok := event.Object.(metav1.Object); ok {
		e.Namespace, e.Name = obj.GetNamespace(), obj.GetName()
		e.Revision, _ = strconv.ParseUint(obj.GetResourceVersion(), 10, 64) // The store wrote it.
	}
	return e
}

// describe returns a request's description. It leaves the body as if unread.
func describe(req *http.Request, info *request.RequestInfo) *Request {
	who, _ := request.UserFrom(req.Context())
	resource := path.Join(schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}.String(), info.Subresource)
	r := &Request{Client: who.GetName(), Verb: info.Verb, Target: Target{resource, info.Namespace, info.Name}}
	switch r.Verb {
	case "list", "watch":
		read := readOf(req, r.Verb)
		r.Rewindable = read.streamed || read.hasState && read.acceptsAny
	case "create":
		if r.Name == "" {
			metadata := peekMetadata(req)
			if r.Name, r.Generated = metadata.Name, metadata.Name == ""; r.Generated {
				r.Name = metadata.GenerateName
			}
		}
	case "update", "patch":
		r.Conditional = peekMetadata(req).ResourceVersion != ""
	}
	return r
}

// peekMetadata returns empty metadata for a body that has none, or is malformed: the handler reports that.
func peekMetadata(req *http.Request) metav1.ObjectMeta {
	body, _ := io.ReadAll(io.LimitReader(req.Body, maxBodyBytes))
	req.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(body), req.Body), req.Body}
	var obj metav1.PartialObjectMetadata
	var envelope runtime.Unknown
	if message, isProtobuf := bytes.CutPrefix(body, []byte("k8s\x00")); isProtobuf && envelope.Unmarshal(message) == nil {
		_ = obj.Unmarshal(envelope.Raw)
	} else if text, err := yaml.ToJSON(body); err == nil {
		_ = json.Unmarshal(text, &obj)
	}
	return obj.ObjectMeta
}

// read is what a list or a watch says of the state that it wants.
type read struct {
	// revision is the resourceVersion, or zero for "" and "0". acceptsAny tells those two apart.
	revision   uint64
	acceptsAny bool
	// hasState is true of a list, and of a watch that starts with the existing objects. streamed is true if it asks for them.
	hasState, streamed bool
	// exact is true if it names the one revision that it wants.
	exact bool
}

func readOf(req *http.Request, verb string) read {
	query := req.URL.Query()
	r := read{acceptsAny: query.Get("resourceVersion") == "0", streamed: query.Get("sendInitialEvents") == "true"}
	r.revision, _ = strconv.ParseUint(query.Get("resourceVersion"), 10, 64) // The handler refuses a malformed one.
	r.hasState = verb == "list" || r.streamed || r.revision == 0 && !query.Has("sendInitialEvents")
	r.exact = query.Get("resourceVersionMatch") == string(metav1.ResourceVersionMatchExact) || query.Get("continue") != ""
	return r
}

// accepts reports whether the request may be served the state at a past revision.
func (r read) accepts(past uint64) bool {
	return r.hasState && !r.exact && (r.acceptsAny || r.revision != 0 && r.revision <= past)
}
