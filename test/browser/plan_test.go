package browser

import (
	"os/exec"
	"strings"
	"testing"
)

// above is the condition that one element starts above another.
func above(first, second string) string {
	return Element(first, "") + "?.getBoundingClientRect().top < " + Element(second, "") + "?.getBoundingClientRect().top"
}

func TestAForegroundPlanRemovesTheOwnerLast(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.up("--example", "shop")
	r.sees(card("Pod/db-0"), "Ready")
	r.about("statefulset/db", "view=plan&cascade=foreground&step=2")
	r.sees(card("Pod/db-0")+"[data-mark=deleted]", "stage 2")
	r.sees(card("StatefulSet/db")+"[data-mark=waiting]", "Terminating")
	r.screenshot("waiting")
	r.click("[aria-label='Next step']", "")
	r.sees(card("StatefulSet/db")+"[data-mark=deleted]", "stage 3")
}

func TestAPlanPutsLostDataFirstWhateverThePolicy(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.up()
	r.shell(`kubectl create namespace shop; kubectl -n shop create -f ../../examples/shop/db.yaml -f ../../examples/shop/config.yaml
		for i in $(seq 120); do
			echo ---; echo "{apiVersion: v1, kind: ConfigMap, metadata: {name: c$i}}"
		done | kubectl -n shop create -f -
		kubectl -n shop rollout status statefulset/db`)
	r.view("view=plan&namespace=shop&cascade=orphan")
	r.sees("[aria-label=Claims]", "data-db-0")
	r.screenshot("candidates")
	r.click("[aria-label=Namespaces] a", "shop")
	r.sees("[aria-label='Data loss']", "is destroyed")
	r.holds(above("[aria-label='Data loss']", ".policies") + " && " + above(".policies", ".command"))
	r.sees("[aria-label=Deleted]", "PersistentVolumeClaim data-db-0")
	r.sees("[aria-label=Deleted]", "PersistentVolume pvc-")
	r.lacks("[aria-label=Deleted]", "Event")
	r.sees(".panel", "Events.")
	r.screenshot("namespace")

	r.shell("kubectl -n shop delete statefulset db --cascade=foreground")
	r.sees("[aria-label=Deleted]", "orphaning does not spare")
	r.click("[aria-label=Close]", "")
	r.click("[aria-label=Claims] a", "data-db-0")
	r.sees(".panel h2", "Deleting PersistentVolumeClaim data-db-0 in shop")
	r.sees("[aria-label=Deleted]", "orphaning does not spare PersistentVolume pvc-")
	r.click("[aria-label=Deleted] a", "PersistentVolume pvc-")
	r.sees("[aria-label=Links]", "data-db-0 in shop")
}

func TestADumpsCommandsReachNoClusterAsTheyAre(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.launch("up", "--ui", "--kubeconfig", r.kubeconfig)
	r.openDump("healthy-application")
	r.click(".top a", "Plan")
	r.click(card("Deployment/web"), "")
	r.sees(".command", "Name the context")
	r.screenshot("caution")
	output, err := exec.Command("bash", "-c", r.text(".command pre")+" --kubeconfig "+r.kubeconfig).CombinedOutput()
	if err == nil || !strings.Contains(string(output), "NAME-THE-CONTEXT") {
		t.Errorf("the command gave %v: %s", err, output)
	}
	r.value(`new MutationObserver(() => { window.answered = true })
		.observe(document.querySelector(".command button"), { childList: true, characterData: true, subtree: true })`)
	r.click(".command button", "Copy")
	r.holds("window.answered")
	r.sees(".command button", "Copy")
}

func TestWhatIsInUseIsDrawnWithItsUsers(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.openDump("plan-warns-of-what-is-in-use")
	r.view("view=plan&namespace=shop&search=secret/db")
	r.click(card("Secret/db"), "")
	r.seesDrawing("Deployment/web(harmed) needs Secret/db(deleted)")
	r.sees("[aria-label=Warnings]", "is still needed by Deployment web")
	r.screenshot("plan")
	r.click(".top a", "Why")
	r.sees("[aria-label='Used by']", "Deployment web")
	r.sees("[data-relation=needs]", "")
	r.screenshot("why")
}
