package containerlog

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func read(t rapid.TB, log *Log, chosen Selection) string {
	var text strings.Builder
	if err := log.Copy(context.Background(), &text, chosen); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestLinesSurviveAnyDivisionIntoWrites(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		var log Log
		var whole string
		parts := rapid.SampledFrom([]string{"", "a", "\n", "b\r\nc", "\xff\n\n", strings.Repeat("x", pieceSize)})
		for _, part := range rapid.SliceOfN(parts, 0, 12).Draw(t, "writes") {
			fmt.Fprint(&log, part)
			whole += part
		}
		log.Close()
		var lines []string
		for line := range strings.Lines(whole) {
			lines = append(lines, line)
		}
		tail := rapid.Int64Range(0, 8).Draw(t, "tail")
		if got, want := read(t, &log, Selection{Tail: &tail, Follow: true}), strings.Join(lines[max(0, len(lines)-int(tail)):], ""); got != want {
			t.Errorf("the tail is %.40q, want %.40q", got, want)
		}
		if stamps := strings.Count(read(t, &log, Selection{Timestamps: true}), "Z "); stamps != len(lines) {
			t.Errorf("%d timestamps for %d lines", stamps, len(lines))
		}
	})
}

func TestAnEndlessLineIsCapped(t *testing.T) {
	var log Log
	fmt.Fprint(&log, strings.Repeat("x", 3*Capacity), "end\n")
	if text := read(t, &log, Selection{}); len(text) > Capacity || !strings.HasSuffix(text, "xend\n") {
		t.Errorf("%d bytes are kept, ending in %q", len(text), text[len(text)-8:])
	}
	if text := read(t, &log, Selection{Since: time.Now().Add(time.Hour)}); text != "" {
		t.Errorf("%d bytes are from the future", len(text))
	}
}

func TestStreamsDoNotMixWithinALine(t *testing.T) {
	var log Log
	_, _ = log.Write([]byte("out"))
	_, _ = log.Stderr().Write([]byte("error\n"))
	_, _ = log.Write([]byte("put\n"))
	if got := log.Last(10, 100); got != "error\noutput\n" {
		t.Errorf("got %q", got)
	}
}
