package explore

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"kinship.dev/kinship/internal/analysis/outcome"
	"kinship.dev/kinship/internal/apiserver/faults"
)

// How many requests a finding shows before and after its fault.
const (
	requestsBefore = 4
	requestsAfter  = 10
)

// A Report is the result of a search.
type Report struct {
	// Runs includes those with no fault, and the repeats.
	Runs    int     `json:"runs"`
	Seconds float64 `json:"seconds"`
	// Each planned fault was tried, never fired, or was skipped for lack of time.
	Planned    int      `json:"planned"`
	Tried      int      `json:"tried"`
	NeverFired []string `json:"neverFired"`
	Skipped    int      `json:"skipped"`
	// Serial is how runs failed when they ran at once, if the search therefore made one at a time.
	Serial string `json:"serial,omitempty"`
	// LeftOut has a sentence for each thing that could not be tried or compared.
	LeftOut []string `json:"leftOut"`
	// Error is why the search is incomplete.
	Error    string    `json:"error,omitempty"`
	Findings []Finding `json:"findings"`
	// Unconfirmed has the harms that showed only once.
	Unconfirmed []Finding `json:"unconfirmed"`
}

// A Finding is a fault and the harm that followed.
type Finding struct {
	Fault faults.Kind `json:"fault"`
	// Trial is the fault in full, as --replay takes it, and What is the same as a sentence.
	Trial string               `json:"trial"`
	What  string               `json:"what"`
	Harms []outcome.Difference `json:"harms"`
	// Requests are those around the fault.
	Requests []Line `json:"requests"`
	Tree     string `json:"tree,omitempty"`
	Output   string `json:"output,omitempty"`
	Replay   string `json:"replay"`
	// Inject is the fault as an ordinary test arms it, and InjectWhen says at which point.
	Inject     string `json:"inject"`
	InjectWhen string `json:"injectWhen"`
	// Also has the other trials that did the same harm.
	Also []string `json:"also"`
}

// A Line is a request, or something that was done to the operator.
type Line struct {
	// Seconds are since the run began.
	Seconds float64 `json:"seconds"`
	// By is "test", "operator" or "fault".
	By     string `json:"by"`
	What   string `json:"what"`
	Result string `json:"result,omitempty"`
	// Times is set if the request was repeated at once.
	Times int `json:"times,omitempty"`
}

func (s *search) finish() *Report {
	if s.known != nil {
		for _, place := range s.known.knownUnstable().Places() {
			s.leaveOut("A difference in %s does not count, since it shows with no fault too, given time. A longer --quiet-for may help.", place)
		}
	}
	report := s.report
	report.LeftOut = append([]string{}, report.LeftOut...)
	report.Runs, report.Seconds = int(s.runs.Load()), time.Since(s.began).Round(time.Millisecond).Seconds()
	report.Skipped = report.Planned - report.Tried - len(report.NeverFired)
	report.Findings, report.NeverFired = []Finding{}, append([]string{}, report.NeverFired...)
	for _, f := range s.findings {
		report.Findings = append(report.Findings, s.describe(f))
	}
	// A harm that showed once is no news if another fault has confirmed it.
	report.Unconfirmed = slices.DeleteFunc(append([]Finding{}, report.Unconfirmed...), func(once Finding) bool {
		return slices.ContainsFunc(s.findings, func(f *finding) bool { return f.sharesHarmWith(&result{harms: once.Harms}) })
	})
	return &report
}

func (s *search) describe(f *finding) Finding {
	t := *f.trial
	described := Finding{
		Fault: t.Kind, Trial: t.String(), What: f.sentence(), Harms: f.harms, Requests: f.requestsAround(), Tree: f.tree, Output: f.output,
		Replay: s.ReplayCommand(t), Inject: t.Fault.String(), InjectWhen: f.before(t.Step), Also: []string{},
	}
	if t.Kind == faults.Rewind {
		described.Inject = t.rewindTo(0).String() + " resourceVersion=N"
		described.InjectWhen = "between stopping and starting the operator, where N is from just before " + describeEvent(t)
	}
	for _, other := range f.also {
		described.Also = append(described.Also, other.String())
	}
	return described
}

func describeTarget(t faults.Target) string {
	return strings.TrimSpace(t.Resource + " " + strings.Trim(t.Namespace+"/"+t.Name, "/"))
}

func (t Trial) target() string {
	return cmp.Or(describeTarget(faults.Target{Resource: t.Resource, Namespace: t.Namespace, Name: t.Name}), "an object")
}

func describeEvent(t Trial) string {
	text := t.target() + " was " + cmp.Or(t.Event, "changed")
	if t.Nth > 1 {
		text += " (time " + strconv.Itoa(t.Nth) + ")"
	}
	return text
}

// before says when a step began.
func (r *result) before(step int) string {
	log := r.log
	if r.known != nil {
		log = r.known.runs[0].log // This run may have ended before that step.
	}
	for _, e := range log {
		if e.byTest && e.Stored && e.step == step {
			return fmt.Sprintf("just before the test's write %d (%s %s)", step, e.Verb, describeTarget(e.Target))
		}
	}
	if step == 0 {
		return "before the operator starts"
	}
	return fmt.Sprintf("just before the test's write %d", step)
}

func (r *result) sentence() string {
	t := *r.trial
	request := fmt.Sprintf(`"%s %s"`, cmp.Or(t.Verb, "write"), t.target())
	switch t.Kind {
	case faults.Crash:
		return "The operator was killed just after its " + request + " was stored, and started again."
	case faults.LostReply:
		return "The operator's " + request + " was stored, but answered with a time-out."
	case faults.Error:
		return fmt.Sprintf("The operator's %s was answered with %d.", request, cmp.Or(t.Status, http.StatusInternalServerError))
	case faults.Lag:
		return "The operator's watch was held back from when " + describeEvent(t) + "."
	case faults.Skip:
		return "The operator's watch missed all from when " + describeEvent(t) + ", and ended with 410."
	}
	when, what := "After the test", "everything"
	if t.At != atEnd {
		when = "J" + strings.TrimPrefix(r.before(t.At), "j")
	}
	if t.Alone {
		what = t.Resource
	}
	return fmt.Sprintf("%s, the operator restarted on a stale view of %s, from step %d, before %s.", when, what, t.Step, describeEvent(t))
}

// requestsAround returns the writes and failed reads near the fault, and any later delete of a harmed object.
func (r *result) requestsAround() (lines []Line) {
	shown := slices.DeleteFunc(slices.Clone(r.log), func(e entry) bool {
		return e.note == "" && !e.IsWrite() && e.Code < http.StatusInternalServerError || e.byTest && e.Code == 0
	})
	fault := slices.IndexFunc(shown, func(e entry) bool { return e.note != "" || e.Fault != "" })
	for _, e := range shown[max(fault-requestsBefore, 0):] {
		line := lineOf(e)
		if last := len(lines) - 1; last >= 0 && lines[last].What == line.What && lines[last].Result == line.Result {
			lines[last].Times = max(lines[last].Times, 1) + 1
		} else if len(lines) <= requestsBefore+requestsAfter || e.note != "" || r.deletesHarmed(e) {
			lines = append(lines, line)
		}
	}
	return lines
}

func (r *result) deletesHarmed(e entry) bool {
	return e.Stored && isDelete(e.Verb) &&
		slices.ContainsFunc(r.harms, func(d outcome.Difference) bool { return strings.HasSuffix(d.Object, "/"+e.Namespace+"/"+e.Name) })
}

func lineOf(e entry) Line {
	line := Line{Seconds: e.at.Round(time.Millisecond).Seconds(), By: "operator", What: e.Verb + " " + describeTarget(e.Target)}
	switch {
	case e.note != "":
		return Line{Seconds: line.Seconds, By: "fault", What: e.note}
	case e.byTest:
		line.By = "test"
	}
	switch {
	case e.Stored && e.Code == 0:
		line.Result = "stored"
	case e.Stored && e.Code >= http.StatusBadRequest:
		line.Result = "stored, but " + strconv.Itoa(e.Code)
	case e.Code == 0:
		line.Result = "not sent"
	default:
		line.Result = strconv.Itoa(e.Code)
	}
	return line
}
