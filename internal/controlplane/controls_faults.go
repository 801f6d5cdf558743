package controlplane

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"kinship.dev/kinship/internal/apiserver/faults"
	"kinship.dev/kinship/internal/controlplane/controls"
	"kinship.dev/kinship/internal/kube/catalog"
)

// maxFaults bounds the faults that are not cleared, since each request is checked against all of them.
const maxFaults = 1000

// ArmFault aims a fault at a client. It refuses one for a resource or a revision that the cluster lacks.
func (c *Cluster) ArmFault(request controls.ArmFault) (*faults.Armed, error) {
	fault, err := faults.Parse(request.Fault)
	object := fault
	object.Resource, _, _ = strings.Cut(fault.Resource, "/")
	isServed := func(kind *catalog.Kind) bool { return object.MatchesResource(kind.String()) }
	switch {
	case err != nil:
		return nil, apierrors.NewBadRequest(err.Error())
	case request.Client == "" || request.Client == controls.AllClients:
		return nil, apierrors.NewBadRequest("a fault needs the user name of one client, such as system:serviceaccount:system:manager")
	case !slices.ContainsFunc(c.registry.Kinds().Served(), isServed):
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the cluster has no resource %q: give a plural, such as jobs.batch", object.Resource))
	case fault.ResourceVersion > c.db.Revision():
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the cluster has not reached the resourceVersion %d", fault.ResourceVersion))
	case len(c.faults.All()) >= maxFaults:
		return nil, apierrors.NewBadRequest(fmt.Sprintf("%d faults are armed: clear some first", maxFaults))
	}
	return c.faults.Arm(request.Client, fault), nil
}

// AwaitFault returns once a fault has fired.
func (c *Cluster) AwaitFault(ctx context.Context, armed *faults.Armed, timeout time.Duration) error {
	select {
	case <-armed.Fired():
	case <-armed.Cleared():
	case <-time.After(timeout):
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if armed.HasFired() {
		return nil
	}
	message := fmt.Sprintf("%q has not fired for %q within %v", armed.Fault, armed.Client, timeout)
	if clients := c.activity.Clients(); !slices.Contains(clients, armed.Client) {
		message += fmt.Sprintf(": that user has made no request; the clients are %q", clients)
	}
	return failure(http.StatusGatewayTimeout, message)
}

func describeFault(armed *faults.Armed) controls.Fault {
	return controls.Fault{ID: armed.ID, Client: armed.Client, Fault: armed.Fault.String(), Fired: armed.HasFired()}
}

func (c *Cluster) addFaultRoutes(mux *http.ServeMux) {
	const all, one = controls.Prefix + "faults", controls.Prefix + "faults/{id}"
	mux.Handle("POST "+all, route(func(_ *http.Request, body controls.ArmFault) (controls.Fault, error) {
		armed, err := c.ArmFault(body)
		if err != nil {
			return controls.Fault{}, err
		}
		return describeFault(armed), nil
	}))
	mux.Handle("GET "+all, route(func(*http.Request, empty) (controls.Faults, error) {
		list := controls.Faults{Faults: []controls.Fault{}}
		for _, armed := range c.faults.All() {
			list.Faults = append(list.Faults, describeFault(armed))
		}
		return list, nil
	}))
	mux.Handle("POST "+one+"/await", route(func(req *http.Request, body controls.AwaitFault) (empty, error) {
		armed, err := c.faultOf(req)
		if err != nil {
			return empty{}, err
		}
		return empty{}, c.AwaitFault(req.Context(), armed, cmp.Or(body.Timeout.Duration, controls.DefaultFaultTimeout))
	}))
	mux.Handle("DELETE "+one, route(func(req *http.Request, _ empty) (controls.Fault, error) {
		armed, err := c.faultOf(req)
		if err != nil {
			return controls.Fault{}, err
		}
		armed.Clear()
		return describeFault(armed), nil
	}))
}

func (c *Cluster) faultOf(req *http.Request) (*faults.Armed, error) {
	for _, armed := range c.faults.All() {
		if strconv.Itoa(armed.ID) == req.PathValue("id") {
			return armed, nil
		}
	}
	return nil, failure(http.StatusNotFound, fmt.Sprintf("no armed fault has the ID %q", req.PathValue("id")))
}
