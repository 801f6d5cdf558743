package yamljson

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	yamlv2 "go.yaml.in/yaml/v2"
	"sigs.k8s.io/yaml"
)

// printed has each form that kubectl prints.
const printed = `apiVersion: v1
data:
  indented: |2-
      first
    second
  kept: |+
    a

  script: |
    #!/bin/sh
    echo "<é>" && exit

    ---
kind: ConfigMap
metadata:
  annotations:
    a10: "tab\there, \x01 and \U0001F600, in a line so long that it is folded at a space\
      \ like this"
    a9: 'it''s: folded
      too'
  creationTimestamp: null
  labels:
    pod-template-hash: 6777546b96
  managedFields:
  - fieldsV1:
      f:data:
        .: {}
        k:{"name":"a"}: {}
  uid: 0b7c51de-3a52-4f0e-9c1d-5d1f2b6a7e90
spec:
  args:
  - --port=80
  - -c
  - - 10.0.0.1
    - 100m
  - "1.10"
  empty: []
  message: 0/3 nodes are available, and this plain scalar goes on for more than one
    line - as messages do
  priority: -10
  ready: true
`

// fragments are what matters to a YAML parser.
func fragments() []string {
	return append(strings.Fields(`- -- --- ... : ? # | |- |+ |2 |1- > >- ' '' " \ \n \x41 \u00e9 \ud800 \U0001F600 \/ \_ \' { } {} [ ] []
		, & &a *a ! !!str % @ << = ~ < a b key é 😀 y N no On true NULL null 0 1 -1 +1 -0 007 08 1_0 0x1F 0_x1 0o7 0b1 0b-1
		1e3 -1e-3 1.5 .5 1. . .inf -.INF .NaN
		_ e 1:30 2026-01-02 2026-01-02T03:04:05Z 9223372036854775807 9223372036854775808 99999999999999999999999`),
		" ", " ", "  ", ": ", "- ", " #", "\n", "\n", "\n\n", "\n ", "\n  ", "\n    ", ":\n", "\\\n", "\r\n", "\r", "\t",
		"\x00", "\x7f", "\xff", "\u0085", "\u00a0", "\u2028", "\uFEFF", "\uFFFD", "\uFFFE")
}

type generator struct {
	*rand.Rand
	fragments []string
}

func (g generator) text(most int) string {
	var text strings.Builder
	for range g.IntN(most + 1) {
		text.WriteString(g.fragments[g.IntN(len(g.fragments))])
	}
	return text.String()
}

func (g generator) tree(depth int) any {
	switch choice := g.IntN(10); {
	case depth > 0 && choice < 4:
		var mapping yamlv2.MapSlice
		for range g.IntN(4) {
			mapping = append(mapping, yamlv2.MapItem{Key: string(rune('a'+g.IntN(26))) + g.text(1), Value: g.tree(depth - 1)})
		}
		return mapping
	case depth > 0 && choice < 6:
		sequence := make([]any, g.IntN(4))
		for i := range sequence {
			sequence[i] = g.tree(depth - 1)
		}
		return sequence
	case choice == 6:
		return []any{nil, true, g.Int64() >> g.IntN(64), -g.IntN(9)}[g.IntN(4)]
	case choice == 7:
		return strings.Repeat(g.text(3)+" some words", g.IntN(12))
	}
	return g.text(4)
}

// document returns a library's output with a few edits, or lines of fragments.
func (g generator) document(t *testing.T) []byte {
	var text []byte
	switch g.IntN(8) {
	case 0:
		text = []byte(printed)
	case 1, 2, 3:
		for i := range 1 + g.IntN(3) {
			lead := []string{"", "- ", fmt.Sprintf("k%d: ", i), fmt.Sprintf("k%d: ", i), fmt.Sprintf("- k%d: ", i)}[g.IntN(5)]
			text = fmt.Appendf(text, "%*s%s%s\n", g.IntN(2*i+1), "", lead, g.text(3))
		}
		return text
	default:
		var err error
		if text, err = yamlv2.Marshal(map[string]any{"a": g.tree(3), "b": g.tree(1)}); err != nil {
			t.Fatal(err)
		}
	}
	for range g.IntN(3) {
		at := g.IntN(len(text) + 1)
		text = slices.Replace(text, at, min(at+g.IntN(3), len(text)), []byte(g.text(1))...)
	}
	return text
}

// agrees reports whether a document was converted directly, and fails the test if the library would have given anything else.
func agrees(t *testing.T, document []byte) bool {
	t.Helper()
	got, converted := convertBlockStyle(document)
	if !converted {
		return false
	}
	if want, err := yaml.YAMLToJSON(document); err != nil || !bytes.Equal(got, want) {
		t.Fatalf("%q\ngives %s\nwant  %s, error %v", document, got, want, err)
	}
	return true
}

func TestWhatKubectlPrintsIsConvertedDirectly(t *testing.T) {
	for name, document := range map[string]string{
		"as printed": printed,
		"CRLF":       strings.ReplaceAll(printed, "\n", "\r\n"),
		"list item":  "  " + strings.ReplaceAll(printed, "\n", "\n  ") + "\n",
		"comments":   "# first\n" + strings.Replace(printed, "kind: ConfigMap\n", "kind: ConfigMap # why\n\n  # more\n", 1),
	} {
		if !agrees(t, []byte(document)) {
			t.Errorf("%s: it was left to the library", name)
		}
	}
}

func TestRandomDocumentsAgreeWithTheLibrary(t *testing.T) {
	const documents = 30_000
	g, direct := generator{rand.New(rand.NewPCG(1, 2)), fragments()}, 0
	for range documents {
		if agrees(t, g.document(t)) {
			direct++
		}
	}
	if direct < documents/5 {
		t.Errorf("only %d of %d documents were converted directly", direct, documents)
	}
}

func TestEveryPairOfFragmentsAgreesWithTheLibrary(t *testing.T) {
	for _, form := range []string{"a: %s\n", "%s: a\n", "- %s\n", "a: \"%s\"\n", "a: |\n %s\n"} {
		for _, first := range fragments() {
			for _, second := range fragments() {
				agrees(t, fmt.Appendf(nil, form, first+second))
			}
		}
	}
}

func TestTheRestIsLeftToTheLibrary(t *testing.T) {
	for _, document := range []string{
		"", "a", "a: &x 1\nb: *x\n", "a: 1\na: 2\n", "a: 1.50\n", "a: [\n", "a: b: c\n", "a: .nan\n",
		strings.Repeat("k", 1025) + ": a\n", strings.Repeat("- ", 10_001) + "a\n",
	} {
		got, err := Convert([]byte(document))
		want, wantErr := yaml.YAMLToJSON([]byte(document))
		if !bytes.Equal(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Errorf("%.40q gives %.40s, error %v; want %.40s, error %v", document, got, err, want, wantErr)
		}
	}
}

func FuzzAgreesWithTheLibrary(f *testing.F) {
	f.Add([]byte(printed))
	f.Fuzz(func(t *testing.T, document []byte) { agrees(t, document) })
}

func BenchmarkConvert(b *testing.B) {
	for name, convert := range map[string]func([]byte) ([]byte, error){"direct": Convert, "library": yaml.YAMLToJSON} {
		b.Run(name, func(b *testing.B) {
			document := []byte(printed)
			b.SetBytes(int64(len(document)))
			for b.Loop() {
				if _, err := convert(document); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
