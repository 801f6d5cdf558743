package storageversionmigrator

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
)

type crd = *apiextensionsv1.CustomResourceDefinition

// migrateCustom rewrites a CRD's objects, shows that in the CRD's status, and then drops its old stored versions.
func (c *controller) migrateCustom(ctx context.Context, kind *catalog.Kind) error {
	named := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: kind.GroupResource().String()}}
	began, err := client.EditStatus(ctx, c.client, named, func(live crd) bool {
		c.setMigrating(live, apiextensionsv1.ConditionTrue, "MigrationRunning")
		return true
	})
	if err != nil {
		return fmt.Errorf("mark the CRD as migrating: %w", err)
	}
	failure := c.rewrite(ctx, kind)
	_, err = client.EditStatus(ctx, c.client, began, func(live crd) bool {
		if failure != nil {
			c.setMigrating(live, apiextensionsv1.ConditionFalse, "MigrationFailed")
			return true
		}
		c.setMigrating(live, apiextensionsv1.ConditionFalse, "MigrationSucceeded")
		// If the CRD has changed meanwhile, some objects may be stored in another version.
		if stored, err := apihelpers.GetCRDStorageVersion(live); err == nil && live.Generation == began.Generation {
			live.Status.StoredVersions = []string{stored}
		}
		return true
	})
	return errors.Join(failure, client.IgnoreNotFound(err))
}

func (c *controller) setMigrating(definition crd, status apiextensionsv1.ConditionStatus, reason string) {
	apihelpers.SetCRDCondition(definition, apiextensionsv1.CustomResourceDefinitionCondition{
		Type: apiextensionsv1.StorageMigrating, Status: status, Reason: reason, ObservedGeneration: definition.Generation,
	})
	// The helper reads the wall clock.
	apihelpers.FindCRDCondition(definition, apiextensionsv1.StorageMigrating).LastTransitionTime = metav1.NewTime(c.rt.Clock().Now())
}
