package cli_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"kinship.dev/kinship/internal/cli"
	"kinship.dev/kinship/internal/cli/envtest"
)

func TestMain(m *testing.M) {
	// `kinship assets` copies this program. Those names stay off the scripts' PATH.
	if envtest.MainOf(filepath.Base(os.Args[0])) != nil {
		os.Exit(cli.Main())
	}
	testscript.Main(m, map[string]func(){
		"kinship":         func() { os.Exit(cli.Main()) },
		"kubectl-kinship": func() { os.Exit(cli.Main()) },
		"namespaces":      func() { printNamespaces(os.Stdout) },
		"toy-operator":    toyOperator,
		"toy-test":        toyTest,
		"signals":         printSignals,
		"call-api":        func() { printAnswer(os.Args[1], os.Args[2], strings.Join(os.Args[3:], " ")) },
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

// printAnswer sends one request, and prints the answer's body whatever its status.
func printAnswer(method, path, body string) {
	request := userClient().CoreV1().RESTClient().Verb(method).AbsPath(path).SetHeader("Content-Type", "application/json")
	answer, _ := request.Body([]byte(body)).DoRaw(context.Background())
	fmt.Println(string(answer))
}

// printSignals prints each signal that it gets, and ends at SIGTERM.
func printSignals() {
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, os.Interrupt, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGTERM)
	fmt.Println("ready")
	for received := range signals {
		if fmt.Println(received); received == syscall.SIGTERM {
			return
		}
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
			if free, err := net.Listen("tcp", "127.0.0.1:0"); err == nil {
				env.Setenv("FREE", free.Addr().String())
				free.Close()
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
