package dns

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/miekg/dns"
)

const (
	// maxAliases is how many CNAMEs one answer follows. ExternalName Services can form a loop.
	maxAliases = 8
	// maxAdditional is the most SRV records that come with their targets' addresses. A client asks for any that it lacks.
	maxAdditional = 32
)

// Resolver answers DNS queries.
type Resolver struct {
	// Cluster returns nil while the cluster's objects are not known. If it is nil itself, the resolver knows no cluster names.
	Cluster func() Cluster
	// Forward answers for names outside the cluster. It is nil if Pods have no way out.
	Forward func(ctx context.Context, query *dns.Msg) (*dns.Msg, error)
}

// Resolve returns the reply to a query that has one question.
func (r Resolver) Resolve(ctx context.Context, query *dns.Msg) *dns.Msg {
	reply := r.resolve(ctx, query, maxAliases)
	// Some resolvers take an empty answer from a server that offers no recursion for a referral, and fail.
	reply.RecursionAvailable = true
	return reply
}

func (r Resolver) resolve(ctx context.Context, query *dns.Msg, aliasesLeft int) *dns.Msg {
	question := query.Question[0]
	name := dns.CanonicalName(question.Name)
	isReverse := dns.IsSubDomain(reverseZone, name)
	if r.Cluster == nil || !isReverse && !dns.IsSubDomain(zone, name) {
		return r.forward(ctx, query)
	}
	cluster := r.Cluster()
	if cluster == nil || aliasesLeft == 0 {
		return new(dns.Msg).SetRcode(query, dns.RcodeServerFailure)
	}
	if isReverse {
		records := pointersAt(cluster, name)
		if len(records) == 0 && r.Forward != nil {
			return r.forward(ctx, query)
		}
		return answer(query, reverseZone, records, len(records) > 0)
	}

	records, exists := recordsAt(cluster, name)
	// CoreDNS never says NXDOMAIN to a TXT query in its zone.
	reply := answer(query, zone, records, exists || question.Qtype == dns.TypeTXT)
	for _, record := range reply.Answer {
		switch record := record.(type) {
		case *dns.SRV:
			if len(reply.Answer) <= maxAdditional {
				ofTarget, _ := recordsAt(cluster, record.Target)
				reply.Extra = append(reply.Extra, slices.DeleteFunc(ofTarget, isNotAddress)...)
			}
		case *dns.CNAME:
			if question.Qtype != dns.TypeCNAME {
				target := r.resolve(ctx, new(dns.Msg).SetQuestion(record.Target, question.Qtype), aliasesLeft-1)
				reply.Answer = append(reply.Answer, target.Answer...)
			}
		}
	}
	reply.Extra = dns.Dedup(reply.Extra, nil)
	return reply
}

func isNotAddress(record dns.RR) bool {
	return record.Header().Rrtype != dns.TypeA && record.Header().Rrtype != dns.TypeAAAA
}

// answer picks from a name's records those that the query asks for, in random order, as most clusters' CoreDNS does.
func answer(query *dns.Msg, authority string, records []dns.RR, exists bool) *dns.Msg {
	reply, question := new(dns.Msg).SetReply(query), query.Question[0]
	reply.Authoritative = true
	for _, record := range records {
		if header := record.Header(); header.Rrtype == question.Qtype || header.Rrtype == dns.TypeCNAME {
			header.Name = question.Name // In the client's own capitals.
			reply.Answer = append(reply.Answer, record)
		}
	}
	rand.Shuffle(len(reply.Answer), func(i, j int) { reply.Answer[i], reply.Answer[j] = reply.Answer[j], reply.Answer[i] })
	if len(reply.Answer) == 0 {
		reply.Ns = []dns.RR{startOfAuthority(authority)}
	}
	if !exists {
		reply.Rcode = dns.RcodeNameError
	}
	return reply
}

func (r Resolver) forward(ctx context.Context, query *dns.Msg) *dns.Msg {
	if r.Forward != nil {
		if reply, err := r.Forward(ctx, query); err == nil {
			return reply
		}
	}
	return new(dns.Msg).SetRcode(query, dns.RcodeServerFailure)
}
