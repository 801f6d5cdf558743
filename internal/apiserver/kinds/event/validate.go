package event

import (
	"fmt"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

const (
	maxWordLength    = 128
	maxMessageLength = 1024
)

// validateReport runs the checks that both Event groups share. In either group, Kubernetes' errors use
// the core group's field names, except for the reporting controller.
func validateReport(at check.At, e event, reporterField string) {
	if !inRightNamespace(e) {
		at.Child("involvedObject", "namespace").Invalid(e.InvolvedObject.Namespace, "does not match event.namespace")
	}
	if isAbsent(e.EventTime.Time) {
		return
	}
	at.Child(reporterField).Present(e.ReportingController)
	at.Child(reporterField).QualifiedName(e.ReportingController)
	word := func(name, value string) {
		at.Child(name).Present(value)
		validateLength(at.Child(name), value, maxWordLength)
	}
	word("reportingInstance", e.ReportingInstance)
	word("action", e.Action)
	word("reason", e.Reason)
	validateLength(at.Child("message"), e.Message, maxMessageLength)
}

func inRightNamespace(e event) bool {
	timed := !isAbsent(e.EventTime.Time)
	if e.InvolvedObject.Namespace == "" {
		return e.Namespace == metav1.NamespaceDefault || timed && e.Namespace == metav1.NamespaceSystem
	}
	return timed || e.InvolvedObject.Namespace == e.Namespace
}

// isAbsent distinguishes an omitted time from an explicit year 1, which Kubernetes treats as a value.
func isAbsent(t time.Time) bool { return t == time.Time{} } //nolint:staticcheck // Equal cannot tell them apart.

func validateLength(at check.At, value string, limit int) {
	if len(value) > limit {
		at.Invalid("", fmt.Sprintf("can have at most %d characters", limit))
	}
}

func validateNew(at check.At, e view) {
	validateSeries(at, e)
	if isAbsent(e.EventTime.Time) {
		at.Child("eventTime").Required("")
	}
	if e.Type != corev1.EventTypeNormal && e.Type != corev1.EventTypeWarning {
		at.Child("type").Invalid("", "has invalid value: "+e.Type)
	}
	unset := func(name string, isUnset bool) {
		if !isUnset {
			at.Child(name).Invalid("", "needs to be unset")
		}
	}
	unset("firstTimestamp", isAbsent(e.DeprecatedFirstTimestamp.Time))
	unset("lastTimestamp", isAbsent(e.DeprecatedLastTimestamp.Time))
	unset("count", e.DeprecatedCount == 0)
	unset("source", e.DeprecatedSource == corev1.EventSource{})
}

func validateSeries(at check.At, e view) {
	if e.Series == nil {
		return
	}
	if e.Series.Count < 2 {
		at.Child("series.count").Invalid("", "should be at least 2")
	}
	if isAbsent(e.Series.LastObservedTime.Time) {
		at.Child("series.lastObservedTime").Required("")
	}
}

func validateChange(at check.At, e, old view) {
	if !reflect.DeepEqual(e.Series, old.Series) {
		validateSeries(at, e)
	}
	check.Immutable(at.Child("involvedObject"), e.Regarding, old.Regarding)
	check.Immutable(at.Child("reason"), e.Reason, old.Reason)
	check.Immutable(at.Child("message"), e.Note, old.Note)
	check.Immutable(at.Child("source"), e.DeprecatedSource, old.DeprecatedSource)
	check.Immutable(at.Child("firstTimestamp"), e.DeprecatedFirstTimestamp, old.DeprecatedFirstTimestamp)
	check.Immutable(at.Child("lastTimestamp"), e.DeprecatedLastTimestamp, old.DeprecatedLastTimestamp)
	check.Immutable(at.Child("count"), e.DeprecatedCount, old.DeprecatedCount)
	check.Immutable(at.Child("type"), e.Type, old.Type)
	if e.EventTime.UnixMicro() != old.EventTime.UnixMicro() {
		check.Immutable(at.Child("eventTime"), e.EventTime, old.EventTime)
	}
	check.Immutable(at.Child("action"), e.Action, old.Action)
	check.Immutable(at.Child("related"), e.Related, old.Related)
	check.Immutable(at.Child("reportingController"), e.ReportingController, old.ReportingController)
	check.Immutable(at.Child("reportingInstance"), e.ReportingInstance, old.ReportingInstance)
}
