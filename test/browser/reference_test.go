package browser

import (
	"os"
	"path/filepath"
	"testing"
)

func TestThePageAndItsCommandsWorkOnKubernetes(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	folder := filepath.Dir(r.kubeconfig)
	t.Cleanup(func() { r.shell("../reference/reference-cluster down " + folder) })
	r.shell("../reference/reference-cluster up " + folder)
	r.open("ui", "--kubeconfig", r.kubeconfig, "-n", "default")
	// A copied command must not depend on the terminal's own cluster.
	runCopied := func(text string) {
		r.sees(".command pre", text)
		r.shell("export KUBECONFIG=/dev/null; " + r.value(Element(".command pre", text)+".textContent"))
		r.sees(".notice", "does not exist now")
	}

	r.shell("kubectl create deployment web --image=web:1")
	r.seesDrawing(web(1, "").drawing...)
	r.click(card("Deployment/web"), "")
	r.click(".actions a", "Plan a delete")
	r.click(".policies label", "Orphan")
	runCopied("--cascade=orphan")
	r.seesDrawing("ReplicaSet/web-* owns Pod/web-*")

	r.shell(`kubectl patch "$(kubectl get pods -o name)" -p '{"metadata": {"finalizers": ["example.com/hold"]}}'
		kubectl delete replicasets --all --cascade=foreground --wait=false`)
	r.click(".top a", "Why")
	r.seesDrawing(
		"ReplicaSet/web-*(terminating) owns Pod/web-*(terminating)", "Pod/web-*(terminating) waits-for Cause/1. finalizer(cause)",
	)
	r.screenshot("survey")
	r.click(card("ReplicaSet/"), "")
	r.sees(".panel", "It is stuck in Terminating")
	runCopied("example.com/hold")

	r.shell("helm install shop " + r.writeChart() + "; kubectl annotate configmap late helm.sh/resource-policy=keep")
	r.click(".top a", "Plan")
	r.click("[aria-label='Helm releases'] a", "shop")
	r.seesDrawing("ConfigMap/kept", "ConfigMap/late(deleted)", "Secret/sh.helm.release.v1.shop.v1(deleted)")
	r.sees("[aria-label=Warnings]", "is not known to be in the stored manifest")
	r.sees("[aria-label=Notes]", "Helm keeps ConfigMap default/kept")
	r.screenshot("release")
	runCopied("helm uninstall shop")
	if left := r.shell("kubectl get configmaps,secrets -o name"); left != "configmap/kept\nconfigmap/kube-root-ca.crt\n" {
		t.Errorf("the uninstall left %q", left)
	}
}

func (r *reader) writeChart() string {
	chart := r.TempDir()
	r.check(os.Mkdir(filepath.Join(chart, "templates"), 0o700))
	for name, text := range map[string]string{
		"Chart.yaml":          "{apiVersion: v2, name: shop, version: 1.0.0}",
		"templates/kept.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: kept, annotations: {helm.sh/resource-policy: keep}}",
		"templates/late.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: late}",
	} {
		r.check(os.WriteFile(filepath.Join(chart, name), []byte(text), 0o600))
	}
	return chart
}
