package registry

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"kinship.dev/kinship/internal/kube/release"
)

// A rewording turns a validation error of the libraries back into the one that earlier releases give.
// Both forms are written as "field: message".
type rewording struct {
	// since is the first release with the libraries' form.
	since   int
	pattern *regexp.Regexp
	earlier string
}

// rewordings are applied in order.
var rewordings = sync.OnceValue(func() []rewording {
	const owner, operation = `(metadata\.ownerReferences)\[\d+\]`, `(metadata\.managedFields\[\d+\]\.operation): `
	return []rewording{
		{37, regexp.MustCompile(owner + `\.apiVersion: Required value: .*`), `$1.apiVersion: Invalid value: "": version must not be empty`},
		{37, regexp.MustCompile(owner + `(\.apiVersion: Invalid value: ".*"): must be <.*`), `$1$2: version must not be empty`},
		{37, regexp.MustCompile(owner + `(\.\w+): Required value: .*`), `$1$2: Invalid value: "": must not be empty`},
		{37, regexp.MustCompile(owner), `$1`},
		{37, regexp.MustCompile(`^(status\.conditions\[\d+\])(: Duplicate value: ")`), `$1.type$2`},
		{37, regexp.MustCompile(operation + `Required value: .*`), "$1: Invalid value: \"\": must be `Apply` or `Update`"},
		{37, regexp.MustCompile(operation + `Unsupported value: (".*"): supported .*`), "$1: Invalid value: $2: must be `Apply` or `Update`"},
		{35, regexp.MustCompile(`(must be no more than \d+) bytes`), "$1 characters"},
		{35, regexp.MustCompile(`a valid label key must consist`), "a qualified name must consist"},
	}
})

// inWordsOf returns a write's error as the release words it. The generic store validates metadata itself, so the kinds'
// rules cannot do this.
func inWordsOf(rel release.Release, err error) error {
	var refusal *apierrors.StatusError
	if !apierrors.IsInvalid(err) || !errors.As(err, &refusal) || refusal.ErrStatus.Details == nil {
		return err
	}
	status := refusal.ErrStatus.DeepCopy()
	causes, changed := status.Details.Causes, false
	for i, cause := range causes {
		if earlier := reword(rel, lineOf(cause)); earlier != lineOf(cause) {
			causes[i], changed = causeOf(earlier, cause.Type), true
		}
	}
	if !changed {
		return err
	}
	if !slices.ContainsFunc(causes, stopsCEL) {
		status.Details.Causes = slices.DeleteFunc(causes, func(cause metav1.StatusCause) bool {
			return strings.Contains(cause.Message, "some validation rules were not checked")
		})
	}
	var lines []error
	for _, cause := range status.Details.Causes {
		lines = append(lines, errors.New(lineOf(cause)))
	}
	kind := schema.GroupKind{Group: status.Details.Group, Kind: status.Details.Kind}
	status.Message = apierrors.NewInvalid(kind, status.Details.Name, nil).Error() + ": " + utilerrors.NewAggregate(lines).Error()
	return &apierrors.StatusError{ErrStatus: *status}
}

func reword(rel release.Release, line string) string {
	for _, r := range rewordings() {
		if !rel.AtLeast(r.since) {
			line = r.pattern.ReplaceAllString(line, r.earlier)
		}
	}
	return line
}

// stopsCEL reports whether an error is of a type after which a custom resource's CEL rules are not checked.
func stopsCEL(cause metav1.StatusCause) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, field.ErrorType(cause.Type))
}

func lineOf(cause metav1.StatusCause) string { return cause.Field + ": " + cause.Message }

func causeOf(line string, causeType metav1.CauseType) metav1.StatusCause {
	path, message, _ := strings.Cut(line, ": ")
	if strings.HasPrefix(message, "Invalid value") && causeType != metav1.CauseTypeTypeInvalid {
		causeType = metav1.CauseTypeFieldValueInvalid
	}
	return metav1.StatusCause{Type: causeType, Field: path, Message: message}
}
