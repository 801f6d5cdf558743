package browser

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	screenshots = flag.String("screenshots", "", "save a picture of each view in this `folder`")
	windowWidth = flag.Int64("width", width, "open windows of this many `pixels`")
)

var kinship = os.Getenv("KINSHIP")

func TestMain(m *testing.M) {
	if kinship == "" {
		fmt.Fprintln(os.Stderr, "set KINSHIP to the path of a built kinship program")
		os.Exit(2)
	}
	m.Run()
}

// reader is a user with the web UI open, and a terminal. Any error fails the test.
type reader struct {
	*testing.T
	tab *Tab
	// kubeconfig is that of the terminal.
	kubeconfig string
	// expectsOutage excuses failed requests in the console.
	expectsOutage bool
}

func newReader(t *testing.T) *reader {
	tab, err := Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(tab.Close)
	if err := tab.Resize(*windowWidth, height); err != nil {
		t.Fatal(err)
	}
	return &reader{T: t, tab: tab, kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
}

func (r *reader) check(err error) {
	r.Helper()
	if err != nil {
		text, _ := Evaluate[string](r.tab, `document.body.innerText.replace(/\s+/g, " ")`)
		r.screenshot("failure")
		r.Fatalf("%v\nThe console has %q, and the page says:\n%s", err, r.tab.Faults(), text)
	}
}

func (r *reader) launch(args ...string) *Program {
	r.Helper()
	return r.start(kinship, args...)
}

func (r *reader) start(name string, args ...string) *Program {
	r.Helper()
	program, err := Launch(name, args...)
	r.check(err)
	r.Cleanup(func() {
		for _, fault := range r.tab.Faults() {
			if !r.expectsOutage || !strings.HasPrefix(fault, "Failed to load resource") {
				r.Errorf("the console has: %s", fault)
			}
		}
		r.expectsOutage = true
		if err := program.Stop(); err != nil {
			r.Error(err)
		}
	})
	return program
}

// open runs kinship, and visits the address that it prints.
func (r *reader) open(args ...string) *Program {
	r.Helper()
	program := r.launch(args...)
	r.check(r.tab.Visit(program.Page))
	return program
}

func (r *reader) up(flags ...string) *Program {
	r.Helper()
	return r.open(append([]string{"up", "--ui", "--kubeconfig", r.kubeconfig}, flags...)...)
}

// view loads the page again, with other parameters.
func (r *reader) view(query string) {
	r.Helper()
	address, _, _ := strings.Cut(r.value("location.href"), "&")
	r.check(r.tab.Visit(address + "&" + query))
}

// about opens a view of an object in the terminal's cluster.
func (r *reader) about(object, query string) {
	r.Helper()
	r.view(query + "&object=" + r.shell("kubectl get -o jsonpath={.metadata.uid} "+object))
}

// holds waits for a JavaScript condition.
func (r *reader) holds(condition string) {
	r.Helper()
	r.check(r.tab.Await(condition))
}

func (r *reader) lacks(selector, text string) {
	r.Helper()
	if got := r.text(selector); strings.Contains(got, text) {
		r.Errorf("%s says %q: %s", selector, text, got)
	}
}

func (r *reader) shell(script string) string {
	r.Helper()
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", script)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+r.kubeconfig, "KUBECACHEDIR="+filepath.Dir(r.kubeconfig))
	output, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func (r *reader) click(selector, text string) {
	r.Helper()
	r.check(r.tab.Click(selector, text))
}

func (r *reader) press(keys string) {
	r.Helper()
	r.check(r.tab.Type(keys))
}

func (r *reader) sees(selector, text string) {
	r.Helper()
	r.check(r.tab.Await(Element(selector, text)))
}

func (r *reader) seesNo(selector string) {
	r.Helper()
	r.check(r.tab.Await("!" + Element(selector, "")))
}

func (r *reader) value(expression string) string {
	r.Helper()
	text, err := Evaluate[string](r.tab, "String("+expression+")")
	r.check(err)
	return text
}

func (r *reader) text(selector string) string {
	r.Helper()
	r.sees(selector, "")
	return r.value(Element(selector, "") + ".textContent")
}

func card(object string) string { return `.card[data-object^="` + object + `"]` }

// drawn lists each line as "FROM relation TO", and each card that has no line.
const drawn = `(() => {
	const cards = new Map([...document.querySelectorAll(".card")].map((card) => [card.dataset.id, card]));
	const name = (id) => {
		const { object, state, mark } = cards.get(id)?.dataset ?? {};
		const trait = mark ?? (state === "ready" ? undefined : state);
		return trait ? object + "(" + trait + ")" : object;
	};
	const lines = [...document.querySelectorAll("[data-relation]")].map((line) => line.dataset);
	const alone = [...cards.keys()].filter((id) => !lines.some((line) => line.from === id || line.to === id));
	return [...lines.map((line) => [name(line.from), line.relation, name(line.to)].join(" ")), ...alone.map(name)];
})()`

var generated = regexp.MustCompile(`(-[bcdfghjklmnpqrstvwxz2456789]{5,10})+\b`)

// seesDrawing waits for exactly these lines, in any order. A generated suffix is written -*.
func (r *reader) seesDrawing(want ...string) {
	r.Helper()
	slices.Sort(want)
	_, err := Until(r.tab, drawn, func(got []string) bool {
		for i, line := range got {
			got[i] = generated.ReplaceAllString(line, "-*")
		}
		slices.Sort(got)
		return slices.Equal(got, want)
	})
	if err != nil {
		r.check(fmt.Errorf("want %q: %w", want, err))
	}
}

func (r *reader) screenshot(name string) {
	if *screenshots == "" {
		return
	}
	_ = r.tab.Await(`!document.querySelector("[aria-busy=true]")`) // A picture of a page that hangs is of use too.
	if err := r.tab.Screenshot(filepath.Join(*screenshots, strings.ReplaceAll(r.Name(), "/", "-")+"-"+name+".png")); err != nil {
		r.Error(err)
	}
}
