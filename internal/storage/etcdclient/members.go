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

// members keeps a client on the members that answer. By itself gRPC takes 12 s to leave one that has gone
// silent, which is longer than a leader may take to renew its Lease, and never leaves one that has no quorum.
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

// hangUp ends the requests and watches that wait for an endpoint, so that they are made again elsewhere.
func (m *members) hangUp(endpoint string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for c, address := range m.open {
		if strings.HasSuffix(endpoint, "//"+address) {
			_ = c.Conn.Close() // gRPC may have been first.
		}
	}
}

// follow runs until the client is closed. probes has a connection to each of the client's endpoints.
func (m *members) follow(client *clientv3.Client, probes []*grpc.ClientConn, key string) {
	all := client.Endpoints()
	for before := make([]codes.Code, len(all)); ; {
		select {
		case <-client.Ctx().Done():
			return
		case <-time.After(probePeriod):
		}
		answers := probe(client.Ctx(), probes, key)
		var sound []string
		for i, endpoint := range all {
			if answers[i] == codes.OK {
				sound = append(sound, endpoint)
			}
		}
		use := sound
		if len(sound) == 0 {
			use = all
		}
		if !slices.Equal(use, client.Endpoints()) {
			client.SetEndpoints(use...)
		}
		for i, endpoint := range all {
			// When all are late once, it is more likely this process that was held up.
			if answers[i] == codes.DeadlineExceeded && (len(sound) > 0 || before[i] == codes.DeadlineExceeded) {
				m.hangUp(endpoint)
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

// watchOver starts follow.
func (m *members) watchOver(client *clientv3.Client, key string) error {
	var probes []*grpc.ClientConn
	for _, endpoint := range client.Endpoints() {
		conn, err := client.Dial(endpoint)
		if err != nil {
			return err
		}
		context.AfterFunc(client.Ctx(), func() { _ = conn.Close() })
		probes = append(probes, conn)
	}
	go m.follow(client, probes, key)
	return nil
}
