package network

import (
	"errors"
	"net/netip"
	"slices"
	"time"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// table is the nftables table. Its base chains never change: they look each new connection up in maps, which lead to a short
// chain for each frontend. A change therefore touches only the map elements and the chain of one frontend.
type table struct {
	// conn stays open, since closing a netfilter socket waits for the kernel to free what was deleted. It is nil after an error.
	conn  *nftables.Conn
	table *nftables.Table
	sets  sets

	chains    map[Frontend]chain
	lastChain uint32
	// clients has the node of each Pod address.
	clients map[netip.Addr]string
	// nodeIDs numbers the nodes. The empty name is 0.
	nodeIDs map[string]uint32
}

type sets struct {
	frontends *nftables.Set // address . protocol . port . node ID -> go to the frontend's chain
	endpoints *nftables.Set // chain ID . index -> address . port
	members   *nftables.Set // chain ID . address . port, of each endpoint
	affinity  *nftables.Set // client address . chain ID -> address . port, filled by the kernel
	clients   *nftables.Set // Pod address -> node ID
	hairpins  *nftables.Set // Pod address . the same address
}

func newTable() (*table, error) {
	t := &table{
		table:  &nftables.Table{Name: "kinship", Family: nftables.TableFamilyIPv4},
		chains: map[Frontend]chain{}, clients: map[netip.Addr]string{}, nodeIDs: map[string]uint32{"": 0},
	}
	err := t.transact(func() error {
		t.conn.AddTable(t.table)
		if err := t.addSets(); err != nil {
			return err
		}
		t.addBaseChains()
		t.addTrialChain()
		return nil
	})
	if err != nil {
		return nil, err
	}
	return t, t.setClient(Gateway, HostNode)
}

// transact applies all that queue asks of t.conn, or nothing.
func (t *table) transact(queue func() error) (err error) {
	if t.conn == nil {
		// The kernel lowers this to its own limit, which holds a change of MaxEndpoints.
		enlarge := func(socket *netlink.Conn) error { return socket.SetWriteBuffer(1 << 20) }
		if t.conn, err = nftables.New(nftables.AsLasting(), nftables.WithSockOptions(enlarge)); err != nil {
			return err
		}
	}
	if err = queue(); err == nil {
		err = t.conn.Flush()
	}
	if err != nil {
		// Unsent requests or unread replies would spoil the next transaction.
		err = errors.Join(err, t.conn.CloseLasting())
		t.conn = nil
	}
	return err
}

func (t *table) addSets() error {
	address, port, id, concat := nftables.TypeIPAddr, nftables.TypeInetService, nftables.TypeMark, nftables.MustConcatSetType
	endpoint := concat(address, port)
	t.sets = sets{
		frontends: &nftables.Set{
			Name: "frontends", KeyType: concat(address, nftables.TypeInetProto, port, id), IsMap: true, DataType: nftables.TypeVerdict,
		},
		endpoints: &nftables.Set{Name: "endpoints", KeyType: concat(id, id), IsMap: true, DataType: endpoint},
		members:   &nftables.Set{Name: "members", KeyType: concat(id, address, port)},
		affinity: &nftables.Set{
			Name: "affinity", KeyType: concat(address, id), IsMap: true, DataType: endpoint, Dynamic: true, HasTimeout: true,
		},
		clients:  &nftables.Set{Name: "clients", KeyType: address, IsMap: true, DataType: id},
		hairpins: &nftables.Set{Name: "hairpins", KeyType: concat(address, address)},
	}
	for i, set := range []*nftables.Set{t.sets.frontends, t.sets.endpoints, t.sets.members, t.sets.affinity, t.sets.clients, t.sets.hairpins} {
		set.Table, set.ID = t.table, uint32(i+1)
		if err := t.conn.AddSet(set, nil); err != nil {
			return err
		}
	}
	return nil
}

func (t *table) addBaseChains() {
	nat := func(name string, hook *nftables.ChainHook, priority *nftables.ChainPriority) *nftables.Chain {
		return &nftables.Chain{Name: name, Type: nftables.ChainTypeNAT, Hooknum: hook, Priority: priority}
	}
	t.addChain(nat("prerouting", nftables.ChainHookPrerouting, nftables.ChainPriorityNATDest), t.dispatch())
	t.addChain(nat("output", nftables.ChainHookOutput, nftables.ChainPriorityNATDest), t.dispatch())
	t.addChain(nat("postrouting", nftables.ChainHookPostrouting, nftables.ChainPriorityNATSource), []statement{
		{&expr.Meta{Key: expr.MetaKeyMARK, Register: reg0}, equals(number(masqueradeMark)), &expr.Masq{}},
		// A Pod that reached itself through a Service would otherwise reply to itself directly, and the reply would miss NAT.
		{sourceAddress(reg0), destinationAddress(reg1), contains(t.sets.hairpins, reg0), &expr.Masq{}},
		// pasta serves a single address.
		{&expr.Meta{Key: expr.MetaKeyOIFNAME, Register: reg0}, equals([]byte(uplinkName + "\x00")), &expr.Masq{}},
	})
}

// dispatch returns the rules that find a connection's frontend, from the most specific to the least.
func (t *table) dispatch() []statement {
	find := statement{protocol(reg1), destinationPort(reg2), lookUp(t.sets.frontends, reg0, unix.NFT_REG_VERDICT)}
	clientsNode := statement{sourceAddress(reg0), lookUp(t.sets.clients, reg0, reg3)}
	isLocal := statement{&expr.Fib{Register: reg0, FlagDADDR: true, ResultADDRTYPE: true}, equals(number(unix.RTN_LOCAL))}
	return []statement{
		slices.Concat(clientsNode, statement{destinationAddress(reg0)}, find),
		slices.Concat(statement{destinationAddress(reg0), constant(reg3, 0)}, find),
		slices.Concat(isLocal, statement{constant(reg0, 0), constant(reg3, 0)}, find),
		append(isLocal, &expr.Verdict{Kind: expr.VerdictAccept}),
		// As under kube-proxy, nothing answers at a port or a cluster IP that no Service has.
		append(destinationIn(serviceRange), drop()),
	}
}

// addTrialChain adds a chain that nothing leads to, so that a kernel which lacks what Services need fails at the start.
func (t *table) addTrialChain() {
	translating := t.rulesOf(Frontend{}, 0, Rule{Endpoints: []netip.AddrPort{APIServer}, Affinity: time.Second})
	t.addChain(&nftables.Chain{Name: "trial"}, append(translating, t.rulesOf(Frontend{}, 0, Rule{})...))
}

func (t *table) addChain(c *nftables.Chain, rules []statement) {
	c.Table = t.table
	t.conn.AddChain(c)
	t.addRules(c, rules)
}

func (t *table) addRules(c *nftables.Chain, rules []statement) {
	for _, rule := range rules {
		t.conn.AddRule(&nftables.Rule{Table: t.table, Chain: c, Exprs: rule})
	}
}

func (t *table) nodeID(name string) []byte {
	if _, known := t.nodeIDs[name]; !known {
		t.nodeIDs[name] = uint32(len(t.nodeIDs))
	}
	return number(t.nodeIDs[name])
}

func (t *table) setClient(address netip.Addr, node string) error {
	if err := t.deleteClient(address); err != nil {
		return err
	}
	key := address.AsSlice()
	err := t.transact(func() error {
		return errors.Join(
			t.conn.SetAddElements(t.sets.clients, []nftables.SetElement{{Key: key, Val: t.nodeID(node)}}),
			t.conn.SetAddElements(t.sets.hairpins, []nftables.SetElement{{Key: slices.Concat(key, key)}}),
		)
	})
	if err == nil {
		t.clients[address] = node
	}
	return err
}

func (t *table) deleteClient(address netip.Addr) error {
	if _, known := t.clients[address]; !known {
		return nil
	}
	key := address.AsSlice()
	err := t.transact(func() error {
		return errors.Join(
			t.conn.SetDeleteElements(t.sets.clients, []nftables.SetElement{{Key: key}}),
			t.conn.SetDeleteElements(t.sets.hairpins, []nftables.SetElement{{Key: slices.Concat(key, key)}}),
		)
	})
	if err == nil {
		delete(t.clients, address)
	}
	return err
}
