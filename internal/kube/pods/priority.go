package pods

// The PriorityClasses that the API server creates for itself, and refuses to delete.
const (
	ClusterCritical = "system-cluster-critical"
	NodeCritical    = "system-node-critical"
)

// SystemPriority returns the value of a system PriorityClass, or 0 if the name is not one of those.
func SystemPriority(class string) int32 {
	switch class {
	case ClusterCritical:
		return 2_000_000_000
	case NodeCritical:
		return 2_000_001_000
	}
	return 0
}
