package kinshiptest_test

import (
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/analysis/snapshot/dump"
	"kinship.dev/kinship/kinshiptest"
)

func TestImportsStayLight(t *testing.T) {
	// k8s.io/apiserver brings in cobra by itself, so for that only this project's own imports count.
	const format = `{{if ne .Name "cobra"}}{{.ImportPath}}{{end}}` +
		`{{if and .Module .Module.Main}}{{range .Imports}}{{println}}{{.}}{{end}}{{end}}`
	list := exec.Command("go", "list", "-deps", "-f", format, "kinship.dev/kinship", "kinship.dev/kinship/kinshiptest")
	imports := string(must(list.Output()))
	if !strings.Contains(imports, "k8s.io/client-go/rest\n") {
		t.Fatalf("go list did not print the imports:\n%s", imports)
	}
	heavy := regexp.MustCompile(`.*(controller-runtime|cobra|cli-runtime|moby/term|charmbracelet|etcd/server|kinship/internal/cli\n).*`)
	if found := heavy.FindAllString(imports, -1); len(found) > 0 {
		t.Errorf("the libraries import %q", found)
	}
}

func TestServiceAccountActsUnderItsRole(t *testing.T) {
	f := start(t, kinshiptest.WithManifests("testdata/config/rbac"))
	core := kubernetes.NewForConfigOrDie(f.ServiceAccountConfig(t, "system", "controller-manager")).CoreV1()
	f.Advance(t, 20*365*24*time.Hour)
	if _, err := core.ConfigMaps("system").List(ctx, metav1.ListOptions{}); err != nil {
		t.Errorf("within its role: %v", err)
	}
	_, err := core.ConfigMaps("default").List(ctx, metav1.ListOptions{})
	if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), `User "system:serviceaccount:system:controller-manager" cannot list`) {
		t.Errorf("beyond its role: %v", err)
	}
}

func TestAFailurePrintsWhatRBACRefused(t *testing.T) {
	const operator = "system:serviceaccount:system:controller-manager"
	wantFailure(t, func(t testing.TB) {
		f := start(t, kinshiptest.WithManifests("testdata/config/rbac"))
		core := kubernetes.NewForConfigOrDie(f.ServiceAccountConfig(t, "system", "controller-manager")).CoreV1()
		_, err := core.Secrets("default").List(ctx, metav1.ListOptions{})
		f.SettleWith(t, operator)
		t.Fatalf("%v\n%s", err, f.RequestReport(t))
	}, "kinshiptest: RBAC refused "+operator+":\n- list secrets in default", "Granted, but never used")
}

func TestMisuseNamesItsCause(t *testing.T) {
	brief := kinshiptest.WithTimeout(time.Millisecond)
	for want, test := range map[string]func(testing.TB){
		`unknown controller "nope"`: func(t testing.TB) {
			start(t, kinshiptest.WithOptions(kinship.WithControllers("nope")))
		},
		"the timeout must be positive": func(t testing.TB) {
			start(t, kinshiptest.WithTimeout(0))
		},
		`default/nobody: serviceaccounts "nobody" not found`: func(t testing.TB) {
			start(t).ServiceAccountConfig(t, "default", "nobody")
		},
		"no webhook server after 1ms": func(t testing.TB) {
			start(t, brief).WaitForWebhooks(t)
		},
		"time cannot go back": func(t testing.TB) {
			start(t).Advance(t, -time.Second)
		},
		`nodes "node-9" not found`: func(t testing.TB) {
			start(t).LoseNode(t, "node-9")
		},
		`the selector "a b"`: func(t testing.TB) {
			start(t).ScriptPods(t, kinshiptest.Pods{Labels: "a b"}, kinshiptest.PodScript{})
		},
		"a number from 0 to 255": func(t testing.TB) {
			start(t).ScriptPods(t, kinshiptest.Pods{}, kinshiptest.PodScript{ExitCode: 256})
		},
		"pass the object as Create or Get returned it": func(t testing.TB) {
			start(t).DeleteWithoutLeaks(t, &corev1.ConfigMap{ObjectMeta: named("a")})
		},
		`the exception "Secret/a" is not a pattern`: func(t testing.TB) {
			start(t).DeleteWithoutLeaks(t, &corev1.ConfigMap{}, "Secret/a")
		},
		"no such file or directory": func(t testing.TB) {
			start(t).SaveSnapshot(t, filepath.Join(t.TempDir(), "absent", "cluster.yaml"))
		},
		`still waiting after 1ms: found \x1b[2J`: func(t testing.TB) {
			start(t, brief).WaitFor(t, func() error { return errors.New("found \x1b[2J") })
		},
	} {
		wantFailure(t, test, want)
	}
}

func TestWaitForSettlesBeforeEachAttempt(t *testing.T) {
	f, attempts := start(t), 0
	f.WaitFor(t, func() error {
		if attempts++; attempts == 1 {
			f.deployment(named("web"))
			return errors.New("not yet")
		}
		f.wantReady(t, "web", 2)
		return nil
	})
	if attempts != 2 {
		t.Errorf("made %d attempts", attempts)
	}
}

func TestLogsStopWithTheTest(t *testing.T) {
	var f fixture
	fake := runFake(t, func(t testing.TB) {
		f = start(t)
		t.Cleanup(func() { f.Logger().Info("in a cleanup") })
		pod := template("odd", corev1.RestartPolicyAlways)
		pod.Name, pod.Annotations["kinship.dev/redy"] = "odd", "false"
		must(f.CoreV1().Pods("default").Create(ctx, &corev1.Pod{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}, metav1.CreateOptions{}))
	})
	f.Logger().Info("too late")
	printed := fake.printed.String()
	hasBoth := strings.Contains(printed, "in a cleanup") && strings.Contains(printed, "kinship.dev/redy")
	if fake.failed || !hasBoth || strings.Count(printed, "\n") != 2 {
		t.Errorf("want a pass, with only the server's warning and the cleanup's line:\n%s", printed)
	}
}

// withArtifacts sets the -artifacts flag until the test ends.
func withArtifacts(t *testing.T, on bool) {
	setting := flag.Lookup("test.artifacts").Value
	before := setting.String()
	t.Cleanup(func() { _ = setting.Set(before) })
	_ = setting.Set(fmt.Sprint(on))
}

func TestFailurePrintsTheObjectsThatTheTestCreated(t *testing.T) {
	withArtifacts(t, false)
	printed := wantFailure(t, func(t testing.TB) {
		f := start(t, kinshiptest.WithManifests("testdata/config/rbac"))
		f.deployment(named("web", f.configMap(named("owner"))))
		f.configMap(named("alone"))
		_ = f.CoreV1().ConfigMaps("default").Delete(ctx, f.configMap(withFinalizer(named("stuck"))).Name, metav1.DeleteOptions{})
		f.Advance(t, 5*time.Hour)
		t.Fail()
	}, "ConfigMap/alone", "ConfigMap/owner", "└─ Deployment/web", "   └─ ReplicaSet/web-", "      └─ Pod/web-",
		"ConfigMap default/stuck is stuck terminating, with 1 root cause. It was deleted 5h ago.",
		"has the finalizer example.com/hold", "-artifacts")
	for _, noise := range []string{"controller-manager", "kube-root-ca", "kubectl", "no workload"} {
		if strings.Contains(printed, noise) {
			t.Errorf("it printed %q", noise)
		}
	}
}

func TestFailureOutputIsTruncated(t *testing.T) {
	printed := wantFailure(t, func(t testing.TB) {
		f := start(t, kinshiptest.WithTimeout(time.Millisecond))
		owner := f.configMap(named("owner"))
		for i := range 300 {
			f.configMap(named(fmt.Sprint("stray-", i)))
		}
		f.DeleteWithoutLeaks(t, owner)
	}, "300 objects", "- … and 290 more.", "… and 201 more lines")
	if lines := strings.Count(printed, "\n"); lines > 230 {
		t.Errorf("it printed %d lines", lines)
	}
}

func TestSnapshotsCanBeRead(t *testing.T) {
	dir := t.ArtifactDir()
	withArtifacts(t, true)
	wantFailure(t, func(t testing.TB) {
		f := start(t)
		f.deployment(named("web"))
		f.Settle(t)
		f.SaveSnapshot(t, filepath.Join(dir, "chosen.yaml"))
		t.Fail()
	}, "kinship tree --from "+filepath.Join(dir, "cluster.yaml"))
	for _, name := range []string{"chosen.yaml", "cluster.yaml"} {
		snap := must(dump.Read([]string{filepath.Join(dir, name)}, dump.Options{}))
		pods := snap.OfKind(snapshot.For[*corev1.Pod]())
		if len(pods) != 2 || snap.Owners(pods[0])[0].Verdict != snapshot.Found || snap.Partial() {
			t.Errorf("%s has the Pods %v, and is partial: %v", name, pods, snap.Partial())
		}
		if !snap.Objects()[0].Redacted {
			t.Errorf("%s has all values", name)
		}
	}
}
