package browser

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// page is what a page of a lesson must draw, and a text that must be beside it.
type page struct {
	drawing []string
	says    string
}

func drawing(lines ...string) page { return page{drawing: lines} }

func (p page) and(lines ...string) page { return page{slices.Concat(p.drawing, lines), p.says} }

func (p page) saying(text string) page { return page{p.drawing, text} }

// web is a Deployment with its ReplicaSet and Pods, all with a trait such as "(gone)".
func web(pods int, trait string) page {
	set := "ReplicaSet/web-*" + trait
	return drawing("Deployment/web" + trait + " owns " + set).and(slices.Repeat([]string{set + " owns Pod/web-*" + trait}, pods)...)
}

func family(owner string, dependents ...string) (lines []string) {
	for _, dependent := range dependents {
		lines = append(lines, "ConfigMap/"+owner+" owns ConfigMap/"+dependent)
	}
	return lines
}

var (
	orphans          = drawing("ConfigMap/orphan-blocking", "ConfigMap/orphan-plain")
	afterBackground  = orphans.and(family("background(absent)", "background-blocking(terminating)", "background-plain(terminating)")...)
	heldByOldWeb     = "Deployment/web(absent) owns ConfigMap/settings(terminating)"
	selectedByWeb    = web(1, "").and("Deployment/web selects Pod/web-*")
	selectedByPolicy = selectedByWeb.and("NetworkPolicy/web selects Pod/web-*")
	twoInSet         = drawing("ReplicaSet/web owns Pod/web-*", "ReplicaSet/web owns Pod/web-*")
	failingRollout   = web(3, "").and("Deployment/web owns ReplicaSet/web-*(unready)", "ReplicaSet/web-*(unready) owns Pod/web-*(unready)")
)

// A page with no drawing is a timeline, whose episode also holds the earlier steps if those came quickly.
var lessons = []struct {
	id    string
	pages []page
}{
	{"chain", []page{
		web(2, "").and("Application/shop owns Deployment/web"),
		web(2, "").and("Application/shop"),
		web(2, ""),
		web(2, "").and("Application/shop"),
		web(2, "(deleted)").and("Application/shop(deleted) owns Deployment/web(deleted)").saying("5 deleted"),
		{says: "Deployment web was removed"},
	}},
	{"names", []page{
		web(1, "").and("Deployment/web owns ConfigMap/settings"),
		drawing(heldByOldWeb),
		web(1, "").and(heldByOldWeb),
		{says: "ConfigMap restored was removed"},
	}},
	{"time", []page{
		drawing("ConfigMap/older"),
		web(1, "").and("ConfigMap/older", "ConfigMap/younger"),
		web(1, "").and("Deployment/web owns ConfigMap/older", "ConfigMap/younger"),
		drawing("ConfigMap/younger"),
	}},
	{"labels", []page{
		selectedByPolicy.and("Service/web selects Pod/web-*", "Service/web owns EndpointSlice/web-*", "Endpoints/web"),
		selectedByPolicy,
		selectedByWeb,
		{says: "was marked for deletion"},
	}},
	{"policies", []page{
		drawing(family("background", "background-blocking", "background-plain")...).
			and(family("foreground", "foreground-blocking", "foreground-plain")...).and(family("orphan", "orphan-blocking", "orphan-plain")...),
		afterBackground.and(family("foreground(terminating)", "foreground-blocking(terminating)", "foreground-plain(terminating)")...),
		drawing(family("foreground(terminating)", "foreground-blocking(terminating)")...).
			and("ConfigMap/foreground-blocking(terminating) waits-for Cause/1. finalizer(cause)").saying("example.com/hold"),
		afterBackground.and(family("foreground(absent)", "foreground-plain(terminating)")...),
		orphans,
	}},
	{"adoption", []page{
		drawing("Pod/stray"),
		drawing("ReplicaSet/web owns Pod/stray", "ReplicaSet/web owns Pod/web-*"),
		twoInSet.and("Pod/stray"),
		drawing("Pod/stray", "Pod/web-*", "Pod/web-*"),
		twoInSet.and("Pod/stray"),
	}},
	{"namespace", []page{
		web(1, "").and("ConfigMap/ledger", "Namespace/shop"),
		drawing(
			"Namespace/shop(terminating) waits-for ConfigMap/ledger(terminating)",
			"ConfigMap/ledger(terminating) waits-for Cause/1. finalizer(cause)",
		),
		drawing("ConfigMap/ledger(terminating)", "Namespace/shop(absent)"),
		drawing("ConfigMap/ledger(terminating)", "Namespace/shop"),
		{says: "ConfigMap ledger lost the finalizer example.com/archive, and was removed"},
	}},
	{"rollout", []page{
		web(3, ""),
		failingRollout,
		failingRollout.and("Pod/web-*(unready) suffers-from Cause/1. image-pull(cause)").saying("example.com/web:2"),
		web(3, "").and("Deployment/web owns ReplicaSet/web-*"),
	}},
}

func (r *reader) seesPage(lesson string, number int, p page) {
	r.Helper()
	r.sees(fmt.Sprintf(`.lesson[data-lesson=%s][data-page="%d"][aria-busy=false]`, lesson, number), "")
	if p.drawing != nil {
		r.seesDrawing(p.drawing...)
	}
	if p.says != "" {
		r.sees(".panel", p.says)
	}
}

// playLessons goes through every lesson, and calls nextPage to leave each page but the last.
func playLessons(r *reader, nextPage func()) {
	r.open("learn")
	for i, lesson := range lessons {
		for j, p := range lesson.pages {
			r.seesPage(lesson.id, j+1, p)
			r.screenshot(fmt.Sprintf("%d-%d", i+1, j+1))
			if j < len(lesson.pages)-1 {
				nextPage()
			}
		}
		if i < len(lessons)-1 {
			r.click("[name=following]", "")
		}
	}
	r.sees(".lesson", "That was the last lesson")
}

func TestEveryLessonPlaysToItsEnd(t *testing.T) {
	r := newReader(t)
	playLessons(r, func() { r.click("[name=do]", "") })
	r.click("[name=reset]", "")
	last := lessons[len(lessons)-1]
	r.seesPage(last.id, 1, last.pages[0])
}

func TestALessonsCommandsDoWhatItsButtonsDo(t *testing.T) {
	r := newReader(t)
	playLessons(r, func() {
		if r.value(Element(".commands", "")) == "undefined" {
			r.click("[name=do]", "") // This page changes only the view.
			return
		}
		commands := r.text(".commands pre")
		if strings.Count(commands, "kubectl ") != strings.Count(commands, "--kubeconfig ") {
			t.Fatalf("a command would go to the reader's own cluster:\n%s", commands)
		}
		r.lacks("[name=do]", "You have run")
		r.shell(commands)
		r.click("[name=do]", "You have run the commands")
	})
}

func TestALessonSaysWhenItsClusterHasBeenChanged(t *testing.T) {
	r := newReader(t)
	r.expectsOutage = true
	r.open("learn", "names")
	connect := r.text(".lesson details pre")
	uid := r.shell(connect + "; kubectl get deployment web -o jsonpath={.metadata.uid}")
	if text := r.text(".prose"); !strings.Contains(text, uid) {
		t.Errorf("the text lacks the Deployment's UID %s: %s", uid, text)
	}
	r.shell(connect + `; kubectl patch configmap settings --type=merge -p '{"metadata": {"finalizers": null}}'`)
	r.click("[name=do]", "Delete")
	r.click("[name=do]", "Create")
	r.sees(".lesson [role=alert]", "the cluster is not as the lesson expects")
	r.lacks(".lesson [role=alert]", "template")
	r.click("[name=reset]", "")
	r.seesPage("names", 1, lessons[1].pages[0])
}

func TestAReplayDrawsAnOwnerThatHadGoneBesideItsNamesake(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.open("learn", "names")
	r.click("[name=do]", "Delete")
	r.click("[name=do]", "Create")
	r.sees("[name=do]", "Restore")
	endEpisode()
	r.click("[name=do]", "")
	r.seesDrawing("Deployment/web(absent) owns ConfigMap/restored(gone)", "Deployment/web")
	r.screenshot("namesake")
}
