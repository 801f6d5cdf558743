package browser

import (
	"bufio"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

// proxy serves the terminal's cluster on loopback. While failing is set, it answers a request for all Pods with 500.
func (r *reader) proxy(failing *atomic.Bool) *httptest.Server {
	kubectl := exec.CommandContext(r.Context(), "kubectl", "proxy", "--port=0", "--kubeconfig", r.kubeconfig)
	output, err := kubectl.StdoutPipe()
	r.check(err)
	r.check(kubectl.Start())
	r.Cleanup(func() { _ = kubectl.Wait() }) // It is killed when the test ends.
	line, err := bufio.NewReader(output).ReadString('\n')
	r.check(err)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: strings.TrimSpace(line[strings.LastIndex(line, " "):])})
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if failing.Load() && request.URL.Path == "/api/v1/pods" {
			http.Error(w, "broken", http.StatusInternalServerError)
			return
		}
		forward.ServeHTTP(w, request)
	}))
	r.Cleanup(server.Close)
	return server
}

func TestWhatABrokenWatchMissedIsInTheTimeline(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.launch("up", "--ui", "--kubeconfig", r.kubeconfig)
	r.shell("kubectl create namespace shop; kubectl -n shop create deployment web --image=web:1; kubectl -n shop rollout status deploy/web")
	var failing atomic.Bool
	proxy := r.proxy(&failing)
	r.open("ui", "--kubeconfig", r.kubeconfig, "--server", proxy.URL)
	r.seesDrawing(web(1, "").drawing...)

	failing.Store(true)
	proxy.CloseClientConnections()
	r.sees(".notice", "listing Pod objects failed")
	r.shell("kubectl -n shop delete deployment web --cascade=foreground")
	failing.Store(false)
	r.seesNo(".notice")
	r.click(".top a", "Timeline")
	r.holds(`/Pod web-\S+ was removed \(while nothing was watching\)/.test(document.querySelector(".changes")?.textContent)`)
}

func TestAProgramThatIsSuspendedOrRestartedIsNotLive(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.expectsOutage = true
	program := r.up()
	r.sees(".source", "Live")
	r.check(program.Process.Signal(syscall.SIGSTOP))
	r.sees(".source", "Not connected")
	r.check(program.Process.Signal(syscall.SIGCONT))
	r.sees(".source", "Live")

	r.check(program.Stop())
	r.launch("up", "--kubeconfig", r.kubeconfig, "--ui-listen", r.value("location.host"))
	r.sees(".notice", "open the address that kinship printed")
	r.sees(".source", "Not connected")
}

func TestAClusterThatHangsIsNotLive(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	cluster := r.launch("up", "--ui", "--kubeconfig", r.kubeconfig)
	r.open("ui", "--kubeconfig", r.kubeconfig)
	r.sees(".source", "Live")
	r.check(cluster.Process.Signal(syscall.SIGSTOP))
	r.sees(".notice", "The connection to the cluster is lost")
	r.sees(".source", "Not connected")
	r.check(cluster.Process.Signal(syscall.SIGCONT))
	r.sees(".source", "Live")
}

func TestANamespaceWithNothingToShowSaysWhy(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.up()
	r.shell("kubectl create namespace shop")
	r.view("namespace=shpo")
	r.sees(".empty", "There is no namespace shpo; did you mean shop?")
	r.view("namespace=shop&view=audit")
	r.sees(".empty", "The namespace shop has no object with a finding")
	r.shell("kubectl delete namespace shop --wait=false")
	r.sees(".empty", "The namespace shop has been deleted")
	r.open("ui", "--kubeconfig", r.kubeconfig, "--as", "guest", "-n", "default")
	r.sees(".empty", "it is forbidden to list")
}

func TestRunServesThePageWhileItsCommandRuns(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	const wait = `trap "exit 0" TERM; while sleep 0.1; do :; done`
	r.check(r.tab.Visit(r.start("bash", "-c", `exec "$0" run --ui --example shop -- bash -c "$1" 2>&1`, kinship, wait).Page))
	r.sees(card("Deployment/web"), "")
}
