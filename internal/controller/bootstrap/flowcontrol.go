package bootstrap

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	v1 "k8s.io/api/flowcontrol/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	defaults "k8s.io/apiserver/pkg/apis/flowcontrol/bootstrap"
	"k8s.io/apiserver/pkg/util/apihelpers"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
)

// The field managers under which kube-apiserver writes the specs, and the FlowSchemas' status.
const (
	flowProducer = "api-priority-and-fairness-config-producer-v1"
	flowConsumer = "api-priority-and-fairness-config-consumer-v1"
)

// flowPeriod is how often kube-apiserver restores its FlowSchemas and priority levels.
const flowPeriod = time.Minute

type (
	flowSchema    = *v1.FlowSchema
	priorityLevel = *v1.PriorityLevelConfiguration
)

// FlowControl returns the mandatory and suggested priority levels and FlowSchemas, each with a new UID. They share all else
// with the library, and must not be modified.
func FlowControl() (objects []catalog.Object) {
	for _, level := range slices.Concat(defaults.MandatoryPriorityLevelConfigurations, defaults.SuggestedPriorityLevelConfigurations) {
		objects = append(objects, new(*level))
	}
	for _, schema := range slices.Concat(defaults.MandatoryFlowSchemas, defaults.SuggestedFlowSchemas) {
		objects = append(objects, new(*schema))
	}
	for _, obj := range objects {
		obj.SetUID(uuid.NewUUID())
	}
	return objects
}

// StoredFlowControl returns copies of the objects from FlowControl, ready to be stored.
func StoredFlowControl(objects []catalog.Object, started time.Time) []catalog.Object {
	stored := make([]catalog.Object, len(objects))
	for i, obj := range objects {
		stored[i] = obj.DeepCopyObject().(catalog.Object)
		stamp(stored[i], flowProducer, started)
		stored[i].SetGeneration(1)
		if schema, ok := stored[i].(flowSchema); ok {
			setDangling(schema, false, started)
		}
	}
	return stored
}

// setDangling sets the condition that says whether a FlowSchema's priority level is missing, and reports whether it changed.
func setDangling(schema flowSchema, dangling bool, now time.Time) bool {
	status, reason, finding := v1.ConditionFalse, "Found", "and it exists"
	if dangling {
		status, reason, finding = v1.ConditionTrue, "NotFound", "but there is no such object"
	}
	message := fmt.Sprintf("This FlowSchema references the PriorityLevelConfiguration object named %q %s",
		schema.Spec.PriorityLevelConfiguration.Name, finding)
	old := apihelpers.GetFlowSchemaConditionByType(schema, v1.FlowSchemaConditionDangling)
	if old != nil && old.Status == status && old.Reason == reason && old.Message == message {
		return false
	}
	apihelpers.SetFlowSchemaCondition(schema, v1.FlowSchemaCondition{
		Type: v1.FlowSchemaConditionDangling, Status: status, Reason: reason, Message: message, LastTransitionTime: metav1.NewTime(now),
	})
	if !slices.ContainsFunc(schema.ManagedFields, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == flowConsumer }) {
		ownCondition(schema, flowConsumer, v1.FlowSchemaConditionDangling, conditionFields)
	}
	return true
}

func apiServerAs(rt *reconcile.Runtime, manager string) client.Client {
	identity := client.APIServer()
	identity.Manager = manager
	return rt.Client(identity)
}

// reportDangling keeps each FlowSchema's Dangling condition true to the priority levels.
func reportDangling(rt *reconcile.Runtime) {
	cluster, schemas, levels := apiServerAs(rt, flowConsumer), reconcile.CacheOf[flowSchema](rt), reconcile.CacheOf[priorityLevel](rt)
	queue := reconcile.NewQueue(rt, "flowschema-status", func(ctx context.Context, key reconcile.Key) error {
		_, err := client.EditStatus(ctx, cluster, &v1.FlowSchema{ObjectMeta: metav1.ObjectMeta{Name: key.Name}}, func(live flowSchema) bool {
			return setDangling(live, levels.Get(reconcile.Key{Name: live.Spec.PriorityLevelConfiguration.Name}) == nil, rt.Clock().Now())
		})
		return client.IgnoreNotFound(err)
	})
	schemas.Enqueue(queue)
	byLevel := schemas.NewIndex(func(schema flowSchema) string { return schema.Spec.PriorityLevelConfiguration.Name })
	levels.OnChange(func(old, level priorityLevel) {
		for _, schema := range byLevel.Get(reconcile.Latest(old, level).Name) {
			queue.Add(reconcile.KeyOf(schema))
		}
	})
}

// flowDefaults has one kind's mandatory and suggested objects.
type flowDefaults[T catalog.Object] struct {
	mandatory, suggested []T
	// restoreSpec gives live the spec of want, which it may keep.
	restoreSpec func(live, want T)
}

func keepFlowControl(rt *reconcile.Runtime) {
	reportDangling(rt)
	flowDefaults[flowSchema]{
		defaults.MandatoryFlowSchemas, defaults.SuggestedFlowSchemas, func(live, want flowSchema) { live.Spec = want.Spec },
	}.register(rt)
	flowDefaults[priorityLevel]{
		defaults.MandatoryPriorityLevelConfigurations, defaults.SuggestedPriorityLevelConfigurations, func(live, want priorityLevel) {
			// The exempt level's shares are the administrator's to set.
			if live.Name != v1.PriorityLevelConfigurationNameExempt || live.Spec.Exempt == nil {
				live.Spec = want.Spec
			}
		},
	}.register(rt)
}

// register sets a timer only for an object that the next period would change.
func (d flowDefaults[T]) register(rt *reconcile.Runtime) {
	cluster, started := apiServerAs(rt, flowProducer), rt.Clock().Now()
	queue := reconcile.NewQueue(rt, "flowcontrol-defaults", func(ctx context.Context, name string) error { return d.keep(ctx, cluster, name) })
	reconcile.CacheOf[T](rt).OnChange(func(old, obj T) {
		latest := reconcile.Latest(old, obj)
		deleted := catalog.Object(latest) != catalog.Object(obj)
		_, isDefault := d.find(latest.GetName())
		if isDefault && (deleted || d.restore(obj.DeepCopyObject().(T))) || !isDefault && !deleted && isAutoUpdated(obj) {
			queue.AddAfter(latest.GetName(), flowPeriod-rt.Clock().Since(started)%flowPeriod)
		}
	})
}

func (d flowDefaults[T]) find(name string) (want T, found bool) {
	for _, obj := range slices.Concat(d.mandatory, d.suggested) {
		if obj.GetName() == name {
			return obj, true
		}
	}
	return want, false
}

func isAutoUpdated(obj catalog.Object) bool {
	on, _ := strconv.ParseBool(obj.GetAnnotations()[v1.AutoUpdateAnnotationKey])
	return on
}

// restore resets a default object's spec, unless a user has taken it over, and reports whether it changed the object.
func (d flowDefaults[T]) restore(live T) bool {
	before, annotations := live.DeepCopyObject(), live.GetAnnotations()
	want, _ := d.find(live.GetName())
	ours, err := strconv.ParseBool(annotations[v1.AutoUpdateAnnotationKey])
	if err != nil {
		ours = live.GetGeneration() == 1
	}
	if ours || slices.ContainsFunc(d.mandatory, func(obj T) bool { return obj.GetName() == live.GetName() }) {
		ours = true
		d.restoreSpec(live, want.DeepCopyObject().(T))
	}
	if annotations == nil {
		annotations = map[string]string{}
	}
	annotations[v1.AutoUpdateAnnotationKey] = strconv.FormatBool(ours)
	live.SetAnnotations(annotations)
	return !equality.Semantic.DeepEqual(before, live)
}

// keep restores a default object. It deletes any other that is marked as the API server's, as one of an earlier release is.
func (d flowDefaults[T]) keep(ctx context.Context, cluster client.Client, name string) error {
	want, isDefault := d.find(name)
	if isDefault {
		_, err := client.Edit(ctx, cluster, want, d.restore)
		if apierrors.IsNotFound(err) {
			_, err = client.Create(ctx, cluster, want)
		}
		return err
	}
	live, err := client.Get[T](ctx, cluster, "", name)
	if err != nil || !isAutoUpdated(live) {
		return client.IgnoreNotFound(err)
	}
	return client.Delete(ctx, cluster, live, metav1.DeleteOptions{Preconditions: &metav1.Preconditions{
		ResourceVersion: new(live.GetResourceVersion()),
	}})
}
