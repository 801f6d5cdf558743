package podscript

const (
	// ServedAtAnnotation gives the loopback address to use instead of a Service's endpoints: "127.0.0.1:9443" for every
	// port, or "443=127.0.0.1:9443, 8443=127.0.0.1:9444".
	ServedAtAnnotation = Prefix + "served-at"

	// NodeAnnotation says what a Node does with its Pods. It is absent if they may really run.
	NodeAnnotation = Prefix + "pods"
	// Simulated is its value by default.
	Simulated = "simulated"
	// AssumedToWork is its value with --assume-pods-work.
	AssumedToWork = "assumed-to-work"

	// EventReason is the reason of the Events that say where simulation makes a difference to a Pod.
	EventReason = "Simulated"
)
