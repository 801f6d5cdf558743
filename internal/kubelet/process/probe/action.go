// Package probe runs a container's probes and hooks. They connect only to the container's own Pod.
package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	health "google.golang.org/grpc/health/grpc_health_v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"kinship.dev/kinship/internal/kube/pods"
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/kubelet/process/downward"
)

const maxRedirects = 10

// Target is a running container.
type Target struct {
	Spec *corev1.Container
	// Release is the version that requests name in their User-Agent.
	Release release.Release
	// Address is the Pod's IP, for the URLs of requests. Connections go through Dial.
	Address string
	// Dial connects to a port of the Pod.
	Dial func(ctx context.Context, port int32) (net.Conn, error)
	// Exec runs a command in the container. It kills the command after the timeout, unless that is zero.
	// It returns an error if the command could not be run or timed out, and not for an exit code.
	Exec func(ctx context.Context, command []string, timeout time.Duration) (exitCode int, output string, err error)
}

// UnknownError says that a probe could not be tried, which a kubelet counts as neither a success nor a failure.
type UnknownError struct{ error }

// OtherHost returns the first host that a container's probes and hooks name, or nothing.
func OtherHost(c *corev1.Container) string {
	var hosts []string
	note := func(get *corev1.HTTPGetAction, socket *corev1.TCPSocketAction) {
		if get != nil {
			hosts = append(hosts, get.Host)
		}
		if socket != nil {
			hosts = append(hosts, socket.Host)
		}
	}
	for _, p := range []*corev1.Probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe} {
		if p != nil {
			note(p.HTTPGet, p.TCPSocket)
		}
	}
	if hooks := c.Lifecycle; hooks != nil {
		for _, hook := range []*corev1.LifecycleHandler{hooks.PostStart, hooks.PreStop} {
			if hook != nil {
				note(hook.HTTPGet, hook.TCPSocket)
			}
		}
	}
	if i := slices.IndexFunc(hosts, func(host string) bool { return host != "" }); i >= 0 {
		return hosts[i]
	}
	return ""
}

// Hook runs a postStart or preStop hook. Any HTTP response counts as success, as it does for a kubelet.
func (t Target) Hook(ctx context.Context, hook *corev1.LifecycleHandler) error {
	switch {
	case hook.Exec != nil:
		code, output, err := t.Exec(ctx, hook.Exec.Command, 0)
		if err == nil && code != 0 {
			err = fmt.Errorf("exit code %d: %s", code, output)
		}
		return err
	case hook.HTTPGet != nil:
		_, err := t.get(ctx, hook.HTTPGet, "kube-lifecycle")
		return err
	case hook.Sleep != nil:
		return sleep(ctx, pods.Seconds(hook.Sleep.Seconds))
	}
	return errors.New("a hook must be exec, httpGet or sleep")
}

// check tries a probe once.
func (t Target) check(ctx context.Context, p *corev1.Probe) error {
	timeout := pods.Seconds(p.TimeoutSeconds)
	if p.Exec != nil {
		return t.execProbe(ctx, p.Exec.Command, timeout)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	switch {
	case p.HTTPGet != nil:
		status, err := t.get(ctx, p.HTTPGet, "kube-probe")
		if err == nil && (status < http.StatusOK || status >= http.StatusBadRequest) {
			err = fmt.Errorf("HTTP probe failed with statuscode: %d", status)
		}
		return err
	case p.GRPC != nil:
		return t.checkGRPC(ctx, p.GRPC)
	}
	port, err := t.port(p.TCPSocket.Port)
	if err != nil {
		return err
	}
	conn, err := t.Dial(ctx, port)
	if err != nil {
		return err
	}
	return conn.Close()
}

// execProbe expands references only to variables that have a literal value in the container's spec, as a kubelet does.
func (t Target) execProbe(ctx context.Context, command []string, timeout time.Duration) error {
	literal := map[string]string{}
	for _, variable := range t.Spec.Env {
		literal[variable.Name] = variable.Value
	}
	command, err := downward.ExpandAll(command, literal)
	if err != nil {
		return UnknownError{err}
	}
	code, output, err := t.Exec(ctx, command, timeout)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("command timed out: %q timed out after %s", strings.Join(command, " "), timeout)
	case err != nil:
		return UnknownError{err}
	case code != 0:
		return errors.New(output)
	}
	return nil
}

func (t Target) port(given intstr.IntOrString) (int32, error) {
	if given.Type == intstr.Int {
		return given.IntVal, nil
	}
	if i := slices.IndexFunc(t.Spec.Ports, func(p corev1.ContainerPort) bool { return p.Name == given.StrVal }); i >= 0 {
		return t.Spec.Ports[i].ContainerPort, nil
	}
	return 0, UnknownError{fmt.Errorf("the container has no port named %q", given.StrVal)}
}

func (t Target) get(ctx context.Context, action *corev1.HTTPGetAction, agent string) (status int, err error) {
	port, err := t.port(action.Port)
	if err != nil {
		return 0, err
	}
	address, err := url.Parse(action.Path)
	if err != nil {
		address = &url.URL{Path: action.Path}
	}
	address.Scheme, address.Opaque = strings.ToLower(string(action.Scheme)), ""
	address.Host = net.JoinHostPort(t.Address, strconv.Itoa(int(port)))
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return 0, err
	}
	for _, header := range action.HTTPHeaders {
		req.Header.Add(header.Name, header.Value)
	}
	for name, usual := range map[string]string{"User-Agent": agent + "/" + t.Release.String(), "Accept": "*/*"} {
		if _, given := req.Header[name]; !given {
			req.Header.Set(name, usual)
		}
	}
	req.Host = req.Header.Get("Host")
	client := http.Client{CheckRedirect: followWithinPod, Transport: &http.Transport{
		DialContext:       func(_ context.Context, _, address string) (net.Conn, error) { return t.dialPortOf(ctx, address) },
		TLSClientConfig:   &tls.Config{InsecureSkipVerify: true}, // A kubelet trusts any certificate.
		DisableKeepAlives: true, DisableCompression: true,
	}}
	response, err := client.Do(req)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, io.LimitReader(response.Body, 10<<10))
	return response.StatusCode, err
}

// followWithinPod takes a redirect to another host as the final response, which a probe counts as a success.
func followWithinPod(req *http.Request, earlier []*http.Request) error {
	switch {
	case req.URL.Hostname() != earlier[0].URL.Hostname():
		return http.ErrUseLastResponse
	case len(earlier) >= maxRedirects:
		return fmt.Errorf("stopped after %d redirects", maxRedirects)
	}
	return nil
}

// dialPortOf takes only the port from an address.
func (t Target) dialPortOf(ctx context.Context, address string) (net.Conn, error) {
	port, err := strconv.ParseUint(address[strings.LastIndexByte(address, ':')+1:], 10, 16)
	if err != nil {
		return nil, err
	}
	return t.Dial(ctx, int32(port))
}

func (t Target) checkGRPC(ctx context.Context, action *corev1.GRPCAction) error {
	conn, err := grpc.NewClient("passthrough:///"+net.JoinHostPort(t.Address, strconv.Itoa(int(action.Port))),
		grpc.WithContextDialer(t.dialPortOf), grpc.WithNoProxy(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer conn.Close()
	request := &health.HealthCheckRequest{}
	if action.Service != nil {
		request.Service = *action.Service
	}
	response, err := health.NewHealthClient(conn).Check(ctx, request)
	if err == nil && response.GetStatus() != health.HealthCheckResponse_SERVING {
		err = fmt.Errorf("service unhealthy (responded with %q)", response.GetStatus())
	}
	return err
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
