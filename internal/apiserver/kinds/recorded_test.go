package kinds_test

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/kube/release"
)

var (
	record   = flag.String("record", "", "rewrite the .want files from the API server in this kubeconfig `file`")
	messages = flag.Bool("messages", false, "compare the wording of errors too")
)

// A script creates an object and then takes steps with it. testdata/README.md describes the format.
type script struct {
	Name   string `json:"name"`
	Object object `json:"object"`
	Steps  []step `json:"steps"`
}

// TestRecorded compares Kinship's answers to testdata/*.yaml with those that Kubernetes gave.
func TestRecorded(t *testing.T) {
	files, err := filepath.Glob("testdata/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scripts in testdata: %v", err)
	}
	server := connect(t, serverConfig(t))
	for _, file := range files {
		stem := strings.TrimSuffix(file, ".yaml")
		t.Run(filepath.Base(stem), func(t *testing.T) { playFile(t, server, file, stem+".want") })
	}
}

// TestGatesOn compares the two with the feature gates of later releases switched on.
func TestGatesOn(t *testing.T) {
	text, err := os.ReadFile("testdata/gates.txt")
	if err != nil {
		t.Fatal(err)
	}
	gates := strings.Fields(strings.ReplaceAll(string(text), "\n", "=true\n"))
	server := connect(t, serverConfig(t, kinship.WithFeatureGates(gates...),
		kinship.WithRuntimeConfig("admissionregistration.k8s.io/v1beta1=true", "certificates.k8s.io/v1beta1=true")))
	t.Run("gated", func(t *testing.T) { playFile(t, server, "testdata/gated.yaml", "testdata/gated.on.want") })
	t.Run("beta", func(t *testing.T) { playFile(t, server, "testdata/beta/kinds.yaml", "testdata/beta/kinds.want") })
}

func playFile(t *testing.T, server server, file, wantFile string) {
	t.Helper()
	var got strings.Builder
	for _, s := range readScripts(t, file) {
		got.WriteString(play(t, server, s))
	}
	if *record == "" {
		compare(t, wantFile, got.String())
	} else if err := os.WriteFile(wantFile, []byte(got.String()), 0o644); err != nil {
		t.Fatal(err)
	}
}

func startCluster(t *testing.T, rel release.Release, options ...kinship.Option) *rest.Config {
	t.Helper()
	cluster, err := kinship.Start(t.Context(), append(options, kinship.WithKubernetesVersion(rel.String()), kinship.WithControllers())...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := cluster.Stop(); err != nil {
			t.Error(err)
		}
	})
	return cluster.Config()
}

func serverConfig(t *testing.T, options ...kinship.Option) *rest.Config {
	t.Helper()
	if *record == "" {
		return startCluster(t, release.Oldest(), options...)
	}
	config, err := clientcmd.BuildConfigFromFlags("", *record)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func readScripts(t *testing.T, file string) []script {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var scripts []script
	if err := yaml.UnmarshalStrict(text, &scripts); err != nil {
		t.Fatalf("%s: %v", file, err)
	}
	return scripts
}

var wording = regexp.MustCompile(`(?m)  # .*$`)

// compare reports each step whose answer is not the recorded one.
func compare(t *testing.T, wantFile, got string) {
	t.Helper()
	want, err := os.ReadFile(wantFile)
	if err != nil {
		t.Fatal(err)
	}
	wantSteps, gotSteps := splitSteps(string(want)), splitSteps(got)
	if len(wantSteps) != len(gotSteps) {
		t.Fatalf("%s has %d steps, but %d were taken: record it again", wantFile, len(wantSteps), len(gotSteps))
	}
	var scriptName string
	for i, want := range wantSteps {
		got := gotSteps[i]
		if strings.HasPrefix(want, "== ") {
			scriptName = want
		}
		if want == got || !*messages && wording.ReplaceAllString(want, "") == wording.ReplaceAllString(got, "") {
			continue
		}
		wantLines, gotLines := strings.Split(want, "\n"), strings.Split(got, "\n")
		t.Errorf("%s: %s (-Kubernetes +Kinship)\n%s", scriptName, wantLines[0], differingLines(wantLines, gotLines))
	}
}

// differingLines is terser than a diff, which repeats the context and may cut a line in two.
func differingLines(want, got []string) string {
	var out strings.Builder
	write := func(sign string, lines, others []string) {
		known := map[string]bool{}
		for _, line := range others {
			known[comparedPart(line)] = true
		}
		for _, line := range lines {
			if !known[comparedPart(line)] {
				out.WriteString(sign + line + "\n")
			}
		}
	}
	write("-", want, got)
	write("+", got, want)
	if out.Len() == 0 {
		return cmp.Diff(want, got)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

func comparedPart(line string) string {
	if *messages {
		return line
	}
	return wording.ReplaceAllString(line, "")
}

// splitSteps cuts a transcript before each line that is not indented.
func splitSteps(transcript string) []string {
	var steps []string
	for line := range strings.SplitSeq(transcript, "\n") {
		if strings.HasPrefix(line, " ") && len(steps) > 0 {
			steps[len(steps)-1] += "\n" + line
		} else if line != "" {
			steps = append(steps, line)
		}
	}
	return steps
}
