package browser

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMarkupStaysTextAndSecretsStaySecret(t *testing.T) {
	const markup = `<img src=x onerror="document.title=1"><b id=injected>bold</b>`
	r := newReader(t)
	r.up()
	r.shell(`kubectl create configmap notes --from-literal='page=` + markup + `'
		kubectl annotate configmap notes 'note=` + markup + `'
		kubectl create role '<b id=injected>' --verb=get --resource=pods
		kubectl create secret generic key --from-literal=password=swordfish --save-config`)
	r.click("[name=unrelated]", "")
	r.click(card("ConfigMap/notes"), "")
	r.sees("[aria-label=Annotations]", markup)
	r.sees(".yaml", "page: "+markup)
	r.sees(card("Role/"), "<b id=injected>")
	if made := r.value(`document.querySelectorAll("img, #injected").length + document.title`); made != "0Kinship" {
		t.Errorf("markup was obeyed: %s", made)
	}

	r.click(card("Secret/key"), "")
	r.sees(".panel", "A Secret's values are left out")
	if text := r.text("body"); strings.Contains(text, "swordfish") || strings.Contains(text, "c3dvcmRmaXNo") {
		t.Errorf("the page has the Secret's value: %s", text)
	}
}

func TestNothingIsShownWithoutTheToken(t *testing.T) {
	r := newReader(t)
	r.expectsOutage = true
	bare, _, _ := strings.Cut(r.launch("up", "--ui", "--example", "shop").Page, "?")
	for _, address := range []string{bare, bare + "?token=wrong", bare + "api/screen"} {
		r.check(r.tab.Visit(address))
		r.sees("body", "the token is missing or wrong")
		if text := r.text("body"); strings.Contains(text, "Deployment") {
			t.Errorf("%s shows: %s", address, text)
		}
	}
}

func TestALostClusterIsReportedAndFoundAgain(t *testing.T) {
	r := newReader(t)
	up := []string{"up", "--ui", "--example", "shop", "--kubeconfig", r.kubeconfig, "--data-dir", filepath.Join(t.TempDir(), "data")}
	cluster := r.launch(up...)
	page := r.open("ui", "--kubeconfig", r.kubeconfig)
	r.sees(card("Deployment/web"), "")

	r.check(cluster.Stop())
	r.sees(".notice", "The connection to the cluster is lost")
	r.sees(card("Deployment/web"), "")
	r.screenshot("lost")

	r.launch(up...)
	r.shell("kubectl delete deployment web")
	r.seesNo(".notice")
	r.seesNo(card("Deployment/web"))

	r.expectsOutage = true
	r.check(page.Stop())
	r.sees(".notice", "kinship does not answer")
}

func TestAForbiddenKindIsReportedUntilItIsAllowed(t *testing.T) {
	r := newReader(t)
	r.launch("up", "--ui", "--example", "shop", "--kubeconfig", r.kubeconfig)
	r.shell("kubectl create role pods --verb=list,watch --resource=pods; kubectl create rolebinding pods --role=pods --user=guest")
	r.open("ui", "--kubeconfig", r.kubeconfig, "--as", "guest")
	r.sees(".notice", "it is forbidden to list")
	r.sees(card("ReplicaSet/web-")+"[data-state=unknown]", "Not seen")
	r.screenshot("forbidden")

	r.shell("kubectl create clusterrolebinding all --clusterrole=cluster-admin --user=guest")
	r.sees(card("Deployment/web"), "3/3")
	r.seesNo(".notice")
	r.click(card("Deployment/web"), "")
	r.click(".top a", "Plan")
	r.sees(".command", "--context kinship --as guest")
}

func TestManifestsAreDrawnThoughTheyHaveNoUIDs(t *testing.T) {
	r := newReader(t)
	path := filepath.Join(t.TempDir(), "manifests.yaml")
	r.check(os.WriteFile(path, []byte("\ufeff---\r\n{apiVersion: v1, kind: Secret, metadata: {name: a}}\r\n---\r\n"+
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: b, ownerReferences: [{apiVersion: v1, kind: Secret, name: a}]}}\r\n"), 0o600))
	r.open("ui", "--from", path)
	r.sees(".notice", "the dump may be partial")
	r.click(".top a", "Plan")
	r.click(card("Secret/a"), "")
	r.seesDrawing("Secret/a(deleted) owns ConfigMap/b(deleted)")
}
