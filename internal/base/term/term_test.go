package term

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const hostile = "é\x1b[2J\n\u009b\u202e\U000e0001"

func wantPrinted(t *testing.T, width int, want string, draw func(*Printer)) {
	t.Helper()
	var out strings.Builder
	p := NewPrinter(&out)
	p.width = width
	draw(p)
	if err := p.Flush(); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestColourIsOnlyOursAndOnlyWhereWanted(t *testing.T) {
	const escaped = `é\x1b[2J\n\u009b\u202e\U000e0001\ufffd`
	for _, c := range []struct{ force, noColour, want string }{
		{"", "", escaped}, {"1", "", "\x1b[1;31m" + escaped + "\x1b[0m"}, {"1", "1", escaped},
	} {
		t.Setenv("CLICOLOR_FORCE", c.force)
		t.Setenv("NO_COLOR", c.noColour)
		wantPrinted(t, 0, c.want+"\n", func(p *Printer) { p.Line(Red.Bolder().Text(hostile + "\xff")) })
	}
}

func TestLayout(t *testing.T) {
	t.Setenv("NO_COLOR", "1")
	wantPrinted(t, 0, "  日本  a  x\n  pod      y\n  a last cell\n", func(p *Printer) {
		p.Table(2, [][]Text{
			{Plain.Text("日本"), nil, Dim.Text("a"), Plain.Text("x")},
			{Bold.Text("pod"), nil, nil, Plain.Text("y")},
			{Plain.Text("a last cell"), nil},
		})
	})
	paragraph := func(p *Printer) {
		p.Paragraph(Plain.Text("> "), Plain.Text("one two "), Bold.Text("three"), Plain.Text(", four"))
	}
	wantPrinted(t, 0, "> one two three, four\n", paragraph)
	wantPrinted(t, 14, "> one two\n  three, four\n", paragraph)
}

func TestJSONIsHarmlessAndExact(t *testing.T) {
	var out strings.Builder
	var back string
	if err := JSON(&out, hostile); err != nil {
		t.Fatal(err)
	}
	line := strings.TrimSuffix(out.String(), "\n")
	if err := json.Unmarshal([]byte(line), &back); err != nil || back != hostile || Safe(line) != line {
		t.Errorf("%q reads back as %q: %v", line, back, err)
	}
}

func TestProgressFitsItsLineAndIsErased(t *testing.T) {
	for width, want := range map[int]string{0: "", 5: eraseLine + "██░░" + eraseLine} {
		var out strings.Builder
		bar := NewProgress(&out)
		bar.width, bar.due = width, time.Time{}
		bar.Show(1, 12, "kinds")
		bar.Clear()
		if out.String() != want {
			t.Errorf("at width %d: got %q, want %q", width, &out, want)
		}
	}
}
