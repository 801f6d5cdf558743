package apps

import (
	"bytes"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"kinship.dev/kinship/internal/apiserver/kinds/cell"
	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

func revisionRules() *rules.Bound {
	return rules.For[*appsv1.ControllerRevision]{
		Validate: check.Object(func(at check.At, revision *appsv1.ControllerRevision) {
			check.NonNegative(at.Child("revision"), revision.Revision)
		}),
		ValidateCreate: check.Object(validateRevisionData),
		ValidateUpdate: check.Change(func(at check.At, revision, old *appsv1.ControllerRevision) {
			check.Immutable(at.Child("data"), revision.Data, old.Data)
		}),
		Columns: []rules.Column[*appsv1.ControllerRevision]{
			rules.NameColumn[*appsv1.ControllerRevision](),
			rules.Text("Controller", "The object whose history this is part of.", describeController),
			rules.Number("Revision", "The place in that history.", func(revision *appsv1.ControllerRevision) int64 {
				return revision.Revision
			}).Typed("string"),
			rules.AgeColumn[*appsv1.ControllerRevision](),
		},
	}.Bind()
}

func validateRevisionData(at check.At, revision *appsv1.ControllerRevision) {
	switch data := bytes.TrimSpace(revision.Data.Raw); {
	case revision.Data.Object != nil:
	case len(data) == 0:
		at.Child("data").Required("data is mandatory")
	case data[0] != '{':
		at.Child("data").Required("data must be a valid JSON object")
	}
}

func describeController(revision *appsv1.ControllerRevision) string {
	owner := metav1.GetControllerOfNoCopy(revision)
	if owner == nil {
		return cell.None
	}
	kind := schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()
	return strings.ToLower(kind.String()) + "/" + owner.Name
}
