//go:build e2e && linux

// Package processes tests --runtime container and --runtime process end to end, with the program and kubectl. The script run, beside it,
// builds what the tests need. What a real kubelet can be asked is in test/node instead.
package processes

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"k8s.io/apimachinery/pkg/util/wait"
)

// waitTimeout is the timeout of each wait.
const waitTimeout = 90 * time.Second

var operatorConfig = flag.String("operator-config", "", "the example operator's config `folder` (required)")

type suite struct{ *testing.M }

func (s suite) Run() int {
	if flag.Parse(); *operatorConfig == "" {
		fmt.Fprintln(os.Stderr, "run these tests with test/processes/run, which builds kinship and the example operator for them")
		return 1
	}
	return s.M.Run()
}

func TestMain(m *testing.M) {
	testscript.Main(suite{m}, map[string]func(){
		"server": server, "fetch": fetch, "stream": stream, "echo-udp": echoUDP, "ask": ask, "isolated": isolated,
	})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("KUBECONFIG", env.WorkDir+"/kubeconfig")
			env.Setenv("OPERATOR_CONFIG", *operatorConfig)
			env.Values[clusterKey{}] = &cluster{env: env}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"up": up, "down": down, "until": until, "capture": capture, "archive": archive, "registry": startRegistry, "push": push,
		},
	})
}

type clusterKey struct{}

// cluster is a script's kinship up, which is nil while none runs.
type cluster struct {
	env *testscript.Env
	*exec.Cmd
	output strings.Builder
}

// machineNotes matches what a cluster says as it starts about this machine's cgroups and ids.
var machineNotes = regexp.MustCompile(`(?m)^kinship: (Memory and CPU limits|Each container has only one user).*\n`)

// up FLAG...: starts a cluster, which must end cleanly and silently. Without --runtime, it runs processes and has the image "server".
func up(ts *testscript.TestScript, _ bool, args []string) {
	c, kubeconfig := ts.Value(clusterKey{}).(*cluster), ts.Getenv("KUBECONFIG")
	ts.Check(os.RemoveAll(kubeconfig))
	if !slices.Contains(args, "--runtime") {
		args = append([]string{"--runtime", "process", "--image", "server=server"}, args...)
	}
	args = append([]string{"up", "--kubeconfig", kubeconfig}, args...)
	c.Cmd = exec.Command("kinship", args...)
	c.Env, c.Dir, c.Stderr = c.env.Vars, c.env.WorkDir, &c.output
	// No container may get a descriptor that Kinship was given.
	inherited, err := os.Open(c.Dir)
	ts.Check(err)
	defer inherited.Close()
	c.ExtraFiles = append(make([]*os.File, 40), inherited)
	ts.Check(c.Start())
	ts.Defer(func() {
		if c.Cmd == nil {
			return
		}
		if err := c.stop(syscall.SIGTERM); err != nil || machineNotes.ReplaceAllString(c.output.String(), "") != "" {
			c.env.T().Fatal("kinship up ended with ", err, ": ", c.output.String())
		}
	})
	ts.Check(poll(func() bool {
		_, err := os.Stat(kubeconfig)
		return err == nil
	}))
}

func (c *cluster) stop(signal syscall.Signal) error {
	defer func() { c.Cmd = nil }()
	if err := c.Process.Signal(signal); err != nil {
		return err
	}
	return c.Wait()
}

// down [KILL]: stops the cluster.
func down(ts *testscript.TestScript, _ bool, args []string) {
	if c := ts.Value(clusterKey{}).(*cluster); len(args) == 0 {
		ts.Check(c.stop(syscall.SIGTERM))
	} else if c.stop(syscall.SIGKILL) == nil {
		ts.Fatalf("kinship had ended by itself")
	}
}

// until PATTERN COMMAND...: runs the command until its output, with its errors, matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	pattern, output := regexp.MustCompile("(?m)"+args[0]), ""
	if poll(func() bool {
		_ = ts.Exec(args[1], args[2:]...)
		output = ts.ReadFile("stdout") + ts.ReadFile("stderr")
		return pattern.MatchString(output)
	}) != nil {
		ts.Fatalf("the output is still %q", output)
	}
}

// capture NAME: sets a variable to the last command's output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
}

func poll(holds func() bool) error {
	check := func(context.Context) (bool, error) { return holds(), nil }
	return wait.PollUntilContextTimeout(context.Background(), 200*time.Millisecond, waitTimeout, true, check)
}
