package why

// Code is a class of cause or problem.
type Code string

// The codes of causes. Each comment names the cause's object.
const (
	// WebhookUnavailable: the configuration of a webhook that refuses a delete or a finalizer's removal.
	WebhookUnavailable Code = "webhook-unavailable"
	// PolicyRefuses: the binding of a ValidatingAdmissionPolicy that denies such a request.
	PolicyRefuses Code = "policy-refuses"
	// ConversionUnavailable: the CRD whose custom resources cannot be read.
	ConversionUnavailable Code = "conversion-unavailable"
	// APIUnavailable: the APIService that fails discovery.
	APIUnavailable Code = "api-unavailable"
	// NodeUnreachable: the Node that does not confirm that its Pod has stopped.
	NodeUnreachable Code = "node-unreachable"
	// UnresolvableOwner: the blocking dependent with an owner reference that the garbage collector cannot resolve.
	UnresolvableOwner Code = "unresolvable-owner"
	// BlockingCycle: the dependent whose blocking reference closes a cycle.
	BlockingCycle Code = "blocking-cycle"
	// DependentsRecreated: the foreground owner whose blockers are newer than its deletion.
	DependentsRecreated Code = "dependents-recreated"
	// ClaimInUse: the Pod that uses the PVC or ResourceClaim.
	ClaimInUse Code = "claim-in-use"
	// VolumeBound: the PVC that is bound to the PV.
	VolumeBound Code = "volume-bound"
	// InUse: the object that needs a VolumeAttributesClass or a ServiceCIDR.
	InUse Code = "in-use"
	// Finalizer: the object with a finalizer that no built-in controller removes.
	Finalizer Code = "finalizer"
)

// urgency orders causes. Repairs come first, since later steps may need them or become unnecessary.
func (c Code) urgency() int {
	switch c {
	case WebhookUnavailable:
		return 0
	case PolicyRefuses, ConversionUnavailable, APIUnavailable, NodeUnreachable:
		return 1
	case Finalizer:
		return 3
	}
	return 2
}

// The codes of problems. NodeUnreachable, PolicyRefuses and those that end in Unavailable can be problems too.
const (
	Unschedulable    Code = "unschedulable"
	SchedulingGated  Code = "scheduling-gated"
	NoScheduler      Code = "no-scheduler"
	ClaimMissing     Code = "claim-missing"
	ClaimUnbound     Code = "claim-unbound"
	ClaimTerminating Code = "claim-terminating"
	ImagePull        Code = "image-pull"
	ContainerConfig  Code = "container-config"
	CrashLoop        Code = "crash-loop"
	NotStarted       Code = "not-started"
	NotReady         Code = "not-ready"
	Failed           Code = "failed"
	Paused           Code = "paused"
	CreateRefused    Code = "create-refused"
	DeadlineExceeded Code = "deadline-exceeded"
	UpdateHeld       Code = "update-held"
	DependentStuck   Code = "dependent-stuck"
	WillBeCollected  Code = "will-be-collected"
	VolumeFailed     Code = "volume-failed"
)

// The codes that only a Survey has.
const (
	// Missing: an object that does not exist, and that others need.
	Missing Code = "missing"
	// Stalled: an object that has long been terminating, with no cause that was seen.
	Stalled Code = "stalled"
)

// Diagnosis refines a cause.
type Diagnosis string

// The diagnoses of a Finalizer. They rest on heuristics, so each comes with its evidence.
const (
	// ControllerGone: nothing in the cluster looks like its controller.
	ControllerGone Diagnosis = "controller-gone"
	// ControllerDown: its controller's workload has no ready Pod.
	ControllerDown Diagnosis = "controller-down"
	// ControllerRunning: its controller is ready, and does not say what it waits for.
	ControllerRunning Diagnosis = "controller-running"
	// ControllerUnknown: too little was seen to tell.
	ControllerUnknown Diagnosis = "controller-unknown"
	// CredentialsGone: the object or its controller refers to a Secret, ServiceAccount or the like that no longer exists.
	CredentialsGone Diagnosis = "credentials-gone"
	// Guarded: its controller says that it waits on purpose.
	Guarded Diagnosis = "guarded"
)

// The diagnoses of WebhookUnavailable, PolicyRefuses and NodeUnreachable.
const (
	// Down: the webhook's server, or the Node, is known not to answer.
	Down Diagnosis = "down"
	// Denying: the webhook answers, and a controller reports its refusal; or an expression denies the request.
	Denying Diagnosis = "denying"
	// Suspected: it looks healthy, but nothing else explains why a step is overdue.
	Suspected Diagnosis = "suspected"
)
