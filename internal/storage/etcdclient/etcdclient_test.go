package etcdclient

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.uber.org/goleak"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"k8s.io/apimachinery/pkg/util/wait"
	certutil "k8s.io/client-go/util/cert"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// fakeMember answers every read with nothing, or while silent not at all.
type fakeMember struct {
	etcdserverpb.UnimplementedKVServer
	address string
	silent  atomic.Bool
}

func (m *fakeMember) Range(ctx context.Context, _ *etcdserverpb.RangeRequest) (*etcdserverpb.RangeResponse, error) {
	if m.silent.Load() {
		<-ctx.Done()
	}
	return &etcdserverpb.RangeResponse{}, ctx.Err()
}

func startMember(t *testing.T, options ...grpc.ServerOption) *fakeMember {
	listener, server := must(net.Listen("tcp", "127.0.0.1:0")), grpc.NewServer(options...)
	m := &fakeMember{address: listener.Addr().String()}
	etcdserverpb.RegisterKVServer(server, m)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return m
}

func TestAStartNamesWhatKeepsItFromEtcd(t *testing.T) {
	certificate, key, err := certutil.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	secure := startMember(t, grpc.Creds(credentials.NewTLS(&tls.Config{
		Certificates: []tls.Certificate{must(tls.X509KeyPair(certificate, key))}, ClientAuth: tls.RequireAnyClientCert,
	})))
	closed := must(net.Listen("tcp", "127.0.0.1:0"))
	closed.Close()
	pem := filepath.Join(t.TempDir(), "saved on Windows.pem")
	savedOnWindows := bytes.ReplaceAll(slices.Concat([]byte("\ufeff"), key, certificate), []byte("\n"), []byte("\r\n"))
	if err := os.WriteFile(pem, savedOnWindows, 0o600); err != nil {
		t.Fatal(err)
	}
	for want, config := range map[string]Config{
		"connection refused": {URLs: []string{"http://" + closed.Addr().String()}},
		"unknown authority":  {URLs: []string{"https://" + secure.address}},
		"http or https":      {URLs: []string{"http://" + secure.address}},
	} {
		config.Timeout = time.Second
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			_, err := Connect(t.Context(), config)
			if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), config.URLs[0]) {
				t.Errorf("got %v", err)
			}
		})
	}

	good := Config{URLs: []string{"https://" + secure.address + "/"}, CAFile: pem, CertFile: pem, KeyFile: pem, Timeout: time.Minute}
	must(Connect(t.Context(), good)).Close()
	interrupted, interrupt := context.WithCancel(t.Context())
	interrupt()
	if _, err := Connect(interrupted, good); !errors.Is(err, context.Canceled) {
		t.Errorf("an interrupted start got %v", err)
	}
}

func TestAClientLeavesASilentMemberAndReturnsToIt(t *testing.T) {
	t.Parallel()
	steady, fickle := startMember(t), startMember(t)
	urls := []string{"http://" + steady.address, "http://" + fickle.address}
	client := must(Connect(t.Context(), Config{URLs: urls, Timeout: time.Minute}))
	defer client.Close()
	await := func(want []string) {
		t.Helper()
		err := wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			// A read that the silent member has taken is made again.
			_, err := client.Get(ctx, "key")
			return slices.Equal(client.Endpoints(), want), err
		})
		if err != nil {
			t.Fatalf("with %v in use: %v", client.Endpoints(), err)
		}
	}
	fickle.silent.Store(true)
	await(urls[:1])
	fickle.silent.Store(false)
	await(urls)
}
