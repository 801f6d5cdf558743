package etcdclient

import (
	"context"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	probePeriod  = 500 * time.Millisecond
	probeTimeout = 2 * time.Second
)

// members keeps a client on the healthy etcd members. By itself, gRPC takes 12 s to leave an unresponsive member, which is
// longer than the leader has to renew its Lease, and it never leaves a member that has lost quorum.
type members struct {
	mu sync.Mutex
	// open has the address of each connection.
	open map[*connection]string
}

type connection struct {
	net.Conn
	members *members
}

func (m *members) dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &connection{conn, m}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.open[c] = address
	return c, nil
}

func (c *connection) Close() error {
	c.members.mu.Lock()
	defer c.members.mu.Unlock()
	delete(c.members.open, c)
	return c.Conn.Close()
}

// disconnect closes the connections to an endpoint, so that its requests and watches are retried on another.
func (m *members) disconnect(endpoint string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for c, address := range m.open {
		if strings.HasSuffix(endpoint, "//"+address) {
			_ = c.Conn.Close() // gRPC may have closed it already.
		}
	}
}

// checkHealth probes the members until the client is closed. probes has a connection to each of its endpoints.
func (m *members) checkHealth(client *clientv3.Client, probes []*grpc.ClientConn, key string) {
	all := client.Endpoints()
	before := make([]codes.Code, len(all))
	for {
		select {
		case <-client.Ctx().Done():
			return
		case <-time.After(probePeriod):
		}
		answers := probe(client.Ctx(), probes, key)
		var healthy []string
		for i, endpoint := range all {
			if answers[i] == codes.OK {
				healthy = append(healthy, endpoint)
			}
		}
		use := healthy
		if len(healthy) == 0 {
			use = all
		}
		if !slices.Equal(use, client.Endpoints()) {
			client.SetEndpoints(use...)
		}
		for i, endpoint := range all {
			// If all members time out once, it is more likely that this process was paused.
			if answers[i] == codes.DeadlineExceeded && (len(healthy) > 0 || before[i] == codes.DeadlineExceeded) {
				m.disconnect(endpoint)
			}
		}
		before = answers
	}
}

func probe(ctx context.Context, probes []*grpc.ClientConn, key string) []codes.Code {
	ctx, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), probeTimeout)
	defer cancel()
	answers := make([]codes.Code, len(probes))
	var asking sync.WaitGroup
	for i, conn := range probes {
		asking.Go(func() {
			_, err := etcdserverpb.NewKVClient(conn).Range(ctx, &etcdserverpb.RangeRequest{Key: []byte(key), Serializable: true, CountOnly: true})
			answers[i] = status.Code(err)
		})
	}
	asking.Wait()
	return answers
}

// startHealthChecks runs checkHealth in the background.
func (m *members) startHealthChecks(client *clientv3.Client, key string) error {
	var probes []*grpc.ClientConn
	for _, endpoint := range client.Endpoints() {
		conn, err := client.Dial(endpoint)
		if err != nil {
			return err
		}
		context.AfterFunc(client.Ctx(), func() { _ = conn.Close() })
		probes = append(probes, conn)
	}
	go m.checkHealth(client, probes, key)
	return nil
}
