package controlplane

import (
	"time"

	"kinship.dev/kinship/internal/apiserver/kinds/service"
	"kinship.dev/kinship/internal/controller/bootstrap"
	"kinship.dev/kinship/internal/reconcile"
)

// Tuning holds the settings that Kinship changes when it replaces the kube-apiserver binary in envtest.
type Tuning struct {
	Services service.Ranges
	// NamespacePause is how long a deleted namespace keeps its contents.
	NamespacePause time.Duration
	// PodRemovalGap is how long a Pod that is deleted with no grace period stays terminating.
	PodRemovalGap time.Duration
	// RefusePrivileged makes a privileged container invalid.
	RefusePrivileged bool
	// ServerRecords adds the objects that kube-apiserver creates to describe itself.
	ServerRecords bool
	// Warnings are sent with the response to every write.
	Warnings []string
}

func (c *Cluster) registerRecords(rt *reconcile.Runtime) {
	if tuning := c.config.Tuning; tuning.ServerRecords {
		bootstrap.RegisterRecords(rt, c.config.Authentication.ClientCA)
	}
}
