package browser

import "testing"

func TestAnAuditCountsWhatIsElsewhereAndWhyAgreesWithIt(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.openDump("audit-hazards-after-restore")
	r.click(".top a", "Audit")
	r.sees(".panel", "6 findings")
	r.screenshot("audit")
	r.click(".panel a", "2 more findings elsewhere")
	r.sees(".panel", "8 findings")
	r.click(".panel a", "release-values in platform")
	r.click(".actions a", "Ask why")
	r.sees(".panel article", "garbage collector")
	r.lacks(".panel", "no problem was seen")
	r.screenshot("why")

	r.view("view=audit&namespace=default")
	r.sees(".panel a", "8 more findings elsewhere")
}

func TestWhyWithNoSubjectDrawsAllThatIsStuck(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.openDump("why-pod-on-unreachable-node")
	r.click(".top a", "Why")
	r.sees(".panel", "stuck")
	r.sees(card("Cause/1"), "Node ")
	r.sees("[data-relation=waits-for]", "")
	r.screenshot("survey")
	r.click(card("Pod/")+"[data-state=terminating]", "")
	r.sees(".panel", "It is stuck in Terminating")
}
