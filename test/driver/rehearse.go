package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// rehearseCommand is the argument with which the driver runs itself inside `kinship run --from DUMP`.
const rehearseCommand = "--rehearse-delete"

// recordedDelete is an entry under "plan" in a dump's expect.json: a delete, and what it did on Kubernetes.
type recordedDelete struct {
	Target, Namespace, Cascade string
	outcome
}

// outcome lists objects as Kind/namespace/name.
type outcome struct{ Deleted, Orphaned, Stuck []string }

func (o outcome) String() string {
	sorted := func(names []string) []string { return slices.Sorted(slices.Values(names)) }
	return fmt.Sprintf("  deleted: %q\n  orphaned: %q\n  stuck: %q", sorted(o.Deleted), sorted(o.Orphaned), sorted(o.Stuck))
}

// loadRehearsals returns a case for each delete that was recorded for a dump. A staged dump was never a real cluster, so it has none.
func loadRehearsals(_ *workspace, file string) ([]testCase, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var expect struct {
		Staged bool
		From   string
		Plan   []recordedDelete
	}
	if err := json.Unmarshal(content, &expect); err != nil || expect.Staged {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	var cases []testCase
	for _, d := range expect.Plan {
		if d.Deleted == nil || d.Orphaned == nil || d.Stuck == nil {
			return nil, fmt.Errorf(`the plan for %s needs "deleted", "orphaned" and "stuck", unless the dump is "staged"`, d.Target)
		}
		encoded, err := json.Marshal(d)
		if err != nil {
			return nil, err
		}
		cases = append(cases, testCase{
			command:      []string{self, rehearseCommand, string(encoded)},
			kinshipFlags: []string{"--from", filepath.Join(filepath.Dir(file), cmp.Or(expect.From, "cluster.yaml"))},
		})
	}
	return cases, nil
}

// rehearse repeats a recorded delete with kubectl, and fails unless it has the recorded outcome.
func rehearse(encoded string) error {
	var d recordedDelete
	if err := json.Unmarshal([]byte(encoded), &d); err != nil {
		return err
	}
	before, err := listObjects()
	if err != nil {
		return err
	}
	wait := "--timeout=60s"
	if len(d.Stuck) > 0 {
		wait = "--wait=false"
	}
	if _, err := kubectl("delete", d.Target, "--namespace", cmp.Or(d.Namespace, "default"), "--cascade="+d.Cascade, wait); err != nil {
		return err
	}
	check := func() error {
		after, err := listObjects()
		if err != nil {
			return err
		}
		if got := outcomeOf(before, after); got.String() != d.String() {
			return fmt.Errorf("delete %s: want\n%s\ngot\n%s", d.Target, d.outcome, got)
		}
		return nil
	}
	for deadline := time.Now().Add(30 * time.Second); check() != nil && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
	}
	time.Sleep(500 * time.Millisecond) // The cascade must also stop there.
	return check()
}

type object struct {
	Kind     string
	Metadata struct {
		UID, Namespace, Name, DeletionTimestamp string
		OwnerReferences                         []struct{}
	}
}

func outcomeOf(before, after map[string]object) outcome {
	var o outcome
	for uid, was := range before {
		name := was.Kind + "/" + was.Metadata.Namespace + "/" + was.Metadata.Name
		is, exists := after[uid]
		switch {
		case !exists:
			o.Deleted = append(o.Deleted, name)
		case is.Metadata.DeletionTimestamp != "":
			o.Stuck = append(o.Stuck, name)
		case len(is.Metadata.OwnerReferences) < len(was.Metadata.OwnerReferences):
			o.Orphaned = append(o.Orphaned, name)
		}
	}
	return o
}

// listObjects returns everything in the cluster but Events, by UID.
func listObjects() (map[string]object, error) {
	served, err := kubectl("api-resources", "--verbs=list,delete", "-o", "name")
	if err != nil {
		return nil, err
	}
	resources := slices.DeleteFunc(strings.Fields(served), func(name string) bool { return strings.HasPrefix(name, "events") })
	listed, err := kubectl("get", strings.Join(resources, ","), "--all-namespaces", "-o", "json")
	if err != nil {
		return nil, err
	}
	var list struct{ Items []object }
	if err := json.Unmarshal([]byte(listed), &list); err != nil {
		return nil, err
	}
	objects := map[string]object{}
	for _, obj := range list.Items {
		objects[obj.Metadata.UID] = obj
	}
	return objects, nil
}

func kubectl(args ...string) (string, error) {
	return output(command(context.Background(), append([]string{"kubectl"}, args...)...))
}
