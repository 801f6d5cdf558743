package extension_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

const simulatedHook = "service: {namespace: default, name: hook}"

type warningLog struct{ strings.Builder }

func (w *warningLog) HandleWarningHeader(_ int, _, text string) { w.WriteString(text + "\n") }

// startWithSimulatedServer returns a cluster whose Service default/hook has one simulated Pod, and the warnings that it sends.
func startWithSimulatedServer(t *testing.T, options ...kinship.Option) (cluster, *warningLog) {
	c, warnings := cluster{clustertest.Start(t, options...), t}, &warningLog{}
	config := rest.CopyConfig(c.Config())
	config.WarningHandler = warnings
	c.Dynamic = dynamic.NewForConfigOrDie(config)
	c.apply("{apiVersion: v1, kind: Service, metadata: {name: hook}, spec: {selector: {app: hook}, ports: [{port: 443}]}}")
	c.setServerReady("true")
	return c, warnings
}

func (c cluster) setServerReady(ready string) {
	c.apply(`{apiVersion: v1, kind: Pod, metadata: {name: hook, labels: {app: hook}, annotations: {kinship.dev/ready: %q}},
		spec: {containers: [{name: main, image: 'hook:1'}]}}`, ready)
	c.Settle()
}

func TestASimulatedWebhookFailsAndSaysWhy(t *testing.T) {
	c, _ := startWithSimulatedServer(t)
	c.validate("CREATE", "configmaps", simulatedHook, "")
	c.expectOfConfigMap("its Pods are simulated, and --assume-pods-work")
}

func TestAnAssumedWebhookAdmitsWhileItsPodIsReady(t *testing.T) {
	c, warnings := startWithSimulatedServer(t, kinship.WithAssumePodsWork())
	c.validate("CREATE", "configmaps", simulatedHook, "")
	c.expectOfConfigMap("")
	if want := "kinship: the webhook at default/hook was not called"; !strings.Contains(warnings.String(), want) {
		t.Errorf("the warnings are %q, want %q", warnings, want)
	}
	c.setServerReady("false")
	c.expectOfConfigMap(`no endpoints available for service "hook"`)
}

func TestAnAssumedConversionLosesNoField(t *testing.T) {
	c, warnings := startWithSimulatedServer(t, kinship.WithAssumePodsWork())
	const version = "served: true, schema: {openAPIV3Schema: {type: object, properties: {%s: {type: integer}}}}"
	c.apply(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.com},
		spec: {group: example.com, scope: Namespaced, names: {plural: widgets, kind: Widget},
		conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {%s}}},
		versions: [{name: v1, storage: true, `+version+`}, {name: v2, storage: false, `+version+`}]}}`, simulatedHook, "size", "width")
	c.Settle()
	c.apply("{apiVersion: example.com/v2, kind: Widget, metadata: {name: w}, width: 3}")
	read := clustertest.Must(c.resource("example.com/v2", "Widget").Get(t.Context(), "w", metav1.GetOptions{}))
	if width, _, _ := unstructured.NestedInt64(read.Object, "width"); width != 3 {
		t.Errorf("the Widget reads back as %v", read)
	}
	if want := "widgets.example.com are not converted"; !strings.Contains(warnings.String(), want) {
		t.Errorf("the warnings are %q, want %q", warnings, want)
	}
	_, err := c.try("{apiVersion: example.com/v2, kind: Widget, metadata: {generateName: w-}, width: wide}")
	expect(t, err, "must be of type integer")
}
