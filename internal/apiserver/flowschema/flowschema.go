// Package flowschema finds the FlowSchema and priority level of each request, and names them in the response's headers.
// Clients look for those headers to decide that they need no rate limit of their own.
package flowschema

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	v1 "k8s.io/api/flowcontrol/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"

	"kinship.dev/kinship/internal/kube/catalog"
)

// Kinds returns the kinds that a Classifier observes.
func Kinds() []*catalog.Kind {
	return []*catalog.Kind{catalog.For[*v1.FlowSchema](), catalog.For[*v1.PriorityLevelConfiguration]()}
}

// A Classifier matches requests with one cluster's FlowSchemas. It is safe for concurrent use.
type Classifier struct {
	// ordered is nil when it has to be built again.
	ordered atomic.Pointer[[]route]

	mu       sync.Mutex
	unstored func() []catalog.Object
	schemas  map[string]*v1.FlowSchema
	levels   map[string]types.UID
}

type route struct {
	schema *v1.FlowSchema
	level  types.UID
}

// NewClassifier returns a classifier. If unstored is set, it returns the objects that the cluster has before they are stored.
func NewClassifier(unstored func() []catalog.Object) *Classifier {
	return &Classifier{unstored: unstored, schemas: map[string]*v1.FlowSchema{}, levels: map[string]types.UID{}}
}

// Observe tells the classifier of a stored or deleted object of its Kinds.
func (c *Classifier) Observe(obj catalog.Object, deleted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.addUnstored()
	c.apply(obj, deleted)
	c.ordered.Store(nil)
}

func (c *Classifier) addUnstored() {
	if c.unstored != nil {
		for _, obj := range c.unstored() {
			c.apply(obj, false)
		}
		c.unstored = nil
	}
}

func (c *Classifier) apply(obj catalog.Object, deleted bool) {
	switch schema, isSchema := obj.(*v1.FlowSchema); {
	case isSchema && deleted:
		delete(c.schemas, obj.GetName())
	case isSchema:
		c.schemas[obj.GetName()] = schema
	case deleted:
		delete(c.levels, obj.GetName())
	default:
		c.levels[obj.GetName()] = obj.GetUID()
	}
}

// routes returns the FlowSchemas that have a priority level, in the order in which they are tried.
func (c *Classifier) routes() []route {
	if routes := c.ordered.Load(); routes != nil {
		return *routes
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.addUnstored()
	var routes []route
	for _, schema := range slices.SortedFunc(maps.Values(c.schemas), Compare) {
		if level, exists := c.levels[schema.Spec.PriorityLevelConfiguration.Name]; exists {
			routes = append(routes, route{schema, level})
		}
	}
	c.ordered.Store(&routes)
	return routes
}

// Compare orders FlowSchemas as requests try them.
func Compare(a, b *v1.FlowSchema) int {
	return cmp.Or(cmp.Compare(a.Spec.MatchingPrecedence, b.Spec.MatchingPrecedence), cmp.Compare(a.Name, b.Name))
}

// Filter adds the headers to the responses of an authenticated handler.
func (c *Classifier) Filter(next http.Handler) http.Handler {
	schemaHeader := http.CanonicalHeaderKey(v1.ResponseHeaderMatchedFlowSchemaUID)
	levelHeader := http.CanonicalHeaderKey(v1.ResponseHeaderMatchedPriorityLevelConfigurationUID)
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		who, _ := request.UserFrom(req.Context())
		info, _ := request.RequestInfoFrom(req.Context())
		covers := func(rule v1.PolicyRulesWithSubjects) bool { return coversUser(rule, who) && coversRequest(rule, info) }
		for _, r := range c.routes() {
			if slices.ContainsFunc(r.schema.Spec.Rules, covers) {
				w.Header().Set(schemaHeader, string(r.schema.UID))
				w.Header().Set(levelHeader, string(r.level))
				break
			}
		}
		next.ServeHTTP(w, req)
	})
}

func coversUser(rule v1.PolicyRulesWithSubjects, who user.Info) bool {
	return slices.ContainsFunc(rule.Subjects, func(subject v1.Subject) bool {
		switch account := subject.ServiceAccount; {
		case subject.User != nil:
			return subject.User.Name == v1.NameAll || subject.User.Name == who.GetName()
		case subject.Group != nil:
			return subject.Group.Name == v1.NameAll || slices.Contains(who.GetGroups(), subject.Group.Name)
		case account == nil:
			return false
		case account.Name == v1.NameAll:
			return strings.HasPrefix(who.GetName(), serviceaccount.MakeUsername(account.Namespace, ""))
		default:
			return serviceaccount.MatchesUsername(account.Namespace, account.Name, who.GetName())
		}
	})
}

func coversRequest(rule v1.PolicyRulesWithSubjects, info *request.RequestInfo) bool {
	if !info.IsResourceRequest {
		return slices.ContainsFunc(rule.NonResourceRules, func(r v1.NonResourcePolicyRule) bool {
			return lists(r.Verbs, info.Verb) && slices.ContainsFunc(r.NonResourceURLs, func(url string) bool {
				folder := strings.TrimSuffix(strings.TrimSuffix(url, "*"), "/") + "/"
				return url == info.Path || strings.HasPrefix(info.Path, folder)
			})
		})
	}
	resource := info.Resource
	if info.Subresource != "" {
		resource += "/" + info.Subresource
	}
	return slices.ContainsFunc(rule.ResourceRules, func(r v1.ResourcePolicyRule) bool {
		inScope := info.Namespace == "" && r.ClusterScope || info.Namespace != "" && lists(r.Namespaces, info.Namespace)
		return inScope && lists(r.Verbs, info.Verb) && lists(r.APIGroups, info.APIGroup) && lists(r.Resources, resource)
	})
}

func lists(values []string, value string) bool {
	return slices.Contains(values, "*") || slices.Contains(values, value)
}
