package controlplane

import (
	"time"

	"kinship.dev/kinship/internal/apiserver/kinds/service"
	"kinship.dev/kinship/internal/controller/bootstrap"
	"kinship.dev/kinship/internal/reconcile"
)

// Tuning holds the settings in which a stand-in for kube-apiserver differs from a usual cluster.
type Tuning struct {
	Services service.Ranges
	// NamespacePause is how long a deleted namespace keeps its contents.
	NamespacePause time.Duration
	// PodRemovalGap is how long a Pod that is deleted with no grace period stays terminating.
	PodRemovalGap time.Duration
	// RefusePrivileged makes a privileged container invalid.
	RefusePrivileged bool
	// ServerRecords adds the objects in which kube-apiserver describes itself. It needs Services.Addresses.
	ServerRecords bool
	// Warnings come with the answer to every write.
	Warnings []string
}

func (c *Cluster) registerRecords(rt *reconcile.Runtime) {
	if tuning := c.config.Tuning; tuning.ServerRecords {
		bootstrap.RegisterRecords(rt, tuning.Services.Addresses, c.config.Authentication.ClientAuthority)
	}
}
