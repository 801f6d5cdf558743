package cli_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"kinship.dev/kinship/internal/assets"
	"kinship.dev/kinship/internal/cli"
)

func TestMain(m *testing.M) {
	// `kinship assets` copies this program. Those names stay off the scripts' PATH.
	if assets.StandIn(filepath.Base(os.Args[0])) != nil {
		os.Exit(cli.Main())
	}
	testscript.Main(m, map[string]func(){
		"kinship":         func() { os.Exit(cli.Main()) },
		"kubectl-kinship": func() { os.Exit(cli.Main()) },
		"namespaces":      func() { printNamespaces(os.Stdout) },
		"readiness":       func() { printReadiness(os.Stdout) },
	})
}

// userClient stands for a user's client.
func userClient() kubernetes.Interface {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		panic(err)
	}
	return kubernetes.NewForConfigOrDie(config)
}

func printNamespaces(out io.Writer) {
	list, err := userClient().CoreV1().Namespaces().List(context.Background(), metav1.ListOptions{})
	if err != nil {
		panic(err)
	}
	for _, namespace := range list.Items {
		fmt.Fprintln(out, namespace.Name)
	}
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			taken, err := net.Listen("tcp", "127.0.0.1:0")
			if err == nil {
				env.Setenv("TAKEN", taken.Addr().String())
				env.Defer(func() { taken.Close() })
			}
			env.Setenv("HOME", env.WorkDir)
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// status N COMMAND...: runs the command, which must exit with that status.
			"status": func(ts *testscript.TestScript, _ bool, args []string) {
				got := 0
				var exit *exec.ExitError
				if err := ts.Exec(args[1], args[2:]...); errors.As(err, &exit) {
					got = exit.ExitCode()
				} else {
					ts.Check(err)
				}
				if strconv.Itoa(got) != args[0] {
					ts.Fatalf("exit status %d, want %s", got, args[0])
				}
			},
			// await FILE: waits for the file, which must be private.
			"await": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(wait.PollUntilContextTimeout(t.Context(), 5*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
					info, err := os.Stat(ts.MkAbs(args[0]))
					if err == nil && info.Mode().Perm() != 0o600 {
						return false, fmt.Errorf("its mode is %v", info.Mode())
					}
					return err == nil, nil
				}))
			},
		},
	})
}
