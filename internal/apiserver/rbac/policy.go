// Package rbac decides who may do what: Kubernetes' RBAC authorizer, its default roles, the checks
// against escalation, and the access reviews.
package rbac

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"sync"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"kinship.dev/kinship/internal/kube/catalog"
)

const (
	roleKind        = "Role"
	clusterRoleKind = "ClusterRole"
)

// Kinds returns the kinds of roles and bindings.
func Kinds() []*catalog.Kind {
	return []*catalog.Kind{
		catalog.For[*rbacv1.ClusterRole](), catalog.For[*rbacv1.ClusterRoleBinding](),
		catalog.For[*rbacv1.Role](), catalog.For[*rbacv1.RoleBinding](),
	}
}

// Policy holds a cluster's roles and bindings. They are indexed by subject, so that a decision looks only at the
// bindings of its user. It is safe for concurrent use.
type Policy struct {
	complete func()

	mu       sync.RWMutex
	roles    map[key][]rbacv1.PolicyRule
	bindings map[key]*binding
	// granted holds each subject's bindings, sorted by name.
	granted map[grantee][]*binding
}

// key names a role or a binding. The namespace is empty for the cluster-wide kinds.
type key struct{ namespace, name string }

type binding struct {
	key
	role     rbacv1.RoleRef
	subjects []rbacv1.Subject
}

// grantee is a user or a group within one namespace's bindings. The namespace is empty for ClusterRoleBindings.
type grantee struct {
	namespace, name string
	isGroup         bool
}

// NewPolicy returns an empty policy. It calls complete before each lookup, and complete may call Observe to load more objects.
func NewPolicy(complete func()) *Policy {
	return &Policy{complete: complete, roles: map[key][]rbacv1.PolicyRule{}, bindings: map[key]*binding{}, granted: map[grantee][]*binding{}}
}

// Observe records a change to a role or a binding. It keeps references into obj, which must not change afterwards.
func (p *Policy) Observe(obj catalog.Object, deleted bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := key{obj.GetNamespace(), obj.GetName()}
	switch obj := obj.(type) {
	case *rbacv1.Role:
		p.setRole(at, obj.Rules, deleted)
	case *rbacv1.ClusterRole:
		p.setRole(at, obj.Rules, deleted)
	case *rbacv1.RoleBinding:
		p.setBinding(&binding{at, obj.RoleRef, obj.Subjects}, deleted)
	case *rbacv1.ClusterRoleBinding:
		p.setBinding(&binding{at, obj.RoleRef, obj.Subjects}, deleted)
	}
}

func (p *Policy) setRole(at key, rules []rbacv1.PolicyRule, deleted bool) {
	if deleted {
		delete(p.roles, at)
	} else {
		p.roles[at] = rules
	}
}

func (p *Policy) setBinding(b *binding, deleted bool) {
	byName := func(a, b *binding) int { return cmp.Compare(a.name, b.name) }
	if old := p.bindings[b.key]; old != nil {
		delete(p.bindings, b.key)
		for _, subject := range old.subjects {
			to := old.granteeOf(subject)
			if i, found := slices.BinarySearchFunc(p.granted[to], old, byName); found {
				p.granted[to] = slices.Delete(p.granted[to], i, i+1)
			}
			if len(p.granted[to]) == 0 {
				delete(p.granted, to)
			}
		}
	}
	if deleted {
		return
	}
	p.bindings[b.key] = b
	for _, subject := range b.subjects {
		to := b.granteeOf(subject)
		if i, found := slices.BinarySearchFunc(p.granted[to], b, byName); !found {
			p.granted[to] = slices.Insert(p.granted[to], i, b)
		}
	}
}

func (b *binding) granteeOf(subject rbacv1.Subject) grantee {
	name := subject.Name
	if subject.Kind == rbacv1.ServiceAccountKind {
		name = serviceaccount.MakeUsername(cmp.Or(subject.Namespace, b.namespace), name)
	}
	return grantee{b.namespace, name, subject.Kind == rbacv1.GroupKind}
}

// describe formats the binding for a decision's reason, naming the first of its subjects that matches the user.
func (b *binding) describe(who user.Info) string {
	subject := b.subjects[slices.IndexFunc(b.subjects, func(subject rbacv1.Subject) bool {
		to := b.granteeOf(subject)
		return to.isGroup && slices.Contains(who.GetGroups(), to.name) || !to.isGroup && to.name == who.GetName()
	})]
	if subject.Kind == rbacv1.ServiceAccountKind {
		subject.Name += "/" + cmp.Or(subject.Namespace, b.namespace)
	}
	kind, name := "ClusterRoleBinding", b.name
	if b.namespace != "" {
		kind, name = "RoleBinding", b.name+"/"+b.namespace
	}
	return fmt.Sprintf("%s %q of %s %q to %s %q", kind, name, b.role.Kind, b.role.Name, subject.Kind, subject.Name)
}

// read calls complete, and takes the read lock. The result releases it.
func (p *Policy) read() (done func()) {
	p.complete()
	p.mu.RLock()
	return p.mu.RUnlock
}

// bindingsOf yields the ClusterRoleBindings that apply to a user, and then the namespace's RoleBindings. A binding
// that names both the user and one of their groups is yielded twice. The caller holds the lock.
func (p *Policy) bindingsOf(who user.Info, namespace string) iter.Seq[*binding] {
	return func(yield func(*binding) bool) {
		each := func(to grantee) bool {
			return !slices.ContainsFunc(p.granted[to], func(b *binding) bool { return !yield(b) })
		}
		for _, scope := range slices.Compact([]string{"", namespace}) {
			if !each(grantee{scope, who.GetName(), false}) {
				return
			}
			for _, group := range who.GetGroups() {
				if !each(grantee{scope, group, true}) {
					return
				}
			}
		}
	}
}

// rulesOfRole resolves the roleRef of a binding in the namespace. The caller holds the lock.
func (p *Policy) rulesOfRole(role rbacv1.RoleRef, namespace string) (rules []rbacv1.PolicyRule, found bool) {
	if role.Kind == clusterRoleKind {
		namespace = ""
	} else if namespace == "" {
		return nil, false
	}
	rules, found = p.roles[key{namespace, role.Name}]
	return rules, found
}

// held returns all the rules that a user has in a namespace, and the roles that are bound but missing.
func (p *Policy) held(who user.Info, namespace string) (rules []rbacv1.PolicyRule, missing []rbacv1.RoleRef) {
	defer p.read()()
	seen := map[*binding]bool{}
	for b := range p.bindingsOf(who, namespace) {
		if seen[b] {
			continue
		}
		seen[b] = true
		granted, found := p.rulesOfRole(b.role, b.namespace)
		rules = append(rules, granted...)
		if !found {
			missing = append(missing, b.role)
		}
	}
	return rules, missing
}
