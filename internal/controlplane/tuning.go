package controlplane

import (
	"time"

	"kinship.dev/kinship/internal/apiserver/kinds/service"
)

// Tuning holds the settings that Kinship changes when it replaces the kube-apiserver binary in envtest.
type Tuning struct {
	Services service.Ranges
	// PodRemovalGap is how long a Pod that is deleted with no grace period stays terminating.
	PodRemovalGap time.Duration
	// RefusePrivileged makes a privileged container invalid.
	RefusePrivileged bool
	// Warnings are sent with the response to every write.
	Warnings []string
}
