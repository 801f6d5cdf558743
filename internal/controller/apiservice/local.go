package apiservice

import (
	"context"
	"errors"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/apiservices"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
)

// maxBuiltin is an upper bound on the number of built-in group versions.
const maxBuiltin = 64

// BuiltinPreset returns the APIServices of the built-in group versions, for a cluster in memory.
func BuiltinPreset(kinds func() *catalog.Catalog) registry.Preset {
	objects := func(started time.Time) (objects []catalog.Object) {
		for _, service := range apiservices.Builtin(kinds()) {
			group := `"f:group":{},`
			if service.Spec.Group == "" {
				group = ""
			}
			apiservices.LocalAvailability().SetOn(service, started)
			objects = append(objects, asCreated(service, started, `{"f:metadata":{"f:labels":{".":{},"f:`+apiservices.ManagedLabel+`":{}}},`+
				`"f:spec":{`+group+`"f:groupPriorityMinimum":{},"f:version":{},"f:versionPriority":{}}}`))
		}
		return objects
	}
	return registry.Preset{Kinds: []*catalog.Kind{catalog.For[apiService]()}, Max: maxBuiltin, Objects: objects}
}

// asCreated gives an object the metadata that it would have if the API server had created it with these managed fields.
func asCreated(obj catalog.Object, at time.Time, fields string) catalog.Object {
	obj.SetUID(uuid.NewUUID())
	obj.SetCreationTimestamp(metav1.NewTime(at))
	obj.SetManagedFields([]metav1.ManagedFieldsEntry{{
		Manager: client.APIServer().Manager, Operation: metav1.ManagedFieldsOperationUpdate, Time: new(metav1.NewTime(at)),
		APIVersion: catalog.Of(obj).APIVersion(), FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(fields),
	}})
	return obj
}

// registrar keeps an APIService for each group version that the API server itself serves.
type registrar struct {
	client   client.Client
	kinds    func() *catalog.Catalog
	services *reconcile.Cache[apiService]
	byGroup  *reconcile.Index[apiService]
}

func registerLocal(rt *reconcile.Runtime, kinds func() *catalog.Catalog, resumed bool) {
	r := &registrar{client: rt.Client(client.APIServer()), kinds: kinds, services: reconcile.CacheOf[apiService](rt)}
	r.byGroup = r.services.NewIndex(func(service apiService) string { return service.Spec.Group })
	groups := reconcile.NewQueue(rt, "apiservice-registration", r.reconcileGroup)
	crds := catalog.For[*apiextensionsv1.CustomResourceDefinition]()
	rt.OnMetadata(func(change client.Change) {
		if change.Kind == crds {
			_, group, _ := strings.Cut(change.Object.GetName(), ".")
			groups.Add(group)
		}
	})
	r.services.OnChange(func(old, service apiService) {
		if latest := reconcile.Latest(old, service); service == nil || latest.Labels[apiservices.ManagedLabel] == apiservices.ManagedAlways {
			groups.Add(latest.Spec.Group)
		}
	})
	if resumed {
		reconcile.NewQueue(rt, "builtin-apiservices", func(ctx context.Context, _ struct{}) error {
			return r.converge(ctx, apiservices.Builtin(kinds()), r.services.All(), apiservices.ManagedAtStart)
		}).Add(struct{}{})
	}
}

func (r *registrar) reconcileGroup(ctx context.Context, group string) error {
	var wanted []apiService
	for _, kind := range r.kinds().CustomVersions(group) {
		wanted = append(wanted, apiservices.Local(kind))
	}
	return r.converge(ctx, wanted, r.byGroup.Get(group), apiservices.ManagedAlways)
}

// converge creates the wanted APIServices that are missing. It restores or deletes the existing ones that have the label value.
func (r *registrar) converge(ctx context.Context, wanted, existing []apiService, managed string) error {
	var errs []error
	specs := map[string]apiregistrationv1.APIServiceSpec{}
	for _, service := range wanted {
		specs[service.Name] = service.Spec
		if r.services.Get(reconcile.KeyOf(service)) == nil {
			if _, err := client.Create(ctx, r.client, service); !apierrors.IsAlreadyExists(err) {
				errs = append(errs, err)
			}
		}
	}
	for _, service := range existing {
		switch spec, isWanted := specs[service.Name]; {
		case service.Labels[apiservices.ManagedLabel] != managed:
		case !isWanted:
			errs = append(errs, client.Delete(ctx, r.client, service, metav1.DeleteOptions{}))
		case !equality.Semantic.DeepEqual(service.Spec, spec):
			restored := service.DeepCopy()
			restored.Spec = spec
			_, err := client.Update(ctx, r.client, restored)
			errs = append(errs, client.IgnoreNotFound(err))
		}
	}
	return errors.Join(errs...)
}
