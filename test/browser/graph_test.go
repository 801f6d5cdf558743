package browser

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestLinksAreCountedListedAndDrawnForOneKind(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.up("--example", "shop")
	r.sees(card("Pod/db-0"), "Ready")
	r.click("[name=links]", "")
	r.sees(card("PersistentVolume/"), "")
	var leftOut int
	_, err := fmt.Sscan(r.value(Element(".panel a", "with no owner or dependent")+".textContent"), &leftOut)
	r.check(err)
	const inNamespace = `document.querySelectorAll('.card:not([data-object^="Namespace/"], [data-object^="PersistentVolume/"])').length`
	before := r.value(inNamespace)
	r.click("[name=unrelated]", "")
	r.holds(fmt.Sprintf("%s === %s + %d", inNamespace, before, leftOut))

	r.view("kind=StatefulSet&links=1")
	r.sees("[data-relation=reads]", "")
	r.click(card("Secret/db"), "")
	r.sees("[aria-label=Links]", "StatefulSet db reads this")
}

func TestDetailsSayThatTheAppliedManifestIsLeftOut(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.up()
	r.shell("kubectl create configmap applied --save-config")
	r.view("unrelated=1")
	r.click(card("ConfigMap/applied"), "")
	r.sees("[aria-label=Annotations]", "kubectl apply view-last-applied")
	r.lacks(".yaml", "last-applied")
}

func TestSearchTakesKubectlsWordsAndBackKeepsTheTheme(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.up("--example", "shop")
	r.sees(card("Pod/db-0"), "")
	for _, c := range [][2]string{{"pod/db-0", "Pod db-0"}, {"deploy/web", "Deployment web"}, {"app=shop,tier=db", "Pod db-0"}} {
		r.click("#search", "")
		r.press(c[0])
		r.holds(`new URLSearchParams(location.search).get("search") === "` + c[0] + `"`)
		r.sees("main[aria-busy=false] + .panel [aria-label=Matches]", c[1])
		r.click("[aria-label='Dark theme']", "")
		theme := r.value("document.documentElement.style.colorScheme")
		r.value("history.back()")
		r.seesNo("[aria-label=Matches]")
		r.sees(card("StatefulSet/db"), "")
		r.holds(`document.documentElement.style.colorScheme === "` + theme + `" && location.search.includes("theme=` + theme + `")`)
	}
}

func TestThirtyDeploymentsThatShareAConfigMapStayLegible(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.up()
	r.shell(`kubectl create configmap common
		for i in $(seq 30); do cat <<EOF
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: payments-and-settlement-gateway-for-europe-$i}
spec:
  selector: {matchLabels: {app: a$i}}
  template:
    metadata: {labels: {app: a$i}}
    spec: {containers: [{name: main, image: main, envFrom: [{configMapRef: {name: common}}]}]}
---
{apiVersion: v1, kind: Service, metadata: {name: a$i}, spec: {selector: {app: a$i}, ports: [{port: 80}]}}
EOF
		done | kubectl create -f -; kubectl wait --for=condition=Available deployments --all --timeout=90s`)
	r.view("links=1")
	r.sees(card("ConfigMap/common"), "shared")
	r.screenshot("shared")
	r.holds(`[...document.querySelectorAll(".card")].every((card) => {
		const [box, canvas] = [card, card.closest(".canvas")].map((element) => element.getBoundingClientRect());
		return box.width >= 130 && box.left >= canvas.left && box.right <= canvas.right;
	})`)
	// The end of each name is in sight.
	r.holds(`[...document.querySelectorAll(".name.long span:last-child")].every((end) => end.scrollWidth <= end.clientWidth)`)
	r.sees(".name.long span:last-child", "europe-1")
	r.seesNo("[data-relation=reads]")
	r.click(card("ConfigMap/common"), "")
	r.sees("[data-relation=reads]", "")
	r.screenshot("chosen")
}

func TestACycleIsDrawnWithoutSpikes(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.openDump("audit-hazards-after-restore")
	r.view("namespace=platform&search=ring")
	r.seesDrawing(slices.Concat(family("ring-a(match)", "ring-b(match)"), family("ring-b(match)", "ring-a(match)", "ring-tail(match)"))...)
	// No line turns by a right angle within two pixels.
	r.holds(`[...document.querySelectorAll("[data-relation] .react-flow__edge-path")].every((path) =>
		Array.from({ length: path.getTotalLength() - 4 }).every((_, at) => {
			const [a, b, c] = [0, 2, 4].map((more) => path.getPointAtLength(at + more));
			return (b.x - a.x) * (c.x - b.x) + (b.y - a.y) * (c.y - b.y) > 0;
		}))`)
	r.screenshot("cycle")
}

func TestTheFocusMovesOnWhenItsObjectGoes(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.up("--example", "shop")
	r.click(card("Pod/web-"), "Ready")
	pod := r.value("document.activeElement.dataset.object")
	r.shell("kubectl delete " + strings.ToLower(pod))
	r.seesNo(card(pod))
	r.sees(".card:focus", "")
}
