package network

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
)

// A rule is a list of expressions that pass values in 32-bit registers. A set's key or value is a run of adjacent registers.
const (
	reg0 = unix.NFT_REG32_00 + iota
	reg1
	reg2
	reg3
)

// The registers of a frontend's chain. They are laid out so that each of its keys and values is such a run.
const (
	regClient = reg0 + iota
	regChain
	regAddress
	regPort
)

const (
	// masqueradeMark is the packet mark that asks for source NAT.
	masqueradeMark = 0x4000
	// dynsetDelete is the kernel's NFT_DYNSET_OP_DELETE.
	dynsetDelete = 2
	// icmpPortUnreachable is the ICMP code that a client reports as "connection refused".
	icmpPortUnreachable = 3
)

type statement = []expr.Any

func sourceAddress(register uint32) expr.Any {
	return &expr.Payload{DestRegister: register, Base: expr.PayloadBaseNetworkHeader, Offset: 12, Len: 4}
}

func destinationAddress(register uint32) expr.Any {
	return &expr.Payload{DestRegister: register, Base: expr.PayloadBaseNetworkHeader, Offset: 16, Len: 4}
}

func destinationPort(register uint32) expr.Any {
	return &expr.Payload{DestRegister: register, Base: expr.PayloadBaseTransportHeader, Offset: 2, Len: 2}
}

func protocol(register uint32) expr.Any {
	return &expr.Meta{Key: expr.MetaKeyL4PROTO, Register: register}
}

func constant(register, value uint32) expr.Any {
	return &expr.Immediate{Register: register, Data: number(value)}
}

// equals compares the first register with a value.
func equals(value []byte) expr.Any {
	return &expr.Cmp{Op: expr.CmpOpEq, Register: reg0, Data: value}
}

// contains ends the rule unless the set has the key.
func contains(set *nftables.Set, key uint32) expr.Any {
	return &expr.Lookup{SetName: set.Name, SetID: set.ID, SourceRegister: key}
}

// lookUp loads the key's value from a map, and ends the rule if there is none.
func lookUp(set *nftables.Set, key, value uint32) expr.Any {
	return &expr.Lookup{SetName: set.Name, SetID: set.ID, SourceRegister: key, DestRegister: value, IsDestRegSet: true}
}

func destinationIn(prefix netip.Prefix) statement {
	mask := &expr.Bitwise{SourceRegister: reg0, DestRegister: reg0, Len: 4, Mask: ipNet(prefix).Mask, Xor: number(0)}
	return statement{destinationAddress(reg0), mask, equals(prefix.Addr().AsSlice())}
}

func drop() expr.Any { return &expr.Verdict{Kind: expr.VerdictDrop} }

func refuse(name corev1.Protocol) expr.Any {
	if name == corev1.ProtocolTCP {
		return &expr.Reject{Type: unix.NFT_REJECT_TCP_RST}
	}
	return &expr.Reject{Type: unix.NFT_REJECT_ICMP_UNREACH, Code: icmpPortUnreachable}
}

// The functions below encode values as registers hold them, each padded to four bytes.

func number(value uint32) []byte { return binary.NativeEndian.AppendUint32(nil, value) }

func portBytes(port uint16) []byte { return append(binary.BigEndian.AppendUint16(nil, port), 0, 0) }

func endpointBytes(endpoint netip.AddrPort) []byte {
	return slices.Concat(endpoint.Addr().AsSlice(), portBytes(endpoint.Port()))
}

func protocolBytes(name corev1.Protocol) []byte {
	switch name {
	case corev1.ProtocolUDP:
		return []byte{unix.IPPROTO_UDP, 0, 0, 0}
	case corev1.ProtocolSCTP:
		return []byte{unix.IPPROTO_SCTP, 0, 0, 0}
	}
	return []byte{unix.IPPROTO_TCP, 0, 0, 0}
}
