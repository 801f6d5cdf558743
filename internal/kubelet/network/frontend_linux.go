package network

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

// chain is what the kernel has for one frontend.
type chain struct {
	id uint32
	// slots are the endpoints, by their index in the endpoints map.
	slots []netip.AddrPort
}

func (t *table) setRule(frontend Frontend, rule *Rule) error {
	old, exists := t.chains[frontend]
	if !exists {
		if rule == nil {
			return nil
		}
		t.lastChain++
		old.id = t.lastChain
	}
	next := chain{id: old.id}
	if rule != nil {
		if len(rule.Endpoints) > MaxEndpoints {
			return fmt.Errorf("%d endpoints are more than %d", len(rule.Endpoints), MaxEndpoints)
		}
		next.slots = assignSlots(old.slots, rule.Endpoints)
	}
	named := &nftables.Chain{Table: t.table, Name: fmt.Sprintf("frontend-%d", old.id)}
	key := slices.Concat(frontend.Address.AsSlice(), protocolBytes(frontend.Protocol), portBytes(frontend.Port), t.nodeID(frontend.Node))
	err := t.transact(func() error {
		if err := t.changeEndpoints(old, next); err != nil {
			return err
		}
		switch {
		case rule == nil:
			err := t.conn.SetDeleteElements(t.sets.frontends, []nftables.SetElement{{Key: key}})
			t.conn.FlushChain(named)
			t.conn.DelChain(named)
			return err
		case exists:
			t.conn.FlushChain(named)
			t.addRules(named, t.rulesOf(frontend, next.id, *rule))
			return nil
		}
		t.addChain(named, t.rulesOf(frontend, next.id, *rule))
		jump := &expr.Verdict{Kind: expr.VerdictGoto, Chain: named.Name}
		return t.conn.SetAddElements(t.sets.frontends, []nftables.SetElement{{Key: key, VerdictData: jump}})
	})
	switch {
	case err != nil:
		return err
	case rule == nil:
		delete(t.chains, frontend)
	default:
		t.chains[frontend] = next
	}
	return nil
}

// assignSlots orders distinct endpoints so that as many as possible keep the index that they had.
func assignSlots(old, endpoints []netip.AddrPort) []netip.AddrPort {
	unplaced := map[netip.AddrPort]bool{}
	for _, endpoint := range endpoints {
		unplaced[endpoint] = true
	}
	slots := make([]netip.AddrPort, len(endpoints))
	for i, endpoint := range old[:min(len(old), len(slots))] {
		if unplaced[endpoint] {
			slots[i] = endpoint
			delete(unplaced, endpoint)
		}
	}
	free := 0
	for _, endpoint := range endpoints {
		if unplaced[endpoint] {
			for slots[free].IsValid() {
				free++
			}
			slots[free] = endpoint
		}
	}
	return slots
}

// changeEndpoints queues the removal of the slots that differ, and then their replacements.
func (t *table) changeEndpoints(old, next chain) error {
	var err error
	if slots, members := old.elementsNotIn(next); len(slots) > 0 {
		for i := range slots {
			slots[i].Val = nil
		}
		err = errors.Join(t.conn.SetDeleteElements(t.sets.endpoints, slots), t.conn.SetDeleteElements(t.sets.members, members))
	}
	if slots, members := next.elementsNotIn(old); len(slots) > 0 {
		err = errors.Join(err, t.conn.SetAddElements(t.sets.endpoints, slots), t.conn.SetAddElements(t.sets.members, members))
	}
	return err
}

func (c chain) elementsNotIn(other chain) (slots, members []nftables.SetElement) {
	for i, endpoint := range c.slots {
		if i >= len(other.slots) || other.slots[i] != endpoint {
			slots = append(slots, nftables.SetElement{Key: slices.Concat(number(c.id), number(uint32(i))), Val: endpointBytes(endpoint)})
			members = append(members, nftables.SetElement{Key: slices.Concat(number(c.id), endpointBytes(endpoint))})
		}
	}
	return slots, members
}

// rulesOf returns the rules of a frontend's chain.
func (t *table) rulesOf(frontend Frontend, id uint32, rule Rule) (rules []statement) {
	switch {
	case rule.Drop:
		return []statement{{drop()}}
	case len(rule.Endpoints) == 0:
		return []statement{{refuse(frontend.Protocol)}}
	case rule.Masquerade:
		rules = []statement{{constant(reg0, masqueradeMark), &expr.Meta{Key: expr.MetaKeyMARK, Register: reg0, SourceRegister: true}}}
	}
	identify := statement{sourceAddress(regClient), constant(regChain, id)}
	// The random index is put beside the chain's ID, where the endpoint then replaces it.
	choose := statement{
		&expr.Numgen{Register: regAddress, Type: unix.NFT_NG_RANDOM, Modulus: uint32(len(rule.Endpoints))},
		lookUp(t.sets.endpoints, regChain, regAddress),
	}
	translate := statement{&expr.NAT{Type: expr.NATTypeDestNAT, Family: unix.NFPROTO_IPV4, RegAddrMin: regAddress, RegProtoMin: regPort}}
	if rule.Affinity == 0 {
		return append(rules, slices.Concat(identify, choose, translate))
	}

	affinity := func(operation uint32) statement {
		return statement{&expr.Dynset{
			SetName: t.sets.affinity.Name, SetID: t.sets.affinity.ID, Operation: operation,
			SrcRegKey: regClient, SrcRegData: regAddress, Timeout: rule.Affinity,
		}}
	}
	recall := statement{lookUp(t.sets.affinity, regClient, regAddress)}
	stillServes := statement{contains(t.sets.members, regChain)}
	remember := affinity(unix.NFT_DYNSET_OP_UPDATE)
	return append(rules,
		slices.Concat(identify, recall, stillServes, remember, translate),
		// An update only renews an element's timeout, so an endpoint that has gone must be deleted first.
		slices.Concat(identify, recall, affinity(dynsetDelete)),
		slices.Concat(identify, choose, remember, translate),
		// The affinity map is full.
		slices.Concat(identify, choose, translate),
	)
}
