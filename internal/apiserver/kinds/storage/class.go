// Package storage holds the rules of the storage.k8s.io group.
package storage

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/apiserver/kinds/cell"
	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/podspec"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/kube/volumes"
)

type (
	class      = *storagev1.StorageClass
	attributes = *storagev1.VolumeAttributesClass
)

const (
	maxParameters     = 512
	maxParameterBytes = 256 << 10
)

// Rules returns the rules of the package's kinds.
func Rules(rel release.Release) []*rules.Bound {
	return []*rules.Bound{classRules(rel), attributesRules(), driverRules(rel), nodeRules(rel), capacityRules(), attachmentRules(rel)}
}

func classRules(rel release.Release) *rules.Bound {
	bound := rules.For[class]{
		Default: func(c class) {
			c.ReclaimPolicy = cmp.Or(c.ReclaimPolicy, new(corev1.PersistentVolumeReclaimDelete))
			c.VolumeBindingMode = cmp.Or(c.VolumeBindingMode, new(storagev1.VolumeBindingImmediate))
		},
		Validate: check.Object(validateClass),
		Warn:     warnAboutTopologies,
		ValidateUpdate: check.Change(func(at check.At, c, old class) {
			if rel.AtLeast(36) {
				check.Immutable(at.Child("parameters"), c.Parameters, old.Parameters)
				check.Immutable(at.Child("provisioner"), c.Provisioner, old.Provisioner)
				check.Immutable(at.Child("reclaimPolicy"), c.ReclaimPolicy, old.ReclaimPolicy)
			} else {
				forbidChange(at, "parameters", maps.Equal(c.Parameters, old.Parameters))
				forbidChange(at, "provisioner", c.Provisioner == old.Provisioner)
				forbidChange(at, "reclaimPolicy", ptr.Equal(c.ReclaimPolicy, old.ReclaimPolicy))
			}
			check.Immutable(at.Child("volumeBindingMode"), c.VolumeBindingMode, old.VolumeBindingMode)
		}),
		ReturnDeleted: true,
		Columns: []rules.Column[class]{
			rules.Text("Name", "The class's name, and whether it is the default.", className).AsName(),
			rules.Text("Provisioner", "What makes its volumes.", func(c class) string { return c.Provisioner }),
			rules.Text("ReclaimPolicy", "What follows a claim's deletion.", func(c class) string { return cell.Optional(c.ReclaimPolicy, "") }),
			rules.Text("VolumeBindingMode", "When a claim is bound.", func(c class) string { return cell.Optional(c.VolumeBindingMode, "") }),
			rules.Flag("AllowVolumeExpansion", "Whether its volumes can grow.", func(c class) bool {
				return ptr.Deref(c.AllowVolumeExpansion, false)
			}).Typed("string"),
			rules.AgeColumn[class](),
		},
	}.Bind()
	if rel.AtLeast(37) {
		return rules.EditRows(bound, markOneDefault)
	}
	return bound
}

// markOneDefault leaves the mark only on the class that new PVCs get, if several of a table's classes claim to be the default.
func markOneDefault(rows []metav1.TableRow) {
	classes := make([]class, len(rows))
	for i, row := range rows {
		classes[i] = row.Object.Object.(class)
	}
	effective := volumes.DefaultClass(classes)
	for i, c := range classes {
		if c.Name != effective {
			rows[i].Cells[0] = c.Name
		}
	}
}

func className(c class) string {
	if volumes.DefaultClass([]class{c}) != "" {
		return c.Name + " (default)"
	}
	return c.Name
}

func validateClass(at check.At, c class) {
	validateProvisioner(at.Child("provisioner"), c.Provisioner)
	validateParameters(at.Child("parameters"), c.Parameters)
	if *c.ReclaimPolicy != "" {
		check.OneOf(at.Child("reclaimPolicy"), *c.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete, corev1.PersistentVolumeReclaimRetain)
	}
	check.OneOf(at.Child("volumeBindingMode"), *c.VolumeBindingMode,
		storagev1.VolumeBindingImmediate, storagev1.VolumeBindingWaitForFirstConsumer)
	var terms check.Seen[string]
	for i, term := range c.AllowedTopologies {
		at := at.Child("allowedTopologies").Index(i).Child("matchLabelExpressions")
		// Kubernetes calls an empty term a duplicate.
		if terms.Repeats(validateTopology(at, term.MatchLabelExpressions)) || len(term.MatchLabelExpressions) == 0 {
			at.Duplicate("")
		}
	}
}

func warnAboutTopologies(c, _ class) (warnings []string) {
	for i, term := range c.AllowedTopologies {
		for j, requirement := range term.MatchLabelExpressions {
			path := fmt.Sprintf("allowedTopologies[%d].matchLabelExpressions[%d].key", i, j)
			warnings = append(warnings, podspec.WarnNodeLabel(path, requirement.Key)...)
		}
	}
	return warnings
}

// validateTopology checks one term, and returns a key that is equal for equivalent terms.
func validateTopology(list check.At, requirements []corev1.TopologySelectorLabelRequirement) string {
	byKey := map[string][]string{}
	for i, requirement := range requirements {
		at := list.Index(i)
		if len(requirement.Values) == 0 {
			at.Child("values").Required("")
		}
		var values check.Seen[string]
		for j, value := range requirement.Values {
			values.Unique(at.Child("values").Index(j), value)
		}
		at.Child("key").QualifiedName(requirement.Key)
		if _, repeated := byKey[requirement.Key]; repeated {
			at.Child("key").Duplicate(requirement.Key)
		}
		byKey[requirement.Key] = slices.Compact(slices.Sorted(slices.Values(requirement.Values)))
	}
	return fmt.Sprintf("%q", byKey)
}

func attributesRules() *rules.Bound {
	return rules.For[attributes]{
		Validate: check.Object(func(at check.At, a attributes) {
			validateProvisioner(at.Child("driverName"), a.DriverName)
			at = at.Child("parameters")
			validateParameters(at, a.Parameters)
			if len(a.Parameters) == 0 {
				at.Required("must contain at least one key/value pair")
			}
		}),
		ValidateUpdate: check.Change(func(at check.At, a, old attributes) {
			forbidChange(at, "driverName", a.DriverName == old.DriverName)
			forbidChange(at, "parameters", maps.Equal(a.Parameters, old.Parameters))
		}),
		ReturnDeleted: true,
		Columns: []rules.Column[attributes]{
			rules.NameColumn[attributes](),
			rules.Text("DriverName", "The driver that it configures.", func(a attributes) string { return a.DriverName }),
			rules.AgeColumn[attributes](),
		},
	}.Bind()
}

func validateProvisioner(at check.At, name string) {
	if at.Present(name) {
		at.QualifiedName(strings.ToLower(name))
	}
}

func validateParameters(at check.At, parameters map[string]string) {
	if len(parameters) > maxParameters {
		at.Add(field.TooLong(at.Path(), "", maxParameters))
		return
	}
	if _, ok := parameters[""]; ok {
		at.Invalid("", "field can not be empty.")
	}
	validateSize(at, parameters)
}

func validateSize(at check.At, entries map[string]string) {
	size := 0
	for key, value := range entries {
		size += len(key) + len(value)
	}
	if size > maxParameterBytes {
		at.Add(field.TooLong(at.Path(), "", maxParameterBytes))
	}
}

func forbidChange(at check.At, name string, same bool) {
	if !same {
		at.Child(name).Forbidden("updates to " + name + " are forbidden.")
	}
}
