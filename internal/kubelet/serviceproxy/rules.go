package serviceproxy

import (
	"context"
	"errors"
	"maps"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"kinship.dev/kinship/internal/kubelet/network"
	"kinship.dev/kinship/internal/reconcile"
)

// Network is the Pod network, as its nodes see it.
type Network interface {
	// SetRule removes the frontend if the rule is nil.
	SetRule(network.Frontend, *network.Rule) error
	SetNodeAddress(address netip.Addr, present bool) error
	Dial(ctx context.Context, transport string, address netip.AddrPort) (net.Conn, error)
}

// An owner is a Service, or a Pod that has host ports.
type owner struct {
	key   reconcile.Key
	isPod bool
}

// Rules remembers what a network has been told, so that only changes are sent to it. It outlives a Proxy, as the network does.
type Rules struct {
	network Network

	mu sync.Mutex
	// claims has, for each frontend, the rules that owners want, oldest first. The first applies. Two Services may ask for one external IP,
	// and a new Service may be reconciled before the deleted one whose cluster IP it has.
	claims        map[network.Frontend][]claim
	frontends     map[owner]sets.Set[network.Frontend]
	applied       map[network.Frontend]*network.Rule
	nodeAddresses sets.Set[netip.Addr]
}

type claim struct {
	owner owner
	rule  *network.Rule
}

// NewRules returns the rules of a new network.
func NewRules(n Network) *Rules {
	return &Rules{
		network: n, claims: map[network.Frontend][]claim{}, frontends: map[owner]sets.Set[network.Frontend]{},
		applied: map[network.Frontend]*network.Rule{}, nodeAddresses: sets.New[netip.Addr](),
	}
}

func (r *Rules) owners() []owner {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.frontends))
}

// set replaces an owner's rules. After an error, calling it again retries what failed.
func (r *Rules) set(o owner, wanted map[network.Frontend]network.Rule) (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	touched := sets.KeySet(wanted).Union(r.frontends[o])
	// A node's own rule goes in before the general rule that it overrides, which may begin to drop traffic.
	ordered := touched.UnsortedList()
	slices.SortFunc(ordered, func(a, b network.Frontend) int { return rank(a, wanted) - rank(b, wanted) })
	for _, frontend := range ordered {
		rule, isWanted := wanted[frontend]
		if isWanted {
			r.claim(frontend, o, &rule)
		} else {
			r.claims[frontend] = slices.DeleteFunc(r.claims[frontend], func(c claim) bool { return c.owner == o })
		}
		if failure := r.apply(frontend); failure != nil {
			err = errors.Join(err, failure)
		} else if !isWanted {
			touched.Delete(frontend)
		}
	}
	r.frontends[o] = touched
	if len(touched) == 0 {
		delete(r.frontends, o)
	}
	return err
}

// rank puts wanted rules for one node first, then other wanted rules, and then removals.
func rank(frontend network.Frontend, wanted map[network.Frontend]network.Rule) int {
	switch _, isWanted := wanted[frontend]; {
	case !isWanted:
		return 2
	case frontend.Node == "":
		return 1
	}
	return 0
}

func (r *Rules) claim(frontend network.Frontend, o owner, rule *network.Rule) {
	if i := slices.IndexFunc(r.claims[frontend], func(c claim) bool { return c.owner == o }); i >= 0 {
		r.claims[frontend][i].rule = rule
	} else {
		r.claims[frontend] = append(r.claims[frontend], claim{o, rule})
	}
}

// apply gives the network a frontend's first claim, unless it has that already.
func (r *Rules) apply(frontend network.Frontend) error {
	var rule *network.Rule
	if claims := r.claims[frontend]; len(claims) > 0 {
		rule = claims[0].rule
	} else {
		delete(r.claims, frontend)
	}
	if applied, known := r.applied[frontend]; known && reflect.DeepEqual(rule, applied) {
		return nil
	}
	// If the call fails, what the network has is unknown.
	delete(r.applied, frontend)
	err := r.network.SetRule(frontend, rule)
	if err == nil && rule != nil {
		r.applied[frontend] = rule
	}
	return err
}

func (r *Rules) setNodeAddresses(wanted sets.Set[netip.Addr]) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for address := range wanted.SymmetricDifference(r.nodeAddresses) {
		if err := r.network.SetNodeAddress(address, wanted.Has(address)); err != nil {
			return err
		}
		if wanted.Has(address) {
			r.nodeAddresses.Insert(address)
		} else {
			r.nodeAddresses.Delete(address)
		}
	}
	return nil
}
