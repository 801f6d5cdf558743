package networking

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	netutils "k8s.io/utils/net"

	"kinship.dev/kinship/internal/apiserver/kinds/cell"
	"kinship.dev/kinship/internal/apiserver/kinds/check"
	"kinship.dev/kinship/internal/apiserver/kinds/rules"
	"kinship.dev/kinship/internal/kube/release"
)

type (
	address      = *networkingv1.IPAddress
	addressRange = *networkingv1.ServiceCIDR
)

func addressRules() *rules.Bound {
	return rules.For[address]{
		Name: func(name string, _ bool) []string {
			if ip, err := netip.ParseAddr(name); err != nil || ip.String() != name || ip.Is4In6() || ip.Zone() != "" {
				return []string{"must be a valid IP address in canonical form"}
			}
			return nil
		},
		Validate: check.Object(func(at check.At, a address) { validateParent(at.Child("spec", "parentRef"), a.Spec.ParentRef) }),
		ValidateUpdate: check.Change(func(at check.At, a, old address) {
			check.Immutable(at.Child("spec", "parentRef"), a.Spec.ParentRef, old.Spec.ParentRef)
		}),
		Columns: []rules.Column[address]{
			rules.NameColumn[address](),
			rules.Text("ParentRef", "What holds the address.", func(a address) string {
				parent := cmp.Or(a.Spec.ParentRef, &networkingv1.ParentReference{}) // A dump may hold anything.
				resource := schema.GroupResource{Group: parent.Group, Resource: parent.Resource}
				parts := []string{strings.ToLower(resource.String()), parent.Namespace, parent.Name}
				return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "/")
			}),
		},
	}.Bind()
}

func validateParent(at check.At, parent *networkingv1.ParentReference) {
	if parent == nil {
		at.Required("")
		return
	}
	if parent.Group != "" {
		at.Child("group").DNSSubdomain(parent.Group)
	}
	at.Child("resource").RequiredSegment(parent.Resource)
	at.Child("name").RequiredSegment(parent.Name)
	at.Child("namespace").Format(parent.Namespace, content.IsPathSegmentName)
}

func rangeRules(rel release.Release) *rules.Bound {
	return rules.For[addressRange]{
		AnyFinalizersOnStatus: true,
		AnyPrefixOnUpdate:     true,
		KeepStatusOnCreate:    true,
		KeepStatusOnUpdate:    !rel.AtLeast(36),
		ValidateCreate:        check.Object(validateRange),
		ValidateUpdate:        check.Change(validateRangeUpdate),
		Parts:                 map[string]rules.Part[addressRange]{"status": {Prepare: rules.KeepMetadata[addressRange]}},
		Columns: []rules.Column[addressRange]{
			rules.NameColumn[addressRange](),
			rules.Text("CIDRs", "The ranges of addresses.", func(r addressRange) string { return cell.List(r.Spec.CIDRs, "") }),
			rules.AgeColumn[addressRange](),
		},
	}.Bind()
}

func validateRange(at check.At, r addressRange) {
	at, cidrs := at.Child("spec", "cidrs"), r.Spec.CIDRs
	switch dual, err := netutils.IsDualStackCIDRStrings(cidrs); {
	case len(cidrs) == 0:
		at.Required("at least one CIDR required")
	case len(cidrs) > 2:
		at.Invalid(cidrs, "may only hold up to 2 values")
		return
	case len(cidrs) == 2 && err == nil && !dual:
		at.Invalid(cidrs, "may specify no more than one IP for each IP family, i.e 192.168.0.0/24 and 2001:db8::/64")
	}
	for i, cidr := range cidrs {
		at.Add(validation.IsValidCIDR(at.Index(i).Path(), cidr)...)
	}
}

// validateRangeUpdate allows one change: adding a range of the other IP family.
func validateRangeUpdate(root check.At, r, old addressRange) {
	at, cidrs, was := root.Child("spec", "cidrs"), r.Spec.CIDRs, old.Spec.CIDRs
	addsFamily := len(was) == 1 && len(cidrs) == 2
	if len(cidrs) != len(was) && !addsFamily {
		at.Invalid(cidrs, "field is immutable")
		return
	}
	for i := range was {
		check.Immutable(at.Index(i), cidrs[i], was[i])
	}
	if addsFamily {
		validateRange(root, r)
	}
}
