package resource

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

type class = *resourcev1.DeviceClass

func (v validator) classRules() *rules.Bound {
	return rules.For[class]{
		PrepareCreate:  func(c class, _ time.Time) { dropDisabled(v.rel, c, nil, dropFromClass) },
		PrepareUpdate:  func(c, old class) { dropDisabled(v.rel, c, old, dropFromClass) },
		ValidateCreate: check.Object(func(at check.At, c class) { v.validateClass(at, c, &resourcev1.DeviceClass{}) }),
		ValidateUpdate: check.Change(v.validateClass),
		Changed:        rules.SpecChanged[class],
		ReturnDeleted:  true,
		Columns:        []rules.Column[class]{rules.NameColumn[class](), rules.AgeColumn[class]()},
	}.Bind()
}

func (v validator) validateClass(at check.At, c, old class) {
	at, spec := at.Child("spec"), &c.Spec
	v.ifStored(equality.Semantic.DeepEqual(spec.Selectors, old.Spec.Selectors)).validateSelectors(at.Child("selectors"), spec.Selectors)
	v = v.ifStored(equality.Semantic.DeepEqual(spec.Config, old.Spec.Config))
	eachItem(v, at.Child("config"), spec.Config, resourcev1.DeviceConfigMaxSize, func(at check.At, c resourcev1.DeviceClassConfiguration) {
		v.validateConfiguration(at, c.DeviceConfiguration)
	})
	if name := spec.ExtendedResourceName; name != nil && !check.IsExtendedResource(corev1.ResourceName(*name)) {
		at.Child("extendedResourceName").Invalid(*name, "must be a valid extended resource name")
	}
}
