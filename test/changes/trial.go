package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/yaml"
)

// A trial is one chart, with the commands that install and change it.
type trial struct {
	*chart
	dir string
	env []string
	// install comes first. Each act is planned, and then done.
	install []string
	acts    []act
}

// An act is a real command, and the arguments of its plan.
type act struct {
	what          string
	command, plan []string
}

func helmTrial(name string, seed uint64) *trial {
	c := randomChart(name, rand.New(rand.NewPCG(seed, 1)), true)
	t := &trial{chart: c, env: []string{"HELM_DRIVER=" + pick(c, "secret", "secret", "configmap")}}
	// Without server-side apply, Helm merges as Helm 3 does.
	t.install = []string{"helm", "install", name, "old", "-n", name, pick(c, "--server-side=true", "--server-side=false")}
	release := []string{"--release", name, "-n", name}
	upgrade := strings.Fields(pick(c, "", "", "", "--no-hooks"))
	uninstall := strings.Fields(pick(c, "", "", "", "--no-hooks", "--keep-history", "--cascade=foreground", "--cascade=orphan"))
	t.acts = []act{
		{"helm upgrade", append([]string{"helm", "upgrade", name, "new", "-n", name}, upgrade...),
			slices.Concat(release, upgrade, []string{"--to", "rendered.yaml"})},
		{"helm uninstall", append([]string{"helm", "uninstall", name, "-n", name}, uninstall...), slices.Concat(release, uninstall)},
	}
	return t
}

func kubectlTrial(name string, seed uint64) *trial {
	c := randomChart(name, rand.New(rand.NewPCG(seed, 2)), false)
	t := &trial{chart: c, env: []string{"KUBECTL_APPLYSET=true"}}
	set := []string{"--prune", "-l", "set=" + name}
	switch c.IntN(4) {
	case 0:
		for _, kind := range []string{"core/v1/ConfigMap", "core/v1/ServiceAccount", "apps/v1/StatefulSet", "storage.k8s.io/v1/StorageClass",
			"apiextensions.k8s.io/v1/CustomResourceDefinition"} {
			set = append(set, "--prune-allowlist="+kind)
		}
	case 1, 2:
		set = []string{"--prune", "--applyset", pick(c, "", "configmap/") + name + "-parent", "-n", name}
	}
	// An ApplySet needs -n, and then kubectl accepts no other namespace.
	elsewhere := func(obj object) bool { return obj.GetNamespace() != "" && obj.GetNamespace() != name }
	if slices.Contains(set, "-n") {
		c.old, c.new = slices.DeleteFunc(c.old, elsewhere), slices.DeleteFunc(c.new, elsewhere)
	}
	for _, obj := range slices.Concat(c.old, c.new) {
		if !elsewhere(obj) {
			obj.SetNamespace(name)
		}
	}
	t.install = append([]string{"kubectl", "apply", "-f", "old/templates/all.yaml"}, set...)
	set = append(set, pick(c, "--cascade=background", "--cascade=background", "--cascade=foreground", "--cascade=orphan"))
	t.acts = []act{{"kubectl apply --prune", append([]string{"kubectl", "apply", "-f", "new/templates/all.yaml"}, set...),
		append(slices.Clone(set), "--to", "new/templates/all.yaml")}}
	return t
}

// run returns what a command prints. Its error has what the command printed to standard error.
func (t *trial) run(ctx context.Context, words ...string) ([]byte, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = t.dir, append(os.Environ(), t.env...), &stderr
	output, err := cmd.Output()
	if err != nil {
		return output, fmt.Errorf("%s: %w: %.600s", strings.Join(words, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return output, nil
}

func toYAML(objects []object) []byte {
	var text []byte
	for _, obj := range objects {
		document, err := yaml.Marshal(obj.Object)
		if err != nil {
			panic(err) // The object came from YAML.
		}
		text = append(append(text, "---\n"...), document...)
	}
	return text
}

func (t *trial) write() error {
	files := map[string][]byte{}
	for revision, objects := range map[string][]object{"old": t.old, "new": t.new} {
		files[revision+"/Chart.yaml"] = []byte("{apiVersion: v2, name: random, version: 1.0.0}")
		files[revision+"/templates/all.yaml"] = toYAML(objects)
		if len(t.crds) > 0 {
			files[revision+"/crds/all.yaml"] = toYAML(t.crds)
		}
	}
	if len(t.moved) > 0 {
		files["new/crds/moved.yaml"] = toYAML(t.moved)
	}
	for name, content := range files {
		path := filepath.Join(t.dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
			return err
		}
	}
	return nil
}

// prepare installs the old revision, and does what others do beside it.
func (t *trial) prepare(ctx context.Context, l *lab) error {
	if err := errors.Join(t.write(), l.create(ctx, t.name, t.setup)); err != nil {
		return err
	}
	if _, err := t.run(ctx, t.install...); err != nil {
		return err
	}
	for _, owner := range t.owners {
		if live, err := l.get(ctx, t.name, owner); err == nil {
			dependent := t.object("v1", "ConfigMap", "")
			dependent.SetNamespace(live.GetNamespace())
			dependent.set("metadata.ownerReferences", fmt.Sprintf("[{apiVersion: %s, kind: %s, name: %s, uid: %q}]",
				live.GetAPIVersion(), live.GetKind(), live.GetName(), live.GetUID()))
			t.others = append(t.others, dependent)
		}
	}
	for _, obj := range t.annotated {
		if err := l.patch(ctx, t.name, obj, fmt.Sprintf(`{"metadata": {"annotations": {%q: "keep"}}}`, policy)); err != nil {
			return err
		}
	}
	if err := l.create(ctx, t.name, t.others); err != nil || !t.forHelm {
		return err
	}
	rendered, err := t.run(ctx, "helm", "template", t.name, "new", "-n", t.name, "--is-upgrade", fmt.Sprint("--include-crds=", t.oneIn(2)))
	return errors.Join(err, os.WriteFile(filepath.Join(t.dir, "rendered.yaml"), rendered, 0o600))
}

// answer is what kinship plan -o json prints.
type answer struct {
	Deleted, Stuck, Orphaned, Later []struct {
		UID  string
		Race []string
	}
	Warnings []struct{ Code, Reason string }
}

func (t *trial) plan(ctx context.Context, kinship string, args ...string) (*answer, error) {
	output, err := t.run(ctx, slices.Concat([]string{kinship, "plan", "-o", "json"}, args)...)
	if err != nil {
		return nil, err
	}
	planned := &answer{}
	return planned, json.Unmarshal(output, planned)
}

// retry repeats a request until a new kind is served, or a new namespace has its ServiceAccount.
func retry(ctx context.Context, request func() error) (last error) {
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		last = request()
		return last == nil, nil
	})
	return last
}
