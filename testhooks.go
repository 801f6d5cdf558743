package kinship

import "kinship.dev/kinship/internal/controlplane"

// kinshiptest needs more of a cluster than users are shown, and cannot be imported from here.
func init() {
	controlplane.PartsOf = func(cluster any) controlplane.Parts { return cluster.(*Cluster).plane.Parts() }
}
