//go:build linux

package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"kinship.dev/kinship/internal/kubelet/network"
)

// NodeNetwork is the keeper's own network namespace, which holds the Pods' bridge and the rules of Services.
type NodeNetwork struct{ *Network }

// NewNodeNetwork builds the bridge. Call it once.
func (h *Host) NewNodeNetwork() (NodeNetwork, error) {
	_, files, err := Call(h, newBridgeRequest{})
	if err != nil {
		return NodeNetwork{}, err
	}
	return NodeNetwork{&Network{host: h, namespace: files[0]}}, nil
}

// NewPodNetwork returns a network that has the Pod's address on the bridge. The caller closes it once its sandboxes have ended.
func (n NodeNetwork) NewPodNetwork(pod network.Pod) (*Network, error) {
	created, err := n.host.NewNetwork()
	if err != nil {
		return nil, err
	}
	id, _, err := Call(n.host, addPodRequest{pod}, created.namespace)
	if err != nil {
		created.Close()
		return nil, err
	}
	created.disconnect = &removePodRequest{Address: pod.Address, ID: id}
	return created, nil
}

// SetRule replaces a frontend's rule, or removes the frontend if the rule is nil.
func (n NodeNetwork) SetRule(frontend network.Frontend, rule *network.Rule) error {
	_, _, err := Call(n.host, ruleRequest{frontend, rule})
	return err
}

// SetNodeAddress says whether an address is a node's.
func (n NodeNetwork) SetNodeAddress(address netip.Addr, present bool) error {
	_, _, err := Call(n.host, nodeAddressRequest{address, present})
	return err
}

// StartEgress connects the network to the outside through pasta.
//
// pasta needs the host's network namespace, which the keeper has left, so this process starts it. It joins the keeper's PID namespace,
// so that the kernel kills it when the keeper ends.
func (n NodeNetwork) StartEgress() error {
	pasta, err := network.PastaCommand()
	if err != nil {
		return err
	}
	keeper := strconv.Itoa(n.host.keeper.Process.Pid)
	cmd := exec.Command("nsenter", append([]string{"--target", keeper, "--user", "--pid", "--preserve-credentials"}, pasta...)...)
	cmd.Env, cmd.Dir, cmd.ExtraFiles, cmd.SysProcAttr = []string{}, "/", n.host.only(nil), &syscall.SysProcAttr{Setsid: true}
	cmd.Stdin = n.namespace
	// Some versions' daemon keeps standard error open.
	cmd.WaitDelay = 100 * time.Millisecond
	switch output, err := cmd.CombinedOutput(); {
	case errors.Is(err, exec.ErrNotFound):
		return errors.New("nsenter is not on PATH: install util-linux, as with `apt-get install util-linux`, or pass --offline")
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return fmt.Errorf("pasta could not connect Pods to the outside (%w); --offline does without it:\n%s", err, bytes.TrimSpace(output))
	}
	return nil
}

// newBridgeRequest returns the keeper's network namespace. The requests below are sent only after it has succeeded.
type newBridgeRequest struct{}

func (newBridgeRequest) Serve(k *Keeper, _ []*os.File) (None, []*os.File, error) {
	bridge, err := network.NewBridge()
	if err != nil {
		return None{}, nil, err
	}
	k.bridge.Store(bridge)
	namespace, err := CurrentNamespace("net")
	return None{}, []*os.File{namespace}, err
}

// addPodRequest is given the Pod's network namespace.
type addPodRequest struct{ Pod network.Pod }

func (r addPodRequest) Serve(k *Keeper, files []*os.File) (uint32, []*os.File, error) {
	id, err := k.bridge.Load().AddPod(r.Pod, files[0])
	return id, nil, err
}

type removePodRequest struct {
	Address netip.Addr
	ID      uint32
}

func (r removePodRequest) Serve(k *Keeper, _ []*os.File) (None, []*os.File, error) {
	return None{}, nil, k.bridge.Load().RemovePod(r.Address, r.ID)
}

type ruleRequest struct {
	Frontend network.Frontend
	Rule     *network.Rule
}

func (r ruleRequest) Serve(k *Keeper, _ []*os.File) (None, []*os.File, error) {
	return None{}, nil, k.bridge.Load().SetRule(r.Frontend, r.Rule)
}

type nodeAddressRequest struct {
	Address netip.Addr
	Present bool
}

func (r nodeAddressRequest) Serve(k *Keeper, _ []*os.File) (None, []*os.File, error) {
	return None{}, nil, k.bridge.Load().SetNodeAddress(r.Address, r.Present)
}
