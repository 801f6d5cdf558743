package outcome_test

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"kinship.dev/kinship/internal/analysis/outcome"
)

// world builds the state of one run, with random values of its own.
type world struct {
	*rand.Rand
	outcome.State
}

func (w *world) word(length int) string {
	letters := make([]byte, length)
	for i := range letters {
		letters[i] = "bcdfghjklmnpqrstvwxz"[w.IntN(20)]
	}
	return string(letters)
}

func (w *world) add(format string, args ...any) *outcome.Object {
	var body unstructured.Unstructured
	if err := yaml.Unmarshal(fmt.Appendf(nil, format, args...), &body); err != nil {
		panic(err)
	}
	body.SetUID(types.UID(fmt.Sprintf("%08x-0000-4000-8000-%012x", w.Uint32(), w.Uint32())))
	obj := &outcome.Object{Kind: body.GroupVersionKind().GroupKind(), Object: &body, Born: 1}
	obj.JSON = func() []byte {
		text, _ := body.MarshalJSON()
		return text
	}
	w.Objects = append(w.Objects, obj)
	return obj
}

func (w *world) secret(name, value string) *outcome.Object {
	return w.add(`{apiVersion: v1, kind: Secret, metadata: {name: %s}, data: {value: %q}}`,
		name, base64.StdEncoding.EncodeToString([]byte(value)))
}

func (w *world) pod(owner *outcome.Object) *outcome.Object {
	return w.add(`{apiVersion: v1, kind: Pod, metadata: {name: db-%s, generateName: db-, ownerReferences: [{name: db, uid: %s}]},
  spec: {volumes: [{name: token-%s}]}, status: {podIP: 10.244.%d.%d}}`, w.word(5), owner.GetUID(), w.word(5), w.IntN(9), w.IntN(250))
}

func set(obj *outcome.Object, value any, path ...string) {
	if err := unstructured.SetNestedField(obj.Object.(*unstructured.Unstructured).Object, value, path...); err != nil {
		panic(err)
	}
}

// run has a database whose first claim was replaced in step 2.
type run struct {
	*world
	db, pod, oldClaim, claim, url, node *outcome.Object
}

func newRun(seed uint64) run {
	r := run{world: &world{Rand: rand.New(rand.NewPCG(seed, 1))}}
	generation := 1 + r.IntN(9)
	r.db = r.add(`{apiVersion: example.com/v1, kind: Database, metadata: {name: db, generation: %d},
  status: {phase: Ready, observedGeneration: %[1]d, at: "2026-01-02T03:04:%02dZ", since: %d}}`,
		generation, r.IntN(60), 1790000000+r.IntN(3))
	r.pod = r.world.pod(r.db)
	set(r.db, r.pod.GetName(), "status", "leader")
	set(r.db, []any{"a", "b"}, "status", "members")
	if r.IntN(2) == 0 {
		set(r.db, []any{"b", "a"}, "status", "members")
	}
	const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, labels: {for: %s}}}`
	r.oldClaim = r.add(claim, r.db.GetUID())
	r.oldClaim.Gone, r.oldClaim.Died = true, 2
	r.claim = r.add(claim, r.db.GetUID())
	r.claim.Born = 2
	r.node = r.add(`{apiVersion: v1, kind: Node, metadata: {name: node-1}, status: {volumesInUse: [disk]}}`)
	password := r.word(12)
	r.secret("password", password)
	r.url = r.secret("url", "postgres://root:"+password+"@db")
	r.secret("token-"+r.word(4)+"-"+r.word(7), r.word(20))
	return r
}

func learn(t *testing.T, ignore ...string) *outcome.Baseline {
	t.Helper()
	baseline, err := outcome.Learn([]outcome.State{newRun(1).State, newRun(2).State, newRun(3).State}, ignore)
	if err != nil {
		t.Fatal(err)
	}
	return baseline
}

func TestWhatVariesByItselfIsNoDifference(t *testing.T) {
	baseline := learn(t)
	for seed := range uint64(200) {
		if found := baseline.Compare(newRun(100+seed).State, outcome.Unstable{}); len(found) > 0 {
			t.Fatalf("seed %d: %+v", seed, found)
		}
	}
}

func TestEachHarmIsNamed(t *testing.T) {
	without := func(r run, obj *outcome.Object) {
		r.Objects = slices.DeleteFunc(r.Objects, func(other *outcome.Object) bool { return other == obj })
	}
	for name, test := range map[string]struct {
		change func(run)
		want   string
	}{
		"a second Pod": {func(r run) { r.world.pod(r.db) }, "leaked Pod"},
		"a leak, and not its dependent too": {func(r run) {
			r.world.pod(r.add(`{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}}`))
		}, "leaked ConfigMap"},
		"a Pod made and killed":           {func(r run) { r.world.pod(r.db).Gone = true }, "lost Pod"},
		"a child of an owner that's gone": {func(r run) { pod := r.world.pod(r.db); pod.Gone, pod.Stillborn = true, true }, ""},
		"a missing Secret":                {func(r run) { without(r, r.url) }, "lost Secret"},
		"a claim that was not replaced":   {func(r run) { without(r, r.claim); r.oldClaim.Gone = false }, "kept PersistentVolumeClaim"},
		"a claim never made, nor needed":  {func(r run) { without(r, r.oldClaim) }, ""},
		"a finalizer that stays": {func(r run) {
			set(r.claim, "2026-01-02T03:04:05Z", "metadata", "deletionTimestamp")
		}, "stuck PersistentVolumeClaim"},
		"another password": {func(r run) {
			without(r, r.url)
			r.secret("url", "postgres://root:"+r.word(12)+"@db")
		}, "unequal Secret data.value"},
		"an empty password": {func(r run) { set(r.url, "", "data", "value") }, "changed Secret data.value"},
		"another phase":     {func(r run) { set(r.db, "Failed", "status", "phase") }, "changed Database.example.com status.phase"},
		"a member twice": {func(r run) {
			set(r.db, []any{"a", "b", "b"}, "status", "members")
		}, "changed Database.example.com status.members[]"},
		"a condition that has recovered": {func(r run) {
			set(r.db, []any{map[string]any{"type": "Degraded", "status": "False", "reason": "Retried"}}, "status", "conditions")
		}, ""},
		"a condition that has not": {func(r run) {
			set(r.db, []any{map[string]any{"type": "Degraded", "status": "True"}}, "status", "conditions")
		}, "changed Database.example.com status.*[*].*; changed Database.example.com status.*[*].status"},
		"a Secret's copy of itself": {func(r run) {
			r.url.SetAnnotations(map[string]string{"applied": "postgres"})
		}, "changed Secret metadata.*.*"},
		"a Pod on another node": {func(r run) { set(r.node, []any{}, "status", "volumesInUse") }, ""},
		"an unseen generation":  {func(r run) { r.db.SetGeneration(10) }, "changed Database.example.com status.*"},
		"the UID of another": {func(r run) {
			r.claim.SetLabels(map[string]string{"for": string(r.oldClaim.GetUID())})
		}, "changed PersistentVolumeClaim metadata.labels.for"},
	} {
		r := newRun(7)
		test.change(r)
		var keys []string
		for _, d := range learn(t).Compare(r.State, outcome.Unstable{}) {
			if keys = append(keys, d.Key); strings.Contains(d.Detail, "postgres") {
				t.Errorf("%s: a Secret's value is shown: %s", name, d.Detail)
			}
		}
		if got := strings.Join(keys, "; "); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestIgnoredFieldsAndObjectsAreNotCompared(t *testing.T) {
	r := newRun(7)
	set(r.db, "Failed", "status", "phase")
	r.world.pod(r.db)
	if found := learn(t, "Database/*/*:status.phase", "Pod//db-*").Compare(r.State, outcome.Unstable{}); len(found) > 0 {
		t.Errorf("%+v", found)
	}
}

func TestRunsWithDifferentObjectsTeachNothing(t *testing.T) {
	r := newRun(2)
	r.world.pod(r.db)
	if _, err := outcome.Learn([]outcome.State{newRun(1).State, r.State}, nil); err == nil || !strings.Contains(err.Error(), "Pod//db-") {
		t.Errorf("the error is %v", err)
	}
}

func TestANewTimeAloneIsNoChange(t *testing.T) {
	db, ignore := newRun(1).db, outcome.Ignore{}
	before := ignore.Fingerprint(db)
	set(db, "2027-01-02T03:04:05.5+01:00", "status", "at")
	later := ignore.Fingerprint(db)
	set(db, "Failed", "status", "phase")
	if later != before || ignore.Fingerprint(db) == before {
		t.Error("the fingerprint must follow the phase, and not the time")
	}
}

func TestAnUnstableObjectHidesNoOtherDifference(t *testing.T) {
	const configMap = `{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}}`
	baseline, r := learn(t), newRun(7)
	r.add(configMap, "report")
	unstable := outcome.Unstable{}.With(baseline.Compare(r.State, outcome.Unstable{}))
	set(r.db, "Failed", "status", "phase")
	if found := baseline.Compare(r.State, unstable); len(found) != 1 || found[0].Field != "status.phase" {
		t.Errorf("want only the phase: %+v", found)
	}
	r.add(configMap, "orphan")
	if found := baseline.Compare(r.State, unstable); len(found) != 1 || found[0].Object != "ConfigMap//orphan" {
		t.Errorf("want only the second ConfigMap: %+v", found)
	}
}
