package resource

import (
	"cmp"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/catalog"
)

type taintRule = *resourcev1.DeviceTaintRule

func (v validator) taintRuleRules() *rules.Bound {
	bound := rules.For[taintRule]{
		PrepareCreate: func(r taintRule, now time.Time) { stampTaint(&r.Spec.Taint, now) },
		Validate:      check.Object(validateTaintRule),
		Changed:       rules.SpecChanged[taintRule],
		Parts: map[string]rules.Part[taintRule]{"status": {
			Prepare: rules.KeepMetadata[taintRule],
			Validate: check.Change(func(at check.At, r, _ taintRule) {
				v.validateConditions(at.Child("status", "conditions"), r.Status.Conditions, resourcev1.DeviceTaintRuleStatusMaxConditions)
			}),
		}},
		ReturnDeleted: true,
		Columns: []rules.Column[taintRule]{
			rules.NameColumn[taintRule](),
			rules.Text("Key", "The taint's key.", func(r taintRule) string { return r.Spec.Taint.Key }),
			rules.Text("Value", "The taint's value.", func(r taintRule) string { return r.Spec.Taint.Value }),
			rules.Text("Effect", "The taint's effect.", func(r taintRule) string { return string(r.Spec.Taint.Effect) }),
			rules.Timed("TimeAdded", "The time since the taint took effect.", func(r taintRule, now time.Time) string {
				return rules.Since(cmp.Or(r.Spec.Taint.TimeAdded, &metav1.Time{}).Time, now)
			}),
			rules.AgeColumn[taintRule](),
		},
	}.Bind()
	return stampUpdates(bound, func(r, old taintRule, now time.Time) {
		taint, was := &r.Spec.Taint, &old.Spec.Taint
		// A new effect starts the tolerations' time again, unless the update gives its own time.
		if taint.Effect != was.Effect && taint.TimeAdded.Equal(was.TimeAdded) {
			taint.TimeAdded = nil
		}
		stampTaint(taint, now)
	})
}

// stampUpdates has stamp run on each update of the main resource.
func stampUpdates[T catalog.Object](bound *rules.Bound, stamp func(obj, old T, now time.Time)) *rules.Bound {
	main := bound.Updates[""]
	main.Stamp = func(obj, old catalog.Object, now time.Time) { stamp(obj.(T), old.(T), now) }
	bound.Updates[""] = main
	return bound
}

func stampTaint(taint *resourcev1.DeviceTaint, now time.Time) {
	if taint.TimeAdded == nil {
		taint.TimeAdded = &metav1.Time{Time: now.Truncate(time.Second)}
	}
}

func stampDeviceTaints(s slice, now time.Time) {
	for _, device := range s.Spec.Devices {
		for i := range device.Taints {
			stampTaint(&device.Taints[i], now)
		}
	}
}

func validateTaintRule(at check.At, r taintRule) {
	validateTaint(at.Child("spec", "taint"), r.Spec.Taint)
	selector := r.Spec.DeviceSelector
	if selector == nil {
		return
	}
	at = at.Child("spec", "deviceSelector")
	if selector.Driver != nil {
		validateDriverName(at.Child("driver"), *selector.Driver)
	}
	if selector.Pool != nil {
		validatePoolName(at.Child("pool"), *selector.Pool)
	}
	if selector.Device != nil {
		at.Child("device").DNSLabel(*selector.Device)
	}
}

func validateTaint(at check.At, taint resourcev1.DeviceTaint) {
	at.Child("key").QualifiedName(taint.Key)
	at.Child("value").LabelValue(taint.Value)
	validateEffect(at.Child("effect"), taint.Effect)
}

func validateEffect(at check.At, effect resourcev1.DeviceTaintEffect) {
	check.RequiredOneOf(at, effect,
		resourcev1.DeviceTaintEffectNoExecute, resourcev1.DeviceTaintEffectNoSchedule, resourcev1.DeviceTaintEffectNone)
}

func defaultTolerations(tolerations []resourcev1.DeviceToleration) {
	for i := range tolerations {
		tolerations[i].Operator = cmp.Or(tolerations[i].Operator, resourcev1.DeviceTolerationOpEqual)
	}
}

func (v validator) validateTolerations(at check.At, tolerations []resourcev1.DeviceToleration) {
	eachItem(v, at, tolerations, resourcev1.DeviceTolerationsMaxLength, func(at check.At, t resourcev1.DeviceToleration) {
		if t.Key != "" {
			at.Child("key").QualifiedName(t.Key)
		}
		check.RequiredOneOf(at.Child("operator"), t.Operator, resourcev1.DeviceTolerationOpEqual, resourcev1.DeviceTolerationOpExists)
		if t.Operator == resourcev1.DeviceTolerationOpEqual {
			at.Child("value").LabelValue(t.Value)
		} else if t.Operator == resourcev1.DeviceTolerationOpExists && t.Value != "" {
			at.Child("value").Invalid(t.Value, "must be empty for operator `Exists`")
		}
		if t.Effect != "" {
			validateEffect(at.Child("effect"), t.Effect)
		}
	})
}
