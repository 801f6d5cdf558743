//go:build linux

package process

import (
	"slices"
	"testing"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
)

func TestStopSignalsAreReadInEverySpelling(t *testing.T) {
	for text, want := range map[string]unix.Signal{
		"": unix.SIGTERM, "bogus": unix.SIGTERM, "SIGQUIT": unix.SIGQUIT, "winch": unix.SIGWINCH, "2": unix.SIGINT,
		"SIGRTMIN+3": 37, "RTMAX-1": 63, "SIGRTMIN": 34,
	} {
		if got := parseSignal(text); got != want {
			t.Errorf("%q is signal %d, want %d", text, got, want)
		}
	}
}

func TestSysAdminIsNeverGranted(t *testing.T) {
	asked := &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: []corev1.Capability{"sys_admin", "all", "21", "KILL"}}
	if got := capabilitiesOf(asked); !slices.Equal(got, []string{"CAP_KILL"}) {
		t.Errorf("got %q", got)
	}
}
