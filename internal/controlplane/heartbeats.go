package controlplane

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"errors"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apiserver/pkg/endpoints/request"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kubelet"
)

// heartbeatTimeout limits how long a read of Leases waits for their renewal, which needs etcd to accept writes.
const heartbeatTimeout = 5 * time.Second

// withHeartbeats renews the Leases of the nodes and of the API server while a client can see them: before each request for
// them, and periodically during a watch. Otherwise they cost nothing, and no timer of theirs interrupts a clock advance.
func (c *Cluster) withHeartbeats(next http.Handler) http.Handler {
	identity := sync.OnceValue(identityLease)
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		info, _ := request.RequestInfoFrom(req.Context())
		if info.Resource != "leases" || info.APIGroup != coordinationv1.GroupName || req.URL.Query().Get("continue") != "" {
			next.ServeHTTP(w, req)
			return
		}
		renew := func(ctx context.Context) { c.renewLeases(ctx, info.Namespace, info.Name, identity()) }
		if info.Verb != "create" {
			renew(req.Context())
		}
		if info.Verb == "watch" {
			stop := c.every(req.Context(), client.HeartbeatPeriod, renew)
			defer stop()
		}
		next.ServeHTTP(w, req)
	})
}

// every calls do after each period on the cluster's clock, until stop is called.
func (c *Cluster) every(ctx context.Context, period time.Duration, do func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	timer := c.config.Clock.NewTimer(period)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-ctx.Done():
				timer.Stop()
				return
			case <-timer.C():
				timer = c.config.Clock.NewTimer(period)
				do(ctx)
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// renewLeases renews those that a request selects. An empty namespace or name selects all.
func (c *Cluster) renewLeases(request context.Context, namespace, name string, identity *coordinationv1.Lease) {
	ctx, cancel := context.WithTimeout(request, heartbeatTimeout)
	defer cancel()
	now := c.config.Clock.Now()
	var err error
	if (namespace == "" || namespace == corev1.NamespaceNodeLease) && c.controllers["node"] {
		err = kubelet.RenewLeases(ctx, c.registry, name, now)
	}
	if (namespace == "" || namespace == identity.Namespace) && (name == "" || name == identity.Name) {
		lease := identity.DeepCopy()
		lease.Spec.RenewTime = new(metav1.NewMicroTime(now))
		err = errors.Join(err, client.Heartbeat(ctx, c.registry.As(client.Storage()), lease))
	}
	if err != nil && request.Err() == nil {
		c.config.Log.Info("cannot renew a Lease", "error", err)
	}
}

// identityLease returns the Lease by which an API server announces itself. Its name is a hash of the host's name.
func identityLease() *coordinationv1.Lease {
	const component = "kube-apiserver"
	host, err := os.Hostname()
	if err != nil || len(validation.IsValidLabelValue(host)) > 0 {
		host = "localhost"
	}
	var hashed []byte
	for _, part := range []string{host, component} {
		hashed = append(binary.BigEndian.AppendUint16(hashed, uint16(len(part))), part...)
	}
	sum := sha256.Sum256(hashed)
	name := "apiserver-" + strings.ToLower(base32.StdEncoding.WithPadding(base32.NoPadding).EncodeToString(sum[:16]))
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: name, Labels: map[string]string{
			"apiserver.kubernetes.io/identity": component, corev1.LabelHostname: host,
		}},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: new(name + "_" + string(uuid.NewUUID())), LeaseDurationSeconds: new(int32(time.Hour.Seconds())),
		},
	}
}
