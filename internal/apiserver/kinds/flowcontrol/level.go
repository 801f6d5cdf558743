package flowcontrol

import (
	"cmp"
	"fmt"

	v1 "k8s.io/api/flowcontrol/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apiserver/pkg/apis/flowcontrol/bootstrap"
	"k8s.io/apiserver/pkg/util/shufflesharding"

	"kinship.dev/kinship/internal/apiserver/kinds/cell"
	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
)

type level = *v1.PriorityLevelConfiguration

const maxQueues = 10_000_000

func levelRules() *rules.Bound {
	return rules.For[level]{
		AnyFinalizersOnStatus: true,
		Default:               defaultLevel,
		Changed:               rules.SpecChanged[level],
		Validate:              check.Object(validateLevel),
		Warn:                  rules.StoredOnly[level](notEnforced),
		Parts: map[string]rules.Part[level]{"status": {
			Prepare:  func(l, old level) { keepAllMetadata(&l.ObjectMeta, old.ObjectMeta) },
			Ignores:  []string{"metadata"},
			Validate: check.Change(func(at check.At, l, _ level) { validateLevelStatus(at, l) }),
		}},
		Columns: []rules.Column[level]{
			rules.NameColumn[level](),
			rules.Text("Type", "Whether its requests are limited.", func(l level) string { return string(l.Spec.Type) }),
			rules.NumberIfSet("NominalConcurrencyShares", "Its share of the server.", func(l level) *int32 {
				return cmp.Or(l.Spec.Limited, &v1.LimitedPriorityLevelConfiguration{}).NominalConcurrencyShares
			}),
			queuingColumn("Queues", "The number of its queues.", func(q *v1.QueuingConfiguration) *int32 { return &q.Queues }),
			queuingColumn("HandSize", "How many queues a flow may use.", func(q *v1.QueuingConfiguration) *int32 { return &q.HandSize }),
			queuingColumn("QueueLengthLimit", "How many requests may wait in a queue.", func(q *v1.QueuingConfiguration) *int32 {
				return &q.QueueLengthLimit
			}),
			rules.AgeColumn[level](),
		},
	}.Bind()
}

func queuingColumn(name, description string, field func(*v1.QueuingConfiguration) *int32) rules.Column[level] {
	return rules.NumberIfSet(name, description, func(l level) *int32 {
		if limited := l.Spec.Limited; limited != nil && limited.LimitResponse.Queuing != nil {
			return field(limited.LimitResponse.Queuing)
		}
		return nil
	})
}

func defaultLevel(l level) {
	if exempt := l.Spec.Exempt; exempt != nil {
		exempt.NominalConcurrencyShares = cmp.Or(exempt.NominalConcurrencyShares, new(int32))
		exempt.LendablePercent = cmp.Or(exempt.LendablePercent, new(int32))
	}
	limited := l.Spec.Limited
	if limited == nil {
		return
	}
	limited.NominalConcurrencyShares = cmp.Or(limited.NominalConcurrencyShares, new(int32(30)))
	limited.LendablePercent = cmp.Or(limited.LendablePercent, new(int32))
	if q := limited.LimitResponse.Queuing; q != nil {
		q.Queues, q.HandSize, q.QueueLengthLimit = cmp.Or(q.Queues, 64), cmp.Or(q.HandSize, 8), cmp.Or(q.QueueLengthLimit, 50)
	}
}

func validateLevelStatus(at check.At, l level) {
	typeOf := func(c v1.PriorityLevelConfigurationCondition) string { return string(c.Type) }
	validateConditionTypes(at, cell.Each(l.Status.Conditions, typeOf))
}

func validateLevel(root check.At, l level) {
	at, spec := root.Child("spec"), &l.Spec
	if (l.Name == v1.PriorityLevelConfigurationNameExempt) != (spec.Type == v1.PriorityLevelEnablementExempt) {
		at.Child("type").Invalid(spec.Type, "must be 'Exempt' if and only if `name` is 'exempt'")
	}
	switch spec.Type {
	case v1.PriorityLevelEnablementExempt:
		if spec.Limited != nil {
			at.Child("limited").Forbidden("must be nil if the type is not Limited")
		}
		if spec.Exempt != nil {
			validateShares(at.Child("exempt"), spec.Exempt.NominalConcurrencyShares, spec.Exempt.LendablePercent)
		}
	case v1.PriorityLevelEnablementLimited:
		if spec.Exempt != nil {
			at.Child("exempt").Forbidden("must be nil if the type is Limited")
		}
		validateLimited(at.Child("limited"), spec.Limited)
	default:
		check.Unsupported(at.Child("type"), spec.Type, v1.PriorityLevelEnablementExempt, v1.PriorityLevelEnablementLimited)
	}
	validateMandatory(at, l)
	validateLevelStatus(root, l)
}

func validateMandatory(at check.At, l level) {
	switch l.Name {
	case v1.PriorityLevelConfigurationNameCatchAll:
		if !equality.Semantic.DeepEqual(&l.Spec, &bootstrap.MandatoryPriorityLevelConfigurationCatchAll.Spec) {
			at.Invalid(l.Spec, mustBeFixed(l.Name))
		}
	case v1.PriorityLevelConfigurationNameExempt:
		if l.Spec.Type != v1.PriorityLevelEnablementExempt || l.Spec.Limited != nil {
			at.Invalid(l.Spec, "spec of 'exempt' except the 'spec.exempt' field must equal the fixed value")
		}
	}
}

func validateShares(at check.At, shares, lendablePercent *int32) {
	if shares != nil && *shares < 0 {
		at.Child("nominalConcurrencyShares").Invalid(*shares, "must be a non-negative integer")
	}
	if lendablePercent != nil && (*lendablePercent < 0 || *lendablePercent > 100) {
		at.Child("lendablePercent").Invalid(*lendablePercent, "must be between 0 and 100, inclusive")
	}
}

func validateLimited(at check.At, limited *v1.LimitedPriorityLevelConfiguration) {
	if limited == nil {
		at.Required("must not be empty when type is Limited")
		return
	}
	validateShares(at, limited.NominalConcurrencyShares, limited.LendablePercent)
	if percent := limited.BorrowingLimitPercent; percent != nil && *percent < 0 {
		at.Child("borrowingLimitPercent").Invalid(*percent, "if specified, must be a non-negative integer")
	}
	at, response := at.Child("limitResponse"), limited.LimitResponse
	switch {
	case !check.OneOf(at.Child("type"), response.Type, v1.LimitResponseTypeQueue, v1.LimitResponseTypeReject):
	case response.Type == v1.LimitResponseTypeReject:
		if response.Queuing != nil {
			at.Child("queuing").Forbidden("must be nil if limited.limitResponse.type is not Limited")
		}
	case response.Queuing == nil:
		at.Child("queuing").Required("must not be empty if limited.limitResponse.type is Limited")
	default:
		validateQueuing(at.Child("queuing"), response.Queuing)
	}
}

func validateQueuing(at check.At, q *v1.QueuingConfiguration) {
	if q.QueueLengthLimit <= 0 {
		at.Child("queueLengthLimit").Invalid(q.QueueLengthLimit, "must be positive")
	}
	switch {
	case q.Queues <= 0:
		at.Child("queues").Invalid(q.Queues, "must be positive")
	case q.Queues > maxQueues:
		at.Child("queues").Invalid(q.Queues, fmt.Sprint("must not be greater than ", maxQueues))
	}
	switch bits := shufflesharding.RequiredEntropyBits(int(q.Queues), int(q.HandSize)); {
	case q.HandSize <= 0:
		at.Child("handSize").Invalid(q.HandSize, "must be positive")
	case q.HandSize > q.Queues:
		at.Child("handSize").Invalid(q.HandSize, fmt.Sprintf("should not be greater than queues (%d)", q.Queues))
	case bits > shufflesharding.MaxHashBits:
		at.Child("handSize").Invalid(q.HandSize, fmt.Sprintf("required entropy bits of deckSize %d and handSize %d should not be greater than %d",
			q.Queues, q.HandSize, shufflesharding.MaxHashBits))
	}
}
