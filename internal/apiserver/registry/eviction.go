package registry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage"
	storageerrors "k8s.io/apiserver/pkg/storage/errors"
	"k8s.io/apiserver/pkg/util/dryrun"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/pods"
)

func (r *Registry) evictionEndpoint(store *objects) *Endpoint {
	action := evictions{pods: store, client: r.As(client.APIServer())}
	endpoint := r.actionEndpoint(action, podKind, "eviction", evictionKind)
	format := newEvictionFormat()
	endpoint.Scope.Serializer, endpoint.Scope.AcceptsGroupVersionDelegate = format, format
	return endpoint
}

// evictions deletes a Pod if its PodDisruptionBudget allows it.
type evictions struct {
	pods   *objects
	client client.Client
}

func (evictions) New() runtime.Object { return &policyv1.Eviction{} }
func (evictions) Destroy()            {}

func (e evictions) Create(ctx context.Context, name string, obj runtime.Object, validate rest.ValidateObjectFunc,
	options *metav1.CreateOptions,
) (runtime.Object, error) {
	eviction := obj.(*policyv1.Eviction)
	if name != eviction.Name {
		return nil, apierrors.NewBadRequest("name in URL does not match name in Eviction object")
	}
	deletion := ptr.Deref(eviction.DeleteOptions, metav1.DeleteOptions{})
	if len(deletion.DryRun) == 0 {
		deletion.DryRun = options.DryRun
	} else if len(options.DryRun) > 0 && !slices.Equal(options.DryRun, deletion.DryRun) {
		//nolint:staticcheck // This is Kubernetes' message, capital included.
		return nil, fmt.Errorf("Non-matching dry-run options in request and content: %v and %v", options.DryRun, deletion.DryRun)
	}
	if validate != nil {
		if err := validate(ctx, eviction.DeepCopy()); err != nil {
			return nil, err
		}
	}
	// If the Pod changes between the check and the delete, check it again.
	err := errPodChanged
	for errors.Is(err, errPodChanged) {
		err = e.evict(ctx, name, deletion)
	}
	if err != nil {
		return nil, err
	}
	return &metav1.Status{Status: metav1.StatusSuccess}, nil
}

var errPodChanged = errors.New("the Pod has changed")

func (e evictions) evict(ctx context.Context, name string, deletion metav1.DeleteOptions) error {
	pod, err := client.Get[*corev1.Pod](ctx, e.client, request.NamespaceValue(ctx), name)
	if err != nil {
		return err
	}
	// As in Kubernetes, the budget is charged even if the delete options then turn out to be stale or invalid.
	dryRun := dryrun.IsDryRun(deletion.DryRun)
	exempt, err := e.chargeBudget(ctx, pod, dryRun)
	if err != nil {
		return err
	}
	if !dryRun {
		if err := e.markDisrupted(ctx, pod, exempt, deletion.Preconditions); err != nil {
			return err
		}
		// The caller's preconditions held, and the new condition has since changed the resourceVersion.
		deletion.Preconditions = metav1.NewUIDPreconditions(string(pod.UID))
	}
	_, _, err = e.pods.Delete(ctx, name, rest.ValidateAllObjectFunc, &deletion)
	return err
}

// markDisrupted sets the DisruptionTarget condition. It writes straight to storage, since admission must see only the
// Eviction. If the Pod was exempt from its budget, its phase and readiness must not have changed since.
func (e evictions) markDisrupted(ctx context.Context, pod *corev1.Pod, exempt bool, preconditions *metav1.Preconditions) error {
	key, err := e.pods.KeyFunc(ctx, pod.Name)
	if err != nil {
		return err
	}
	mark := storage.SimpleUpdate(func(stored runtime.Object) (runtime.Object, error) {
		live := stored.(*corev1.Pod)
		check := &metav1.DeleteOptions{Preconditions: preconditions}
		if _, _, err := rest.BeforeDelete(e.pods.DeleteStrategy, ctx, live.DeepCopy(), check); err != nil {
			return nil, err
		}
		stateChanged := live.Status.Phase != pod.Status.Phase || pods.IsReady(live) != pods.IsReady(pod)
		if live.UID != pod.UID || exempt && stateChanged {
			return nil, errPodChanged
		}
		pods.SetCondition(live, corev1.PodCondition{
			Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(e.pods.registry.clock.Now()),
			Reason: "EvictionByEvictionAPI", Message: "Eviction API: evicting",
		})
		return live, nil
	})
	err = e.pods.Storage.GuaranteedUpdate(ctx, key, &corev1.Pod{}, false, nil, mark, false, nil)
	return storageerrors.InterpretUpdateError(err, podKind.GroupResource(), pod.Name)
}

// chargeBudget takes one disruption from the Pod's budget, unless it has none or is exempt because of its state.
func (e evictions) chargeBudget(ctx context.Context, pod *corev1.Pod, dryRun bool) (exempt bool, err error) {
	if !pods.IsActive(pod) || pod.Status.Phase == corev1.PodPending {
		return true, nil
	}
	budgets, err := client.List[*policyv1.PodDisruptionBudget](ctx, e.client, pod.Namespace)
	if err != nil {
		return false, err
	}
	budgets = slices.DeleteFunc(budgets, func(budget *policyv1.PodDisruptionBudget) bool {
		selector, err := metav1.LabelSelectorAsSelector(budget.Spec.Selector)
		return err != nil || !selector.Matches(labels.Set(pod.Labels))
	})
	if len(budgets) == 0 {
		return false, nil
	}
	if len(budgets) > 1 {
		return false, &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: http.StatusInternalServerError,
			Message: "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support.",
		}}
	}
	target := client.RefTo(catalog.Of(budgets[0]), budgets[0])
	_, err = e.client.Edit(ctx, target, "status", func(live catalog.Object) (bool, error) {
		budget := live.(*policyv1.PodDisruptionBudget)
		exempt = isExemptAsUnready(pod, budget)
		if exempt {
			return false, nil
		}
		return !dryRun, spend(budget, pod.Name, metav1.NewTime(e.pods.registry.clock.Now()))
	})
	return exempt, err
}

// isExemptAsUnready reports whether the Pod is unready and its budget lets unready Pods be evicted without counting them.
func isExemptAsUnready(pod *corev1.Pod, budget *policyv1.PodDisruptionBudget) bool {
	always := ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow
	healthy := budget.Status.CurrentHealthy >= budget.Status.DesiredHealthy && budget.Status.DesiredHealthy > 0
	return !pods.IsReady(pod) && (always || healthy)
}

// maxDisruptedPods limits the evictions in a budget's status that the disruption controller has not yet confirmed.
const maxDisruptedPods = 2000

func spend(budget *policyv1.PodDisruptionBudget, pod string, now metav1.Time) error {
	status := &budget.Status
	switch {
	case status.ObservedGeneration < budget.Generation:
		return overBudget(10, fmt.Sprintf("The disruption budget %s is still being processed by the server.", budget.Name))
	case len(status.DisruptedPods) > maxDisruptedPods:
		return apierrors.NewForbidden(policyv1.Resource("poddisruptionbudget"), budget.Name,
			errors.New("DisruptedPods map too big - too many evictions not confirmed by PDB controller"))
	case status.DisruptionsAllowed <= 0:
		return overBudget(0, fmt.Sprintf("The disruption budget %s needs %d healthy pods and has %d currently",
			budget.Name, status.DesiredHealthy, status.CurrentHealthy))
	}
	status.DisruptionsAllowed--
	if status.DisruptionsAllowed == 0 {
		meta.SetStatusCondition(&status.Conditions, metav1.Condition{
			Type: policyv1.DisruptionAllowedCondition, Status: metav1.ConditionFalse, Reason: policyv1.InsufficientPodsReason,
			ObservedGeneration: status.ObservedGeneration, LastTransitionTime: now,
		})
	}
	if status.DisruptedPods == nil {
		status.DisruptedPods = map[string]metav1.Time{}
	}
	status.DisruptedPods[pod] = now
	return nil
}

func overBudget(retrySeconds int, cause string) error {
	err := apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", retrySeconds)
	err.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: policyv1.DisruptionBudgetCause, Message: cause}}
	return err
}
