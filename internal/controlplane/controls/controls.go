// Package controls has the requests and responses of a cluster's test controls, which it serves under Prefix.
package controls

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"kinship.dev/kinship/internal/apiserver"
)

// Prefix starts the path of every control.
const Prefix = apiserver.ControlsPrefix

// The defaults of the requests' durations.
const (
	DefaultQuietFor      = 100 * time.Millisecond
	DefaultSettleTimeout = time.Minute
	DefaultLeakTimeout   = 10 * time.Second
	DefaultFaultTimeout  = 10 * time.Second
)

// Settle asks to wait for the cluster's controllers, and perhaps for a client.
type Settle struct {
	// Client is the user name of a client that must go quiet too, or AllClients.
	Client   string          `json:"client,omitempty"`
	QuietFor metav1.Duration `json:"quietFor,omitzero"`
	Timeout  metav1.Duration `json:"timeout,omitzero"`
}

// AllClients is the Settle.Client that waits for every client.
const AllClients = "*"

// Advance asks to put the cluster's clock forward.
type Advance struct {
	Duration metav1.Duration `json:"duration"`
}

// Clock is the time on the cluster's clock.
type Clock struct {
	Now time.Time `json:"now"`
}

// Pods selects the Pods that match all of the fields that are set.
type Pods struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	// Labels is a label selector.
	Labels string `json:"labels,omitempty"`
	Image  string `json:"image,omitempty"`
}

// ScriptPods asks that some Pods, present and future, follow a script.
type ScriptPods struct {
	Pods Pods `json:"pods"`
	// Script has the Pod annotations of simulation, without their prefix.
	Script map[string]string `json:"script"`
}

// CheckLeaks asks what an owner that is terminating or gone has left behind.
type CheckLeaks struct {
	// Type is a kind or resource as kubectl takes it, such as "deploy" or "sites.example.com".
	Type      string `json:"type"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Except has patterns of Kind/namespace/name for objects that may stay.
	Except  []string        `json:"except,omitempty"`
	Timeout metav1.Duration `json:"timeout,omitzero"`
}

// Leaks is the result of a leak check. It has passed if both lists are empty.
type Leaks struct {
	// Owner is given as Kind/namespace/name, like the other objects.
	Owner     string      `json:"owner"`
	Left      []Leak      `json:"left"`
	Recreated []Recreated `json:"recreated"`
}

// Passed reports whether nothing has leaked.
func (l Leaks) Passed() bool { return len(l.Left)+len(l.Recreated) == 0 }

// A Leak is an object that should have gone.
type Leak struct {
	Object      string    `json:"object"`
	UID         types.UID `json:"uid"`
	Terminating bool      `json:"terminating,omitempty"`
	// Reason completes a sentence about the object. It is empty if the object is left only because its owner is.
	Reason string `json:"reason,omitempty"`
}

// Recreated is a name under which objects keep being created since the delete.
type Recreated struct {
	Object string `json:"object"`
	Times  int    `json:"times"`
}

// ArmFault asks for a fault in the requests of the client with a user name.
type ArmFault struct {
	Client string `json:"client"`
	// Fault is like "crash verb=create resource=secrets".
	Fault string `json:"fault"`
}

// Fault is a fault that has been armed.
type Fault struct {
	ID     int    `json:"id"`
	Client string `json:"client"`
	Fault  string `json:"fault"`
	Fired  bool   `json:"fired"`
}

// Faults lists the faults that have not been cleared.
type Faults struct {
	Faults []Fault `json:"faults"`
}

// AwaitFault asks to wait until a fault has fired.
type AwaitFault struct {
	Timeout metav1.Duration `json:"timeout,omitzero"`
}
