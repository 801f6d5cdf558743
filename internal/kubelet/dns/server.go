package dns

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"

	"github.com/miekg/dns"
)

// hostResolvConf names the host's name servers and search domains.
const hostResolvConf = "/etc/resolv.conf"

// Serve answers queries over TCP and UDP until ctx ends. It closes both sockets.
func (r Resolver) Serve(ctx context.Context, tcp net.Listener, udp net.PacketConn) {
	handler := dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		// The library checks only the count in the header, which may promise a question that is not there.
		if len(query.Question) != 1 {
			_ = w.WriteMsg(new(dns.Msg).SetRcodeFormatError(query))
			return
		}
		reply := r.Resolve(ctx, query)
		fit(reply, query, w.LocalAddr().Network())
		_ = w.WriteMsg(reply) // The client has left, or will ask again.
	})
	var serving sync.WaitGroup
	for _, server := range []*dns.Server{{Listener: tcp}, {PacketConn: udp, UDPSize: dns.DefaultMsgSize}} {
		server.Handler = handler
		server.NotifyStartedFunc = func() { context.AfterFunc(ctx, func() { _ = server.Shutdown() }) }
		serving.Go(func() { _ = server.ActivateAndServe() }) // It fails only once its socket is closed.
	}
	serving.Wait()
}

// fit truncates a reply to the size that its client can take.
func fit(reply, query *dns.Msg, transport string) {
	size := dns.MinMsgSize
	reply.Extra = slices.DeleteFunc(reply.Extra, func(record dns.RR) bool { return record.Header().Rrtype == dns.TypeOPT })
	if options := query.IsEdns0(); options != nil {
		size = int(options.UDPSize())
		reply.SetEdns0(dns.DefaultMsgSize, options.Do())
	}
	if transport == "tcp" {
		size = dns.MaxMsgSize
	}
	reply.Truncate(size)
}

// ForwardToHost asks the host's name servers. It reads their addresses each time, since a laptop's change as it moves.
func ForwardToHost(ctx context.Context, query *dns.Msg) (*dns.Msg, error) {
	config, err := dns.ClientConfigFromFile(hostResolvConf)
	if err != nil {
		return nil, err
	}
	servers := make([]string, len(config.Servers))
	for i, server := range config.Servers {
		servers[i] = net.JoinHostPort(server, config.Port)
	}
	return forwardTo(ctx, servers, query)
}

func forwardTo(ctx context.Context, servers []string, query *dns.Msg) (*dns.Msg, error) {
	failure := errors.New("no name server answered")
	for _, server := range servers {
		reply, _, err := new(dns.Client).ExchangeContext(ctx, query, server)
		if reply != nil && reply.Truncated {
			reply, _, err = (&dns.Client{Net: "tcp"}).ExchangeContext(ctx, query, server)
		}
		if err == nil {
			return reply, nil
		}
		failure = errors.Join(failure, err)
	}
	return nil, failure
}

// HostSearches returns the host's search domains, which a kubelet passes on to Pods. A host without a resolv.conf has none.
func HostSearches() []string {
	config, err := dns.ClientConfigFromFile(hostResolvConf)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(config.Search, func(search string) bool { return search == "." })
}
