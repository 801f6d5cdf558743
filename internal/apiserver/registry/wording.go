package registry

import (
	"errors"
	"regexp"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"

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
	const owner = `(metadata\.ownerReferences)\[\d+\]`
	return []rewording{
		{37, regexp.MustCompile(owner + `\.apiVersion: Required value: .*`), `$1.apiVersion: Invalid value: "": version must not be empty`},
		{37, regexp.MustCompile(owner + `(\.apiVersion: Invalid value: ".*"): must be <.*`), `$1$2: version must not be empty`},
		{37, regexp.MustCompile(owner + `(\.\w+): Required value: .*`), `$1$2: Invalid value: "": must not be empty`},
		{37, regexp.MustCompile(owner), `$1`},
		{37, regexp.MustCompile(`^(status\.conditions\[\d+\])(: Duplicate value: ")`), `$1.type$2`},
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
	var lines []error
	changed := false
	for i, cause := range status.Details.Causes {
		line := cause.Field + ": " + cause.Message
		if earlier := reword(rel, line); earlier != line {
			status.Details.Causes[i], line, changed = causeOf(earlier, cause.Type), earlier, true
		}
		lines = append(lines, errors.New(line))
	}
	if !changed {
		return err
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

func causeOf(line string, causeType metav1.CauseType) metav1.StatusCause {
	path, message, _ := strings.Cut(line, ": ")
	if strings.HasPrefix(message, "Invalid value") && causeType != metav1.CauseTypeTypeInvalid {
		causeType = metav1.CauseTypeFieldValueInvalid
	}
	return metav1.StatusCause{Type: causeType, Field: path, Message: message}
}
