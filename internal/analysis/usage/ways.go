package usage

// Way says how an object is used. Programs depend on these.
type Way string

// The ways.
const (
	Mounts      Way = "mounts"
	Reads       Way = "reads"
	RunsAs      Way = "runs-as"
	PullsWith   Way = "pulls-with"
	Claims      Way = "claims-devices"
	PodClass    Way = "pod-class"
	VolumeClass Way = "volume-class"
	Class       Way = "class"
	BoundTo     Way = "bound-to"
	Keeps       Way = "keeps"
	CopiesFrom  Way = "copies-from"
	Credentials Way = "credentials"
	NamedBy     Way = "named-by"
	RoutesTo    Way = "routes-to"
	AttachesTo  Way = "attaches-to"
	Certificate Way = "certificate"
	AllowedBy   Way = "allowed-by"
	Parameters  Way = "parameters"
	Binds       Way = "binds"
	GrantsTo    Way = "grants-to"
	Permissions Way = "permissions"
	Calls       Way = "calls"
	Scales      Way = "scales"
	Enforces    Way = "enforces"
)

// wording has, for each way, what the user does, and what happens once the object is gone.
var wording = map[Way]struct{ phrase, harm string }{
	Mounts:      {"mounts it", "New Pods cannot start"},
	Reads:       {"reads its environment from it", "Containers cannot start or restart"},
	RunsAs:      {"runs as it", "New Pods are refused, and running ones lose their API access"},
	PullsWith:   {"pulls images with it", "Private images cannot be pulled"},
	Claims:      {"claims devices through it", "New Pods cannot be scheduled"},
	PodClass:    {"has it as its Pods' class", "New Pods are refused"},
	VolumeClass: {"has it as a volume's class", "Volumes of that class cannot be provisioned, expanded or modified"},
	Class:       {"has it as its class", "What names the class is no longer served"},
	BoundTo:     {"is bound to it", "The PVC cannot get another volume"},
	Keeps:       {"keeps one replica's data in it", "That replica starts empty"},
	CopiesFrom:  {"is to be filled from it", "The PVC cannot be provisioned"},
	Credentials: {"reaches its storage with it", "Volumes cannot be provisioned, mounted, expanded or deleted"},
	NamedBy:     {"gets its Pods' DNS names from it", "The Pods' DNS names stop resolving"},
	RoutesTo:    {"routes to it", "Requests for that backend fail"},
	AttachesTo:  {"is attached to it", "The routes stop receiving traffic"},
	Certificate: {"takes a certificate from it", "TLS connections fail, or get a default certificate"},
	AllowedBy:   {"reaches across namespaces by it", "The reference is no longer permitted, unless another grant allows it"},
	Parameters:  {"takes its parameters from it", "What it configures stops working, or stops being enforced"},
	Binds:       {"binds it", "The binding grants nothing"},
	GrantsTo:    {"grants permissions to it", "A new ServiceAccount of that name gets those permissions"},
	Permissions: {"gets permissions from it", "Requests that only it allows are forbidden"},
	Calls:       {"has the API server call it", "Those calls fail"},
	Scales:      {"scales it", "The autoscaler has no target"},
	Enforces:    {"enforces it", "The policy is no longer enforced"},
}

// Harm says what happens once an object that is needed in this way is gone, as a sentence without its full stop.
func (w Way) Harm() string { return wording[w].harm }

// Phrase says what the user does with the object, as in "mounts it". It may hold text from the cluster.
func (u Use) Phrase() string {
	phrase := wording[u.Way].phrase
	if u.Through != nil {
		phrase += ", through " + u.Through.Kind + " " + u.Through.Name
	}
	switch {
	case u.Idle:
		return phrase + ", but no longer runs"
	case u.Optional:
		return phrase + ", but works without it"
	}
	return phrase
}
