package extension_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"

	"kinship.dev/kinship/internal/controlplane/clustertest"
)

func TestAConfigurationHoldsForTheNextRequest(t *testing.T) {
	first, second := serve(t, refusing("first")), serve(t, refusing("second"))
	c := start(t)
	for range 10 {
		c.validate("CREATE", "configmaps", first.byURL(), "")
		c.expectOfConfigMap("first")
		c.validate("CREATE", "configmaps", second.byURL(), "")
		c.expectOfConfigMap("second")
		expect(t, c.AdmissionregistrationV1().ValidatingWebhookConfigurations().Delete(t.Context(), "only", metav1.DeleteOptions{}), "")
		c.expectOfConfigMap("")
	}
}

func TestParallelClustersKeepTheirOwnWebhooks(t *testing.T) {
	hook := serve(t, judging(func(req *http.Request, _ *admissionv1.AdmissionRequest) string { return req.URL.Path }))
	var clusters sync.WaitGroup
	for i := range 8 {
		c := start(t)
		clusters.Go(func() {
			target := fmt.Sprintf("url: '%s/%d', caBundle: %s", hook.URL, i, hook.caBundle)
			c.validate("CREATE", "configmaps", target, "matchConditions: [{name: all, expression: 'true'}]")
			c.expectOfConfigMap(fmt.Sprintf("denied the request: /%d", i))
		})
	}
	clusters.Wait()
}

func (c cluster) service(name, servedAt string) {
	c.t.Helper()
	annotations := ""
	if servedAt != "" {
		annotations = fmt.Sprintf("kinship.dev/served-at: %q", servedAt)
	}
	c.apply(`{apiVersion: v1, kind: Service, metadata: {name: %s, annotations: {%s}},
		spec: {ports: [{name: a, port: 443}, {name: b, port: 8443}]}}`, name, annotations)
}

func TestAServiceIsServedWhereItsAnnotationSays(t *testing.T) {
	first, second := serve(t, refusing("first")), serve(t, refusing("second"))
	c := start(t)
	c.validate("CREATE", "configmaps", first.byService("hook", 443), "")
	c.expectOfConfigMap(`Post "https://hook.default.svc:443/?timeout=10s": service "hook" not found`)
	c.service("hook", "")
	c.expectOfConfigMap("kubectl annotate service -n default hook kinship.dev/served-at=127.0.0.1:9443")
	c.service("hook", "nonsense")
	c.expectOfConfigMap(`kinship.dev/served-at of the Service default/hook cannot be used: "nonsense" is not a loopback address`)
	c.validate("CREATE", "configmaps", first.byService("hook", 443), "failurePolicy: Ignore")
	c.expectOfConfigMap("")
	c.service("hook", first.Listener.Addr().String())
	c.expectOfConfigMap("first")

	c.service("hook", fmt.Sprintf("443=%s, 8443=%s", first.Listener.Addr(), second.Listener.Addr()))
	c.validate("CREATE", "configmaps", second.byService("hook", 8443), "")
	c.expectOfConfigMap("second")
	c.validate("CREATE", "configmaps", second.byService("hook", 443), "")
	c.expectOfConfigMap("certificate signed by unknown authority")
	c.validate("CREATE", "configmaps", first.byService("hook", 444), "")
	c.expectOfConfigMap(`no service port 444 found for service "hook"`)

	c.service("other", first.Listener.Addr().String())
	c.validate("CREATE", "configmaps", first.byService("other", 443), "")
	c.expectOfConfigMap("not other.default.svc")
}

type warnings []string

func (w *warnings) HandleWarningHeader(_ int, _, text string) { *w = append(*w, text) }

func TestAnUnusableAnnotationIsWarnedAbout(t *testing.T) {
	var got warnings
	config := start(t).Config()
	config.WarningHandler = &got
	services := kubernetes.NewForConfigOrDie(config).CoreV1().Services("default")
	warnings := map[string]string{"127.0.0.1:9443": "", "9443": `"9443" is not a loopback address`, "80=127.0.0.1:9443": "has no port 80"}
	for value, want := range warnings {
		got = nil
		clustertest.Must(services.Create(t.Context(), &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "hook-", Annotations: map[string]string{"kinship.dev/served-at": value}},
			Spec:       corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 443}}},
		}, metav1.CreateOptions{}))
		text := strings.Join(got, "\n")
		if strings.HasPrefix(text, "kinship: the annotation kinship.dev/served-at") != (want != "") || !strings.Contains(text, want) {
			t.Errorf("%q: the warnings are %q, want %q", value, got, want)
		}
	}
}

// converting changes nothing but the version, once wait has returned.
func converting(wait func(*http.Request)) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		var review apiextensionsv1.ConversionReview
		if json.NewDecoder(req.Body).Decode(&review) != nil {
			return
		}
		wait(req)
		objects := review.Request.Objects
		for i, obj := range objects {
			var content map[string]any
			_ = json.Unmarshal(obj.Raw, &content)
			content["apiVersion"] = review.Request.DesiredAPIVersion
			objects[i].Raw = clustertest.Must(json.Marshal(content))
		}
		review.Response = &apiextensionsv1.ConversionResponse{
			UID: review.Request.UID, ConvertedObjects: objects, Result: metav1.Status{Status: metav1.StatusSuccess},
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	}
}

const (
	byWebhook = "strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {%s}}"
	anyWidget = "{apiVersion: example.com/v2, kind: Widget, metadata: {generateName: w-}}"
)

func TestConversionBehindAService(t *testing.T) {
	hook := serve(t, converting(func(*http.Request) {}))
	c := start(t)
	c.defineWidgets(fmt.Sprintf(byWebhook, hook.byService("hook", 443)))
	_, err := c.try(anyWidget)
	expect(t, err, `service "hook" not found`)
	c.service("hook", hook.Listener.Addr().String())
	c.apply(anyWidget)
}

func TestASlowConversionHoldsNoGate(t *testing.T) {
	called, release := make(chan struct{}, 2), make(chan struct{})
	hook := serve(t, converting(func(*http.Request) { called <- struct{}{}; <-release }))
	c := start(t)
	c.defineWidgets(fmt.Sprintf(byWebhook, hook.byURL()))
	result := make(chan error)
	go func() { _, err := c.try(anyWidget); result <- err }()
	<-called
	definitions := c.resource("apiextensions.k8s.io/v1", "CustomResourceDefinition")
	expect(t, definitions.Delete(t.Context(), "widgets.example.com", metav1.DeleteOptions{}), "")
	close(release)
	expect(t, <-result, "custom resource definition is terminating")
}

// family creates a ServiceAccount, and dependents of a kind.
func (c cluster) family(owner, kind string, dependents int) {
	uid := c.apply("{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s}}", owner).GetUID()
	for range dependents {
		c.apply(`{apiVersion: v1, kind: %s, metadata: {generateName: d-,
			ownerReferences: [{apiVersion: v1, kind: ServiceAccount, name: %s, uid: '%s'}]}}`, kind, owner, uid)
	}
}

func (c cluster) deleteOwner(name string) {
	c.t.Helper()
	expect(c.t, c.CoreV1().ServiceAccounts("default").Delete(c.t.Context(), name, metav1.DeleteOptions{}), "")
}

func TestHundredsOfBlockedKeysStallNothingElse(t *testing.T) {
	const blocked = 240 // One connection takes 250.
	before := goleak.IgnoreCurrent()
	called, ended := make(chan struct{}, blocked), make(chan struct{}, blocked)
	hook := serve(t, judging(func(req *http.Request, _ *admissionv1.AdmissionRequest) string {
		called <- struct{}{}
		<-req.Context().Done()
		ended <- struct{}{}
		return ""
	}))
	c := start(t)
	c.family("held", "Secret", blocked)
	c.family("free", "ConfigMap", 1)
	c.validate("DELETE", "secrets", hook.byURL(), "timeoutSeconds: 30")
	maps := c.CoreV1().ConfigMaps("default")
	changes := clustertest.Must(maps.Watch(t.Context(), metav1.ListOptions{}))
	c.deleteOwner("held")
	c.deleteOwner("free")
	for change := range changes.ResultChan() {
		if change.Type == watch.Deleted {
			break
		}
	}
	changes.Stop()
	for range blocked {
		select {
		case <-called:
		case <-ended:
			t.Fatal("a call timed out before all had started")
		}
	}

	// The webhook's Close waits for its handlers, and those for their callers to hang up.
	expect(t, c.Stop(), "")
	hook.Close()
	goleak.VerifyNone(t, before)
}

func TestSettleOutlastsADeadWebhook(t *testing.T) {
	hook := serve(t, judging(func(req *http.Request, _ *admissionv1.AdmissionRequest) string { <-req.Context().Done(); return "" }))
	c := start(t)
	c.family("owner", "Secret", 20)
	remaining := func() int {
		c.Settle()
		return len(clustertest.Must(c.CoreV1().Secrets("default").List(t.Context(), metav1.ListOptions{})).Items)
	}
	c.validate("DELETE", "secrets", hook.byURL(), "timeoutSeconds: 1")
	c.deleteOwner("owner")
	if got := remaining(); got != 20 {
		t.Errorf("%d dependents outlast a webhook that times out, want all", got)
	}
	c.validate("DELETE", "secrets", hook.byService("absent", 443), "failurePolicy: Ignore")
	c.Clock.Step(time.Second)
	if got := remaining(); got != 0 {
		t.Errorf("%d dependents outlast a webhook whose failure is ignored", got)
	}
}

func TestADefinitionIsEstablishedWhateverAWebhookSays(t *testing.T) {
	hook := serve(t, refusing("no"))
	c := start(t)
	c.validate("UPDATE", "'*/*'", hook.byURL(), "")
	c.defineWidgets("strategy: None")
	c.apply(anyWidget)
}

// The reference cluster's controllers all act as its administrator, so no scenario can show these.
func TestControllersWriteUnderKubernetesNames(t *testing.T) {
	var writes sync.Map
	hook := serve(t, judging(func(_ *http.Request, r *admissionv1.AdmissionRequest) string {
		writes.Store(fmt.Sprint(r.Operation, " ", r.Resource.Resource, "/", r.SubResource, " ", r.UserInfo.Username), true)
		return ""
	}))
	c := start(t)
	c.validate("'*'", "'*/*'", hook.byURL(), "")
	c.apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {a: b}},
		template: {metadata: {labels: {a: b}},
		spec: {nodeSelector: {kubernetes.io/hostname: node-1}, containers: [{name: main, image: main}]}}}}`)
	c.Settle()
	expect(t, c.AppsV1().Deployments("default").Delete(t.Context(), "web", metav1.DeleteOptions{}), "")
	c.Settle()
	for _, want := range []string{
		"CREATE replicasets/ system:serviceaccount:kube-system:deployment-controller",
		"CREATE pods/ system:serviceaccount:kube-system:replicaset-controller",
		"CREATE pods/binding system:kube-scheduler",
		"UPDATE pods/status system:node:node-1",
		"DELETE pods/ system:serviceaccount:kube-system:generic-garbage-collector",
		"DELETE pods/ system:node:node-1",
	} {
		if _, seen := writes.Load(want); !seen {
			t.Errorf("no review of %s", want)
		}
	}
}
