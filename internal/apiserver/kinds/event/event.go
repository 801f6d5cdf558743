// Package event holds the rules of Events, which are stored in the core group's form and also
// served as events.k8s.io.
package event

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/catalog"
)

type (
	event = *corev1.Event
	view  = *eventsv1.Event
)

const lifetime = time.Hour

// Rules returns the rules of both forms of Event.
func Rules() []*rules.Bound {
	return []*rules.Bound{
		rules.For[event]{
			AnyPrefixOnUpdate: true, LateMetadata: true,
			Name: check.NameIsPathSegment, BareFinalizers: true, CreateOnUpdate: true, Lifetime: lifetime,
			Validate: check.Object(func(at check.At, e event) { validateReport(at, e, "reportingComponent") }),
			Fields:   coreFields(),
			Columns:  columns(),
		}.Bind(),
		rules.For[view]{
			AnyPrefixOnUpdate: true,
			CreateOnUpdate:    true, Lifetime: lifetime,
			Validate:       check.Object(func(at check.At, e view) { validateReport(at, toCore(e), "reportingController") }),
			ValidateCreate: check.Object(validateNew),
			ValidateUpdate: check.Change(validateChange),
			View: &rules.View[view]{
				ToStored:   func(e view) catalog.Object { return toCore(e) },
				FromStored: func(stored catalog.Object) view { return fromCore(stored.(event)) },
			},
			Fields:  viewFields(),
			Columns: rules.ColumnsThrough(toCore, columns()),
		}.Bind(),
	}
}

func coreFields() map[string]func(event) string {
	fields := referenceFields("involvedObject", func(e event) *corev1.ObjectReference { return &e.InvolvedObject })
	fields["reason"] = func(e event) string { return e.Reason }
	fields["type"] = func(e event) string { return e.Type }
	fields["reportingComponent"] = func(e event) string { return e.ReportingController }
	fields["source"] = func(e event) string { return cmp.Or(e.Source.Component, e.ReportingController) }
	return fields
}

func viewFields() map[string]func(view) string {
	fields := referenceFields("regarding", func(e view) *corev1.ObjectReference { return &e.Regarding })
	fields["reason"] = func(e view) string { return e.Reason }
	fields["type"] = func(e view) string { return e.Type }
	fields["reportingController"] = func(e view) string { return e.ReportingController }
	return fields
}

func referenceFields[T any](name string, subject func(T) *corev1.ObjectReference) map[string]func(T) string {
	return map[string]func(T) string{
		name + ".kind":            func(e T) string { return subject(e).Kind },
		name + ".namespace":       func(e T) string { return subject(e).Namespace },
		name + ".name":            func(e T) string { return subject(e).Name },
		name + ".uid":             func(e T) string { return string(subject(e).UID) },
		name + ".apiVersion":      func(e T) string { return subject(e).APIVersion },
		name + ".resourceVersion": func(e T) string { return subject(e).ResourceVersion },
		name + ".fieldPath":       func(e T) string { return subject(e).FieldPath },
	}
}

func toCore(e view) event {
	return &corev1.Event{
		ObjectMeta: e.ObjectMeta, InvolvedObject: e.Regarding, Related: e.Related,
		Type: e.Type, Reason: e.Reason, Action: e.Action, Message: e.Note,
		EventTime: e.EventTime, Series: (*corev1.EventSeries)(e.Series),
		ReportingController: e.ReportingController, ReportingInstance: e.ReportingInstance,
		Source: e.DeprecatedSource, Count: e.DeprecatedCount,
		FirstTimestamp: e.DeprecatedFirstTimestamp, LastTimestamp: e.DeprecatedLastTimestamp,
	}
}

func fromCore(e event) view {
	return &eventsv1.Event{
		ObjectMeta: e.ObjectMeta, Regarding: e.InvolvedObject, Related: e.Related,
		Type: e.Type, Reason: e.Reason, Action: e.Action, Note: e.Message,
		EventTime: e.EventTime, Series: (*eventsv1.EventSeries)(e.Series),
		ReportingController: e.ReportingController, ReportingInstance: e.ReportingInstance,
		DeprecatedSource: e.Source, DeprecatedCount: e.Count,
		DeprecatedFirstTimestamp: e.FirstTimestamp, DeprecatedLastTimestamp: e.LastTimestamp,
	}
}
