package change_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"kinship.dev/kinship/internal/analysis/change"
	"kinship.dev/kinship/internal/analysis/plan"
	"kinship.dev/kinship/internal/analysis/snapshot"
)

const (
	mounts    = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}],"
	protected = "finalizers: [kubernetes.io/pvc-protection]"
	held      = "stuck data; later pv-data; warns data-loss"
)

// onlyLosses drops the notes, and the warnings other than data-loss and race.
func onlyLosses(p *plan.Plan, err error) (*plan.Plan, error) {
	if err == nil {
		p.Notes = nil
		p.Warnings = slices.DeleteFunc(p.Warnings, func(w plan.Warning) bool { return w.Code != plan.DataLoss && w.Code != plan.Race })
	}
	return p, err
}

// running returns a workload that mounts the PVC data, with its ready Pods.
func running(web item, replicas int) []item {
	owner, items := web, []item{web, {kind: "Node", name: "node"}}
	if web.kind == "Deployment" {
		owner = item{kind: "ReplicaSet", name: "web-a", body: web.body}.under(web)
		items = append(items, owner)
	}
	for i := range replicas {
		items = append(items, item{kind: "Pod", name: fmt.Sprint("web-", i), body: "spec: {nodeName: node, " + mounts +
			" containers: [{name: c, image: i}]}, status: {conditions: [{type: Ready, status: 'True'}]}"}.under(owner))
	}
	return items
}

func TestARolloutFreesAPrunedPVC(t *testing.T) {
	const (
		edited  = mounts + " hostname: other,"
		freed   = "deleted data pv-data web-0; recreated web-0; warns data-loss"
		emptied = "deleted data pv-data web-0; warns data-loss"
		raced   = freed + " race"
		both    = "deleted data pv-data web-0 web-1; recreated web-0 web-1; warns data-loss race"
		shrunk  = "deleted data pv-data web-0 web-1; recreated web-0; warns data-loss race"

		rolling, updating = "strategy: {rollingUpdate: {%s}},", "updateStrategy: {rollingUpdate: {%s}},"
		onDelete, two     = "updateStrategy: {type: OnDelete},", "replicas: 2,"
	)
	for name, c := range map[string]struct {
		kind            string
		pods            int
		spec, pod, want string
	}{
		"a Deployment":           {"Deployment", 1, "", "", freed},
		"a StatefulSet":          {"StatefulSet", 1, "", "", freed},
		"a DaemonSet":            {"DaemonSet", 1, "", "", freed},
		"a ReplicaSet":           {"ReplicaSet", 1, "", "", held},
		"a pause":                {"Deployment", 1, "paused: true,", "", held},
		"OnDelete":               {"StatefulSet", 1, onDelete, "", held},
		"a scale to zero":        {"Deployment", 1, "replicas: 0,", mounts, emptied},
		"a paused scale to zero": {"Deployment", 1, "replicas: 0, paused: true,", mounts, emptied},
		"a ReplicaSet of zero":   {"ReplicaSet", 1, "replicas: 0,", mounts, emptied},
		"other nodes":            {"DaemonSet", 1, onDelete, "nodeSelector: {a: b},", emptied},
		"other nodes, mounted":   {"DaemonSet", 1, onDelete, "nodeSelector: {a: b}, " + mounts, emptied + " race"},
		"a partition": {
			"StatefulSet", 2, two + fmt.Sprintf(updating, "partition: 1"), "",
			"deleted web-1; stuck data; later pv-data; recreated web-1; warns data-loss",
		},

		"still mounted, and unchanged":           {"Deployment", 1, "strategy: {type: Recreate},", mounts, held},
		"still mounted by the same set":          {"StatefulSet", 1, "", mounts, held},
		"still mounted, by default":              {"Deployment", 1, "", edited, held},
		"still mounted, with Recreate":           {"Deployment", 2, two + "strategy: {type: Recreate},", edited, both},
		"still mounted, with no surge":           {"Deployment", 1, fmt.Sprintf(rolling, "maxSurge: 0"), edited, raced},
		"still mounted, and one must stay":       {"Deployment", 2, two + fmt.Sprintf(rolling, "maxUnavailable: 99%"), edited, held},
		"still mounted, and none must stay":      {"Deployment", 2, two + fmt.Sprintf(rolling, "maxUnavailable: 2"), edited, both},
		"still mounted by a set of one":          {"StatefulSet", 1, "", edited, raced},
		"still mounted by a set of two":          {"StatefulSet", 2, two, edited, held},
		"still mounted by a set that shrinks":    {"StatefulSet", 2, "replicas: 1,", edited, shrunk},
		"still mounted, and 75% of a set of two": {"StatefulSet", 2, two + fmt.Sprintf(updating, "maxUnavailable: 75%"), edited, held},
		"still mounted, with OnDelete":           {"StatefulSet", 1, onDelete, edited, held},
		"still mounted on one node":              {"DaemonSet", 1, "", edited, raced},
		"still mounted on two nodes":             {"DaemonSet", 2, "", edited, held},
		"still mounted, and all nodes at once":   {"DaemonSet", 2, fmt.Sprintf(updating, "maxUnavailable: 51%"), edited, both},
		"still mounted, and a node surges":       {"DaemonSet", 1, fmt.Sprintf(updating, "maxSurge: 1, maxUnavailable: 0"), edited, held},
	} {
		t.Run(name, func(t *testing.T) {
			web := workload(c.kind, "web", "", mounts)
			items := append(running(web, c.pods), release{manifest: []item{web, claim("data")}}.record(t),
				claim("data").with(protected), volume("data", "Delete"))
			check(t, items, c.want, func(snap *snapshot.Snapshot) (*plan.Plan, error) {
				return onlyLosses(change.Upgrade(snap, change.Helm{Name: "r"}, manifests(t, workload(c.kind, "web", c.spec, c.pod))))
			})
		})
	}
}

func TestARolloutFreesThePrunedPVCOfAClaimTemplate(t *testing.T) {
	db, data := database("replicas: 2,", "Retain"), claim("data-db-0")
	pod := item{kind: "Pod", name: "db-0", body: "spec: {nodeName: node, " + strings.Replace(mounts, "data", data.name, 1) + "}"}
	items := []item{release{manifest: []item{db, data}}.record(t), db, pod.under(db), data.with(protected), volume(data.name, "Delete")}
	const want = "deleted data-db-0 db-0 pv-data-db-0; recreated db-0; warns data-loss race"
	check(t, items, want, func(snap *snapshot.Snapshot) (*plan.Plan, error) {
		return onlyLosses(change.Upgrade(snap, change.Helm{Name: "r"}, manifests(t, db.edited("image: i", "image: j"))))
	})
}

func TestAHooksPodHoldsAPVC(t *testing.T) {
	const (
		freed = "deleted data pv-data; warns data-loss"
		rerun = "deleted backup backup-1; stuck data; later pv-data; recreated backup"
	)
	pod := item{kind: "Pod", name: "backup", body: "spec: {" + mounts + "}"}
	job := item{kind: "Job", name: "backup", body: "spec: {template: {" + pod.body + "}}"}
	finished := item{kind: "Pod", name: "backup-1", body: "status: {phase: Succeeded}, spec: {nodeName: node, " + mounts + "}"}.under(job)
	namespace := item{kind: "Namespace", name: "ns"}
	for name, c := range map[string]struct {
		hook          item
		when, policy  string
		live, release []item
		want          string
	}{
		"a Pod":              {hook: pod, when: "pre", want: held},
		"a Job":              {hook: job, when: "pre", policy: "hook-failed", want: held},
		"a Job that reruns":  {job, "pre", "", []item{job, finished}, nil, rerun},
		"hook-succeeded":     {hook: job, when: "pre", policy: "hook-succeeded", want: freed},
		"a TTL":              {hook: job.edited("{", "{ttlSecondsAfterFinished: 9, "), when: "pre", want: freed},
		"too late":           {hook: job, when: "post", want: freed},
		"before and after":   {hook: job, when: "pre post", want: freed},
		"another namespace":  {hook: job.with("namespace: far"), when: "pre", want: freed},
		"also in a manifest": {hook: job, when: "pre", release: []item{job}, want: freed},
		"its namespace goes": {job, "pre", "", []item{namespace}, []item{namespace}, "deleted data ns other pv-data"},
	} {
		for _, action := range []string{"upgrade", "delete"} {
			t.Run(name+"/"+action, func(t *testing.T) {
				events := strings.ReplaceAll(c.when, " ", "-"+action+",") + "-" + action
				stored, annotations := hook(c.hook, "", strings.Fields(c.policy)...), "helm.sh/hook: '"+events+"'"
				stored["events"] = strings.Split(events, ",")
				if c.policy != "" {
					annotations += ", helm.sh/hook-delete-policy: " + c.policy
				}
				manifest := append([]item{claim("data")}, c.release...)
				record := release{manifest: manifest, hooks: []map[string]any{stored}, namespace: "flux"}.record(t)
				// The other Job shows that a snapshot file has all Jobs.
				items := append([]item{record, claim("data").with(protected), volume("data", "Delete"), {kind: "Job", name: "other"}}, c.live...)
				want := strings.TrimSuffix(c.want, "; warns data-loss") + "; warns data-loss"
				check(t, items, want, func(snap *snapshot.Snapshot) (*plan.Plan, error) {
					if action == "delete" {
						return onlyLosses(change.Uninstall(snap, change.Helm{Name: "r", KeepHistory: true}))
					}
					return onlyLosses(change.Upgrade(snap, change.Helm{Name: "r"}, manifests(t, c.hook.annotated(annotations))))
				})
			})
		}
	}
}

func TestAHookWhoseMountsWereNotSavedHoldsNothing(t *testing.T) {
	const old = `kinship.dev/summary: '{"manifest": [{"kind": "PersistentVolumeClaim", "name": "data"}],
  "release": {"namespace": "ns", "hooks": [{"kind": "Pod", "name": "backup", "events": ["pre-delete"]}]}}'`
	record := release{}.record(t).edited("release: ", "other: ").annotated(old)
	snap := cluster(t, record, claim("data").with(protected), volume("data", "Delete"))
	if got := summary(change.Uninstall(snap, change.Helm{Name: "r"})); got != "deleted data pv-data r.v0; warns data-loss delete-hook" {
		t.Errorf("got %s", got)
	}
}

// backup returns a Job hook that mounts the PVC data.
func backup(events string) item {
	return item{kind: "Job", name: "backup", body: "spec: {template: {spec: {" + mounts + "}}}"}.annotated("helm.sh/hook: '" + events + "'")
}

func TestALaterHookOfTheSameNameFreesThePVC(t *testing.T) {
	items := []item{release{manifest: []item{claim("data")}}.record(t), claim("data").with(protected), volume("data", "Delete")}
	check(t, items, "deleted data pv-data; warns data-loss", func(snap *snapshot.Snapshot) (*plan.Plan, error) {
		return onlyLosses(change.Upgrade(snap, change.Helm{Name: "r"}, manifests(t, backup("post-upgrade"), backup("pre-upgrade"))))
	})
}

func TestAHookThatFluxRunsAgainToReinstallFreesThePVC(t *testing.T) {
	const reinstalls = "remediation: {strategy: uninstall, retries: -1}"
	data := claim("data")
	items := []item{
		{kind: "HelmRelease", name: "app", meta: ", namespace: ns", body: "spec: {releaseName: r, upgrade: {" + reinstalls + "}}"},
		release{manifest: []item{data}}.record(t), byFlux(data).with(protected), volume("data", "Delete"),
	}
	for events, want := range map[string]string{
		"pre-install,pre-upgrade": "deleted data pv-data r.v0; recreated data; warns data-loss",
		"pre-upgrade":             "deleted r.v0; stuck data; later pv-data; recreated data; warns data-loss",
	} {
		check(t, items, want, func(snap *snapshot.Snapshot) (*plan.Plan, error) {
			immutable := data.edited("Once", "Many")
			return onlyLosses(change.Sync(snap, snap.Get("app"), manifests(t, immutable, backup(events))))
		})
	}
}
