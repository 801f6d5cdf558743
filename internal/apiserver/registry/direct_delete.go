package registry

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/registry/rest"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

// deleteAdmission returns the function that admits each object of a delete, or nil if the call concerns no plugin.
func (c call) deleteAdmission(options *metav1.DeleteOptions) rest.ValidateObjectFunc {
	concerned := func(p *plugin) bool { return p.concerns(admission.Delete, c.endpoint) }
	if c.identity.SkipsAdmission || !slices.ContainsFunc(c.registry.plugins, concerned) {
		return nil
	}
	return rest.AdmissionToValidateObjectDeleteFunc(c.registry.admit, c.attributes(admission.Delete, nil, nil, options), c.endpoint.Scope)
}

func (d *direct) Delete(ctx context.Context, target client.Ref, given metav1.DeleteOptions) error {
	c, err := d.begin(ctx, target.Kind, "", target.Namespace, target.Name)
	if err != nil {
		return err
	}
	options := &given
	options.TypeMeta = deleteType
	target.Guard(options)
	validate := c.deleteAdmission(options)
	if validate == nil {
		if unread := c.resource.main.unread; unread != nil && len(options.DryRun) == 0 {
			return unread.delete(c.ctx, target.Name, options)
		}
		validate = rest.ValidateAllObjectFunc
	}
	_, _, err = c.endpoint.Storage.(rest.GracefulDeleter).Delete(c.ctx, target.Name, validate, options)
	return err
}

func (d *direct) DeleteCollection(ctx context.Context, kind *catalog.Kind, namespace string, pending []catalog.Object,
	options metav1.DeleteOptions,
) error {
	c, err := d.begin(ctx, kind, "", namespace, "")
	if err != nil {
		return err
	}
	deleter, ok := c.endpoint.Storage.(rest.CollectionDeleter)
	if !ok {
		return apierrors.NewMethodNotSupported(kind.GroupResource(), "deletecollection")
	}
	options.TypeMeta = deleteType
	validate := c.deleteAdmission(&options)
	if validate == nil {
		// Single deletes need no second list, and have a fast path.
		return client.DeleteEach(ctx, d, kind, pending, options)
	}
	_, err = deleter.DeleteCollection(c.ctx, validate, &options, nil)
	return err
}
