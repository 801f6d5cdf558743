package browser

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

func (r *reader) openDump(name string) {
	r.Helper()
	r.open("ui", "--from", "../dumps/"+name+"/cluster.yaml", "--complete")
}

func TestAPlanIsDrawnStageByStageAndForEachPolicy(t *testing.T) {
	r := newReader(t)
	r.up("--example", "shop")
	r.click(card("Deployment/web"), "web")
	r.click(".actions a", "Plan a delete")
	r.seesDrawing(web(3, "(deleted)").drawing...)

	r.click("[aria-label='To the start']", "")
	r.seesDrawing(web(3, "").drawing...)
	r.click("[aria-label='Next step']", "")
	r.sees(card("Deployment/web")+"[data-mark=deleted]", "stage 1")
	r.sees(card("ReplicaSet/")+":not([data-mark])", "")

	r.click(".policies label", "Orphan")
	pod := "ReplicaSet/web-*(orphaned) owns Pod/web-*"
	orphaned := []string{"Deployment/web(deleted) owns ReplicaSet/web-*(orphaned)", pod, pod, pod}
	r.seesDrawing(orphaned...)

	// The view is in the URL.
	r.check(r.tab.Visit(r.value("location.href")))
	r.seesDrawing(orphaned...)

	r.shell(r.text(".command pre"))
	r.sees(".notice", "does not exist now")
	if left := r.shell("kubectl get deployments,replicasets -o name"); !strings.HasPrefix(left, "replicaset.apps/web-") {
		t.Errorf("the plan's command left %q", left)
	}
}

func TestAWhyLeadsFromTheStuckObjectToItsCause(t *testing.T) {
	r := newReader(t)
	r.openDump("why-foreground-three-levels")
	r.click(".panel a", "encode")
	r.sees(".panel", "It is stuck in Terminating")
	r.seesDrawing(
		"Pipeline/encode(terminating) owns Deployment/encoder(terminating)",
		"Deployment/encoder(terminating) owns ReplicaSet/encoder-*(terminating)",
		"ReplicaSet/encoder-*(terminating) owns Pod/encoder-*(terminating)",
		"Pod/encoder-*(terminating) waits-for Cause/1. finalizer(cause)",
	)
	r.sees(".panel article .command", "kubectl")
	r.sees(card("Cause/1"), "Pod encoder-")
	r.holds(`/Still held by finalizers of their own: [^ ]*encode-notes/.test(document.querySelector(".panel").textContent)`)
	r.holds(`!/Later deletes( [^ ]*,)* [^ ]*encode-notes/.test(document.querySelector(".panel").textContent)`)
}

func TestAnAuditFindingLeadsToItsObject(t *testing.T) {
	r := newReader(t)
	r.up("--controllers", "*,-garbagecollector")
	r.shell(`kubectl create -f - <<<'{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "restored",
		"ownerReferences": [{"apiVersion": "v1", "kind": "Secret", "name": "old", "uid": "0ld"}]}}'`)
	r.click(".top a", "Audit")
	r.seesDrawing("Secret/old(absent) owns ConfigMap/restored(error)")
	r.screenshot("audit")
	r.click(".panel a", "restored")
	r.sees("[aria-label=Owners]", "Secret old does not exist")
}

func TestADeleteArrivesLiveAndCanBeReplayed(t *testing.T) {
	r := newReader(t)
	r.up("--example", "shop")
	r.sees(card("Pod/web-"), "Ready")
	pod := r.value(Element(card("Pod/web-"), "") + ".dataset.object")
	others := `[...document.querySelectorAll(".card")].filter((card) => known.includes(card.dataset.id))` +
		`.map((card) => card.dataset.id + card.parentElement.style.transform).sort()`
	r.value(`window.known = [...document.querySelectorAll(".card")]` +
		`.filter((card) => card.dataset.object !== "` + pod + `").map((card) => card.dataset.id)`)
	before := r.value(others)
	r.shell("kubectl delete " + pod)
	r.seesNo(card(pod))
	r.check(r.tab.Await(`document.querySelectorAll('` + card("Pod/web-") + `[data-state=ready]').length === 3`))
	if after := r.value(others); after != before || !strings.Contains(before, "translate") {
		t.Errorf("cards moved when a Pod was replaced:\n%s\n%s", before, after)
	}

	r.shell("kubectl delete statefulset db --cascade=foreground")
	r.seesNo(card("StatefulSet/db"))
	r.click(".top a", "Timeline")
	r.click(".changes button", "StatefulSet db was marked for deletion, and gained the finalizer foregroundDeletion")
	r.sees(card("StatefulSet/db")+".current", "Terminating")
	r.sees(card("Pod/db-0")+":not([data-mark])", "")
	r.click(".changes button", "Pod db-0 was removed")
	r.sees(card("Pod/db-0")+".current", "gone")
	r.sees(card("StatefulSet/db"), "Terminating")
	r.screenshot("replay")
	r.click(".stepper .play", "")
	r.sees(card("StatefulSet/db"), "gone")
}

func TestALargeFamilyIsFoldedAndCanBeSearched(t *testing.T) {
	r := newReader(t)
	r.up()
	r.sees(".empty", "nothing in it owns anything")
	r.screenshot("empty")
	r.shell("kubectl create deployment web --image=web:1 --replicas=300")
	r.sees(".card.fold", "300 ready")
	r.click(".card.fold", "")
	r.click(".panel button", "Draw more")
	r.sees(".card.fold", "288 ready")
	r.screenshot("unfolded")

	last := strings.TrimSpace(r.shell("kubectl get pods -o name | tail -n 1 | cut -d / -f 2"))
	r.press("/" + last)
	r.seesDrawing("Deployment/web owns ReplicaSet/web-*", "ReplicaSet/web-* owns Pod/web-*(match)")
	r.sees(".card", last)
}

func TestTheGraphWorksByKeyboard(t *testing.T) {
	r := newReader(t)
	r.up("--example", "shop")
	r.sees(card("Deployment/web"), "")
	for presses := 0; r.value("document.activeElement.dataset.object") != "Deployment/web"; presses++ {
		if presses == 30 {
			t.Fatal("Tab does not reach the Deployment")
		}
		r.press(kb.Tab)
	}
	r.press(kb.ArrowDown + kb.ArrowDown + kb.ArrowUp + kb.Enter)
	r.sees(".panel h2", "ReplicaSet web-")
	r.press("." + kb.Tab + kb.Tab + kb.Enter)
	r.sees(".panel h2", "Deleting ReplicaSet web-")
	r.sees(".panel:focus", "")
}

// With -screenshots, this gives a picture of every view.
func TestEveryViewDrawsItsSubject(t *testing.T) {
	for source, subject := range map[string]string{
		"shop": "StatefulSet/db", "healthy-application": "Deployment/web", "why-foreground-three-levels": "Pipeline/encode",
	} {
		t.Run(source, func(t *testing.T) {
			r := newReader(t)
			if source == "shop" {
				r.up("--example", source)
			} else {
				r.openDump(source)
			}
			view := func(name, heading string) {
				r.sees(".panel h2", heading)
				r.screenshot(name)
			}
			_, name, _ := strings.Cut(subject, "/")
			r.sees(card(subject), name)
			view("graph", "Who owns what")
			r.click("[name=links]", "")
			view("links", "Who owns what")
			r.click("[name=links]", "")
			r.click(".controls button", "Fit")
			r.click(card(subject), "")
			view("object", name)
			r.click(".top a", "Plan")
			view("plan", "Deleting")
			r.click(".top a", "Why")
			r.sees(".panel", "It is ")
			view("why", name)
			r.click(".top a", "Audit")
			view("audit", "Audit")
			r.click(".top a", "Timeline")
			view("timeline", "Timeline")
			r.click("[aria-label='Dark theme']", "")
			r.click(".top a", "Graph")
			r.click("[name=unrelated]", "")
			r.sees(card("ServiceAccount/default"), "")
			view("dark", "Who owns what")
			colours := r.value(`[".top", ".card"].map((part) => getComputedStyle(document.querySelector(part)).colorScheme)`)
			if colours != "dark,dark" {
				t.Errorf("the colour schemes of the page and its cards are %s", colours)
			}
		})
	}
}
