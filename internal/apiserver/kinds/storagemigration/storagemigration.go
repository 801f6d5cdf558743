// Package storagemigration holds the rules of StorageVersionMigrations.
package storagemigration

import (
	"strconv"

	v1 "k8s.io/api/storagemigration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

type migration = *v1.StorageVersionMigration

// Rules returns the rules of the package's kinds.
func Rules(release.Release) []*rules.Bound {
	return []*rules.Bound{rules.For[migration]{
		RequireVersion: true,
		Validate: check.Object(func(at check.At, m migration) {
			if m.Spec.Resource.Resource == "" {
				at.Child("spec", "resource", "resource").Required("resource is required")
			}
		}),
		ValidateUpdate: check.Change(func(at check.At, m, old migration) { check.Immutable(at.Child("spec"), m.Spec, old.Spec) }),
		Parts:          map[string]rules.Part[migration]{"status": {Validate: check.Change(validateStatus)}},
		Columns: []rules.Column[migration]{
			rules.NameColumn[migration](),
			rules.Text("Resource", "The resource to migrate.", func(m migration) string { return m.Spec.Resource.String() }),
		},
	}.Bind()}
}

func validateStatus(root check.At, m, old migration) {
	version := root.Child("status", "resourceVersion")
	if _, err := strconv.ParseInt(m.Status.ResourceVersion, 10, 64); err != nil && m.Status.ResourceVersion != "" {
		version.Invalid(m.Status.ResourceVersion, "must be a resource version")
	}
	if old.Status.ResourceVersion != "" {
		check.Immutable(version, m.Status.ResourceVersion, old.Status.ResourceVersion)
	}

	at, conditions := root.Child("status", "conditions"), m.Status.Conditions
	at.Add(metavalidation.ValidateConditions(conditions, at.Path())...)
	has := func(m migration, name v1.MigrationConditionType) bool {
		return meta.IsStatusConditionTrue(m.Status.Conditions, string(name))
	}
	running, succeeded, failed := has(m, v1.MigrationRunning), has(m, v1.MigrationSucceeded), has(m, v1.MigrationFailed)
	refuseIf := func(wrong bool, detail string) {
		if wrong {
			at.Invalid(conditions, detail)
		}
	}
	refuseIf(succeeded && failed, "Both success and failed conditions cannot be true at the same time")
	refuseIf(running && succeeded, "Running condition cannot be true when success condition is true")
	refuseIf(running && failed, "Running condition cannot be true when failed condition is true")
	refuseIf(has(old, v1.MigrationSucceeded) && !succeeded, "Success condition cannot be set to false once it is true")
	refuseIf(has(old, v1.MigrationFailed) && !failed, "Failed condition cannot be set to false once it is true")
}
