package kubelet

import (
	"encoding/binary"
	"net/netip"
	"sync"
)

// Pod addresses come from 10.128.0.0/9, which has room for more Pods than a cluster can hold.
const (
	lowestAddress  = 10<<24 | 128<<16
	firstAddress   = 10<<24 | 244<<16 | 2
	highestAddress = 11<<24 - 1
)

// addressPool hands out Pod addresses in sequence, so that one is not reused soon.
type addressPool struct {
	mu   sync.Mutex
	next uint32
	// held has the addresses in Pods' statuses, among them those of an earlier run or a dump.
	held map[netip.Addr]struct{}
}

func newAddressPool() *addressPool {
	return &addressPool{next: firstAddress, held: map[netip.Addr]struct{}{}}
}

func (p *addressPool) take() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		var octets [4]byte
		binary.BigEndian.PutUint32(octets[:], p.next)
		p.next++
		if p.next > highestAddress {
			p.next = lowestAddress
		}
		address := netip.AddrFrom4(octets)
		if _, held := p.held[address]; !held && octets[3] != 0 && octets[3] != 255 {
			return address.String()
		}
	}
}

// moved records that a Pod's address has changed. Either may be empty.
func (p *addressPool) moved(from, to string) {
	if from == to {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if address, err := netip.ParseAddr(from); err == nil {
		delete(p.held, address)
	}
	if address, err := netip.ParseAddr(to); err == nil {
		p.held[address] = struct{}{}
	}
}
