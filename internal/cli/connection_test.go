package cli

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestSuggestedCommandsKeepEveryFlagButCredentials(t *testing.T) {
	want := strings.Fields("--server https://a --tls-server-name b --insecure-skip-tls-verify " +
		"--as ann --as-uid 7 --as-user-extra k=1 --as-user-extra k=2")
	var c connection
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	c.addFlags(flags)
	if err := flags.Parse(append([]string{"--token", "secret"}, want...)); err != nil {
		t.Fatal(err)
	}
	if got := c.kubectlFlags(); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
