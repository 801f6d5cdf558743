package controlplane

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"

	"kinship.dev/kinship/internal/controlplane/controls"
	"kinship.dev/kinship/internal/controlplane/controls/text"
)

func startForControls(t *testing.T) (*Cluster, kubernetes.Interface) {
	c := ok(Start(t.Context(), DefaultConfig()))
	t.Cleanup(func() { check(t, c.Stop()) })
	return c, kubernetes.NewForConfigOrDie(c.Config())
}

// actAs returns a client for a user who has the rules in the namespace default.
func actAs(t *testing.T, c *Cluster, user string, rules ...rbacv1.PolicyRule) kubernetes.Interface {
	rbac, meta := kubernetes.NewForConfigOrDie(c.Config()).RbacV1(), metav1.ObjectMeta{Name: user}
	ok(rbac.Roles("default").Create(t.Context(), &rbacv1.Role{ObjectMeta: meta, Rules: rules}, metav1.CreateOptions{}))
	ok(rbac.RoleBindings("default").Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: meta, Subjects: []rbacv1.Subject{{Kind: "User", Name: user}}, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: user},
	}, metav1.CreateOptions{}))
	config := c.Config()
	config.Impersonate.UserName = user
	return kubernetes.NewForConfigOrDie(config)
}

func onConfigMaps(verbs ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: verbs}
}

func configMapNamed(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}
}

// postControl returns a control's status code, and its body or error.
func postControl(t *testing.T, as kubernetes.Interface, route, body string) (code int, answer string) {
	result := as.CoreV1().RESTClient().Post().AbsPath(controls.Prefix, route).Body([]byte(body)).Do(t.Context()).StatusCode(&code)
	if err := result.Error(); err != nil {
		return code, err.Error()
	}
	return code, string(ok(result.Raw()))
}

func TestControlsRefuseBadRequests(t *testing.T) {
	c, admin := startForControls(t)
	ok(admin.CoreV1().ConfigMaps("default").Create(t.Context(), configMapNamed("live"), metav1.CreateOptions{}))
	for _, test := range []struct {
		route, body string
		code        int
		want        string
	}{
		{"settle", "", 200, "{}"},
		{"settle", `{"client": "nobody", "timeout": "50ms"}`, 504, `"nobody" has made no request`},
		{"settle", `{"clients": "x"}`, 400, `unknown field "clients"`},
		{"clock/advance", `{"duration": "-1s"}`, 400, "cannot go back"},
		{"clock/advance", `{"duration": "soon"}`, 400, "invalid duration"},
		{"pod-scripts", `{"script": {"exit-code": "300"}}`, 400, "from 0 to 255"},
		{"nodes/absent/lose", "", 404, `"absent" not found`},
		{"leaks", `{"type": "cm", "name": "live"}`, 400, "is not being deleted"},
		{"leaks", `{"type": "cm", "name": "absent"}`, 400, `no cm named "absent"`},
	} {
		if code, answer := postControl(t, admin, test.route, test.body); code != test.code || !strings.Contains(answer, test.want) {
			t.Errorf("%s %s: got %d %s, want %d and %q", test.route, test.body, code, answer, test.code, test.want)
		}
	}

	ok(admin.RbacV1().ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "ann"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "ann"}},
		RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
	}, metav1.CreateOptions{}))
	if code, answer := postControl(t, actAs(t, c, "ann"), "settle", ""); code != http.StatusForbidden {
		t.Errorf("a user outside system:masters got %d %s", code, answer)
	}
}

func TestAStoredClusterKeepsItsClock(t *testing.T) {
	stored := startOn(t, startEtcd(t), false)
	code, answer := postControl(t, stored, "clock/advance", `{"duration": "1h"}`)
	if code != 400 || !strings.Contains(answer, "stored cluster") {
		t.Errorf("got %d %s", code, answer)
	}
}

func TestOnlyTheLeaderTakesControls(t *testing.T) {
	client := startEtcd(t)
	leader, follower := startOn(t, client, true), startOn(t, client, true)
	if code, answer := postControl(t, leader, "settle", ""); code != http.StatusOK {
		t.Errorf("the leader answered %d %s", code, answer)
	}
	if _, answer := postControl(t, follower, "settle", ""); !strings.Contains(answer, "does not lead") {
		t.Errorf("the follower answered %s", answer)
	}
}

func TestLeaksOfAnOwnerThatIsGone(t *testing.T) {
	_, admin := startForControls(t)
	maps := admin.CoreV1().ConfigMaps("default")
	for _, name := range []string{"older", "owner", "stray"} {
		ok(maps.Create(t.Context(), configMapNamed(name), metav1.CreateOptions{}))
	}
	check(t, maps.Delete(t.Context(), "owner", metav1.DeleteOptions{}))
	ok(maps.Create(t.Context(), configMapNamed("late"), metav1.CreateOptions{}))
	_, answer := postControl(t, admin, "leaks", `{"type": "ConfigMap", "name": "owner", "timeout": "1ms"}`)
	var found controls.Leaks
	check(t, json.Unmarshal([]byte(answer), &found))
	const want = `1ms after the delete of ConfigMap default/owner, the cluster still has 2 objects that should have gone:
- ConfigMap default/stray has no owner reference.
- ConfigMap default/late was created after the delete, and has no owner reference.
`
	if got := text.Leaks(found, time.Millisecond); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
	_, answer = postControl(t, admin, "leaks", `{"type": "configmaps", "name": "owner", "except": ["*/default/*"]}`)
	if !strings.Contains(answer, `"left":[]`) {
		t.Errorf("with exceptions, got %s", answer)
	}
}

func TestSettleWaitsForAClientThatReacts(t *testing.T) {
	c, admin := startForControls(t)
	maps := actAs(t, c, "operator", onConfigMaps("watch", "create")).CoreV1().ConfigMaps("default")
	ctx, stop := context.WithCancel(t.Context())
	changes, stopped := ok(maps.Watch(ctx, metav1.ListOptions{})), make(chan struct{})
	go func() {
		defer close(stopped)
		for change := range changes.ResultChan() {
			if added, _ := change.Object.(*corev1.ConfigMap); change.Type == watch.Added && added.Name[0] == 'x' && len(added.Name) < 20 {
				_, _ = maps.Create(ctx, configMapNamed(added.Name+"x"), metav1.CreateOptions{}) // The count below shows a failure.
			}
		}
	}()
	ok(admin.CoreV1().ConfigMaps("default").Create(ctx, configMapNamed("x"), metav1.CreateOptions{}))
	check(t, c.SettleWith(ctx, "operator", time.Second))
	if _, err := admin.CoreV1().ConfigMaps("default").Get(ctx, strings.Repeat("x", 20), metav1.GetOptions{}); err != nil {
		t.Errorf("the client had not finished: %v", err)
	}
	stop()
	<-stopped
}

func TestTheRequestReport(t *testing.T) {
	c, _ := startForControls(t)
	ctx, operator := t.Context(), actAs(t, c, "operator", onConfigMaps("create", "get", "update", "delete", "list"))
	maps := operator.CoreV1().ConfigMaps("default")
	stale := ok(maps.Create(ctx, configMapNamed("a"), metav1.CreateOptions{}))
	stale.Data = map[string]string{"k": "v"}
	ok(maps.Update(ctx, ok(maps.Update(ctx, stale, metav1.UpdateOptions{})), metav1.UpdateOptions{}))
	_, conflict := maps.Update(ctx, stale, metav1.UpdateOptions{})
	_, refusal := operator.AppsV1().Deployments("default").List(ctx, metav1.ListOptions{})
	if conflict == nil || refusal == nil {
		t.Fatalf("got %v and %v", conflict, refusal)
	}
	eventually(t, "the loop is hot", func() bool {
		for range 20 {
			ok(maps.Get(ctx, "a", metav1.GetOptions{}))
		}
		return len(ok(c.Requests(ctx, "operator")).Clients[0].HotLoops) > 0
	})
	lines := strings.Split(text.Requests(ok(c.Requests(ctx, "operator"))), "\n")
	for heading, item := range map[string]string{
		"Refused by RBAC:":             "- list deployments.apps in default (1 time)",
		"Writes that changed nothing:": "- update configmaps default/a (1 time)",
		"Conflicts:":                   "- update configmaps default/a (1 time)",
		"Hot loops:":                   "- get configmaps default/a (",
		"Granted, but never used:":     "- delete, list configmaps, by Role default/operator",
	} {
		if i := slices.Index(lines, heading); i < 0 || !strings.HasPrefix(lines[i+1], item) {
			t.Errorf("no %q under %q in:\n%s", item, heading, strings.Join(lines, "\n"))
		}
	}
}
