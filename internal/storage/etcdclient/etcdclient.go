// Package etcdclient connects to an etcd cluster that the user runs.
package etcdclient

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// StartTimeout is how long Kinship waits for etcd when it starts.
const StartTimeout = 10 * time.Second

const connectTimeout = 3 * time.Second

// Config says how to reach etcd. The files are PEM.
type Config struct {
	URLs                      []string
	CAFile, CertFile, KeyFile string
	// Prefix is read once, to check that etcd responds and accepts this client.
	Prefix  string
	Timeout time.Duration
}

// Where names the endpoints, for a message.
func (c Config) Where() string { return strings.Join(c.URLs, ", ") }

// Connect returns a client once etcd has responded to it. ctx bounds only that wait.
func Connect(ctx context.Context, config Config) (*clientv3.Client, error) {
	endpoints, secure, err := parseURLs(config.URLs)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := config.tls(secure)
	if err != nil {
		return nil, err
	}
	members := &members{open: map[*connection]string{}}
	client, err := clientv3.New(clientv3.Config{
		Endpoints: endpoints, TLS: tlsConfig, Logger: zap.NewNop(),
		DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: 2 * time.Second,
		DialOptions: []grpc.DialOption{grpc.WithContextDialer(members.dial), grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 50 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 800 * time.Millisecond},
			MinConnectTimeout: connectTimeout,
		})},
	})
	if err != nil {
		return nil, fmt.Errorf("connect to etcd: %w", err)
	}
	if err = members.startHealthChecks(client, config.Prefix+"/"); err == nil {
		err = awaitResponse(ctx, client, config)
	}
	if err != nil {
		_ = client.Close() // It reports only that it was closed.
		return nil, err
	}
	return client, nil
}

func awaitResponse(ctx context.Context, client *clientv3.Client, config Config) error {
	waiting, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	// Call gRPC directly: the client's own methods would replace the cause of a failed connection with "deadline exceeded".
	keys, where := etcdserverpb.NewKVClient(client.ActiveConnection()), config.Where()
	cause := "it gave no answer, as when it has no quorum"
	for {
		// Each attempt has its own timeout, because it may go to a member that has just stopped responding.
		attempt, cancelAttempt := context.WithTimeout(waiting, connectTimeout+time.Second)
		_, err := keys.Range(attempt, &etcdserverpb.RangeRequest{Key: []byte(config.Prefix + "/"), CountOnly: true})
		cancelAttempt()
		switch status.Code(err) {
		case codes.OK:
			return nil
		case codes.Unavailable:
			cause = plainCause(status.Convert(err).Message())
		case codes.DeadlineExceeded, codes.Canceled:
		default:
			return fmt.Errorf("etcd at %s refuses a read: %s", where, status.Convert(err).Message())
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-waiting.Done():
			if ctx.Err() != nil {
				return fmt.Errorf("wait for etcd at %s: %w", where, context.Cause(ctx))
			}
			return fmt.Errorf("cannot reach etcd at %s after %s of trying: %s", where, config.Timeout, cause)
		}
	}
}

// plainCause drops gRPC's wrapping.
func plainCause(message string) string {
	if _, quoted, found := strings.Cut(message, "desc = "); found {
		if inner, err := strconv.Unquote(quoted); err == nil {
			message = inner
		}
	}
	if strings.Contains(message, "server preface") {
		message += " (is that etcd's client port, and is it right about http or https and the client certificate?)"
	}
	return strings.TrimPrefix(strings.TrimPrefix(message, "transport: "), "Error while dialing: ")
}

func parseURLs(urls []string) (endpoints []string, secure bool, err error) {
	if len(urls) == 0 {
		return nil, false, errors.New("--etcd needs a URL, such as http://127.0.0.1:2379")
	}
	for i, text := range urls {
		u, err := url.Parse(strings.TrimSpace(text))
		switch {
		case err == nil && u.User != nil:
			return nil, false, fmt.Errorf("--etcd %q: a user name is not supported: use --etcd-certfile and --etcd-keyfile", u.Redacted())
		case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || !isPort(u.Port()):
			return nil, false, fmt.Errorf("--etcd %q is not of the form http://HOST:PORT or https://HOST:PORT", text)
		case strings.Trim(u.Path, "/")+u.RawQuery+u.Fragment != "":
			return nil, false, fmt.Errorf("--etcd %q has more than a host and a port: a prefix goes in --etcd-prefix", text)
		case i > 0 && secure != (u.Scheme == "https"):
			return nil, false, errors.New("--etcd mixes http and https URLs: use one of the two")
		}
		secure = u.Scheme == "https"
		endpoints = append(endpoints, u.Scheme+"://"+net.JoinHostPort(u.Hostname(), u.Port()))
	}
	return endpoints, secure, nil
}

func isPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port > 0
}
