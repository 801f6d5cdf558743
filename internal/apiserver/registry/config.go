package registry

import (
	"context"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/utils/clock"

	"kinship.dev/kinship/internal/apiserver/kinds/service"
	"kinship.dev/kinship/internal/apiserver/webhook"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/storage/memory"
)

// Config describes a registry. DB, Clock and Log are required.
type Config struct {
	DB      *memory.DB
	Clock   clock.PassiveClock
	Log     *slog.Logger
	Release release.Release

	// Services holds the ranges from which ClusterIPs and NodePorts are allocated.
	Services service.Ranges
	// PodRemovalGap is how long a Pod that is deleted with no grace period stays terminating.
	PodRemovalGap time.Duration
	// OnWebhookStall is called for each request that is waiting on an unresponsive webhook. See webhook.NewDialer.
	OnWebhookStall func() (ended func())
	// DialService connects to webhooks that run in Pods. It is nil if Pods are simulated.
	DialService webhook.ServiceDialer
	Simulation  webhook.Simulation
	// ServeCRDAs returns the CRD by which to serve a stored CRD's custom resources. It must not modify its argument.
	ServeCRDAs func(*apiextensionsv1.CustomResourceDefinition) *apiextensionsv1.CustomResourceDefinition

	// Preset is stored lazily. It is only for a cluster in memory: on etcd, use Preset.Seed instead.
	Preset Preset
	// Objects come from another cluster, and are stored as they are, without admission or validation. Each must have its kind
	// set, and no resourceVersion.
	Objects []catalog.Object

	// Extend builds the parts that depend on the registry itself. New calls it once. It may keep the registry and its
	// clients, and follow its changes, but must not send a request yet.
	Extend func(*Registry) (Extensions, error)
}

// Extensions are the parts of request handling that other packages supply. All are optional.
type Extensions struct {
	// Admission lists the admission plugins in order. The registry's own lifecycle plugin runs before them.
	Admission []admission.Interface
	// Authorizer decides whether an update or an apply may create its object. By default it may.
	Authorizer authorizer.Authorizer
	// Guards check creates and updates of built-in kinds that arrive over HTTP. Unlike an admission plugin, a guard costs
	// other kinds nothing.
	Guards map[*catalog.Kind]Guard
	// Virtual implements the virtual resources. One that is missing here refuses every request.
	Virtual map[Route]Virtual
	// Components checks the health of the control plane's parts.
	Components func(context.Context) []corev1.ComponentStatus
}
