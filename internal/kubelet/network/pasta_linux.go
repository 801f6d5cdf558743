package network

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
)

const (
	// uplinkName is the interface that pasta adds to the bridge's namespace.
	uplinkName = "uplink"
	tunDevice  = "/dev/net/tun"
)

// uplinkGateway is pasta's end of the uplink.
var uplinkGateway = netip.MustParseAddr("169.254.1.1")

// PastaCommand returns the command that connects the bridge's network namespace to the outside. Run it in the host's network namespace,
// in the user namespace that owns the bridge's, and with the bridge's as its standard input. It exits once the uplink works, and leaves a
// daemon behind.
func PastaCommand() ([]string, error) {
	pasta, err := exec.LookPath("pasta")
	if err != nil {
		return nil, errors.New("pasta, through which Pods reach the outside, is not on PATH: " +
			"install it, as with `apt-get install passt`, or pass --offline")
	}
	device, err := os.OpenFile(tunDevice, os.O_RDWR, 0)
	if err != nil {
		return nil, fmt.Errorf("pasta, through which Pods reach the outside, cannot make its interface (%w): "+
			"load the kernel module tun and let this user open %s, or pass --offline", err, tunDevice)
	}
	return []string{
		// pasta closes other descriptors, and drops the capability to open another process's namespace.
		pasta, "--netns", "/proc/self/fd/0", "--netns-only", "--no-netns-quit", "--runas", "0:0",
		"--quiet", "--stderr", "--ipv4-only", "--config-net", "--ns-ifname", uplinkName,
		// Nothing is copied from the host's interfaces, so it does not matter whether the host is online yet.
		"--interface", "lo", "--address", "169.254.1.2", "--netmask", "30", "--gateway", uplinkGateway.String(),
		"--mac-addr", "0a:59:00:00:00:01",
		// By default pasta leads the gateway's address to the host's loopback, and forwards loopback ports both ways.
		"--no-map-gw", "--tcp-ports", "none", "--udp-ports", "none", "--tcp-ns", "none", "--udp-ns", "none", "--no-dhcp",
	}, device.Close()
}
