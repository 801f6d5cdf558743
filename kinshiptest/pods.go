package kinshiptest

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"

	"kinship.dev/kinship/internal/nodestate"
	"kinship.dev/kinship/internal/podscript"
)

// Pods chooses the Pods that match all of the fields that are set. The zero value chooses every Pod.
type Pods struct {
	Namespace string
	// Name is the whole name, so it suits only Pods that are not given a generated one.
	Name string
	// Labels is a selector as kubectl takes it, such as "app=web,tier!=cache".
	Labels string
	// Image is that of any container or init container, as the Pod spells it.
	Image string
}

// PodScript says how a Pod's containers behave. The zero value is the default: they become ready at once
// under the restart policy Always, and otherwise succeed at once. Durations pass on the cluster's clock.
type PodScript struct {
	// ImagePullFails holds the containers in ErrImagePull and ImagePullBackOff.
	ImagePullFails bool
	// Each init container ends after InitRunTime, with InitExitCode.
	InitRunTime  time.Duration
	InitExitCode int
	// StartDelay holds the containers in ContainerCreating before each start.
	StartDelay time.Duration
	// ReadyDelay is how long they run before they are ready, unless NeverReady is set.
	ReadyDelay time.Duration
	NeverReady bool
	// If either of these is set, the containers end after RunTime with ExitCode. The restart policy then
	// applies: an ExitCode of 1 gives a Deployment a crash loop, and a Job failed Pods.
	RunTime  time.Duration
	ExitCode int
	// ShutdownDelay is how long they take to stop, within the grace period.
	ShutdownDelay time.Duration
}

func (s PodScript) annotations() map[string]string {
	annotations := map[string]string{}
	set := func(name string, wanted bool, value string) {
		if wanted {
			annotations[podscript.Prefix+name] = value
		}
	}
	set("image-pull", s.ImagePullFails, "fail")
	set("init-run-time", s.InitRunTime != 0, s.InitRunTime.String())
	set("init-exit-code", s.InitExitCode != 0, strconv.Itoa(s.InitExitCode))
	set("start-delay", s.StartDelay != 0, s.StartDelay.String())
	set("ready-delay", s.ReadyDelay != 0, s.ReadyDelay.String())
	set("ready", s.NeverReady, "false")
	set("run-time", s.RunTime != 0 || s.ExitCode != 0, s.RunTime.String())
	set("exit-code", s.ExitCode != 0, strconv.Itoa(s.ExitCode))
	set("shutdown-delay", s.ShutdownDelay != 0, s.ShutdownDelay.String())
	return annotations
}

// ScriptPods makes the chosen Pods follow a script: those that exist, and those that anyone creates later,
// such as a Deployment that the operator has yet to make. Where several calls choose a Pod the last counts,
// so an empty script heals it. ScriptPods returns settled.
//
// The script replaces the Pods' kinship.dev/ annotations, through a MutatingWebhookConfiguration named
// kinshiptest-pod-scripts. No template changes, so no rollout starts.
func (c *Cluster) ScriptPods(t testing.TB, pods Pods, script PodScript) {
	t.Helper()
	c.do(t, "script Pods", func(ctx context.Context) error {
		selector, err := labels.Parse(pods.Labels)
		if err != nil {
			return fmt.Errorf("the selector %q: %w", pods.Labels, err)
		}
		rule := podRule{pods, selector, script.annotations()}
		if _, problems := podscript.Parse(rule.annotations); len(problems) > 0 {
			return errors.New(strings.ReplaceAll(strings.Join(problems, "; "), " is ignored:", " is not valid:"))
		}
		c.scripts.once.Do(func() { c.scripts.err = c.serveScripts(ctx) })
		if c.scripts.err != nil {
			return c.scripts.err
		}
		c.scripts.add(rule)
		// A Pod that a controller is creating now may have passed the webhook already.
		if err := c.cluster.Settle(ctx); err != nil {
			return err
		}
		if err := c.scriptExisting(ctx, rule); err != nil {
			return err
		}
		return c.cluster.Settle(ctx)
	})
}

func (c *Cluster) scriptExisting(ctx context.Context, rule podRule) error {
	list, err := c.core.Pods(rule.Namespace).List(ctx, metav1.ListOptions{LabelSelector: rule.Labels})
	if err != nil {
		return err
	}
	for i := range list.Items {
		pod := &list.Items[i]
		if !rule.chooses(pod) {
			continue
		}
		changes := map[string]*string{}
		for key := range pod.Annotations {
			if strings.HasPrefix(key, podscript.Prefix) {
				changes[key] = nil
			}
		}
		for key, value := range rule.annotations {
			changes[key] = &value
		}
		_, err := c.core.Pods(pod.Namespace).Patch(ctx, pod.Name, types.MergePatchType, annotationPatch(changes), metav1.PatchOptions{FieldManager: fieldManager})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

// annotationPatch returns a merge patch, in which nil removes an annotation.
func annotationPatch(changes map[string]*string) []byte {
	text, _ := json.Marshal(changes) // Strings always encode.
	return fmt.Appendf(nil, `{"metadata":{"annotations":%s}}`, text)
}

// LoseNode cuts a node off, and returns settled. The node is tainted unreachable and its Pods are not
// ready. Once their toleration ends, after an Advance of five minutes by default, they are evicted, and stay
// Terminating. The nodes are named node-1, node-2 and node-3.
func (c *Cluster) LoseNode(t testing.TB, name string) {
	t.Helper()
	c.markUnreachable(t, "lose the node", name, new("true"))
}

// RestoreNode brings back a node that was lost, and returns settled.
func (c *Cluster) RestoreNode(t testing.TB, name string) {
	t.Helper()
	c.markUnreachable(t, "restore the node", name, nil)
}

func (c *Cluster) markUnreachable(t testing.TB, action, name string, value *string) {
	t.Helper()
	c.do(t, action, func(ctx context.Context) error {
		patch := annotationPatch(map[string]*string{nodestate.UnreachableAnnotation: value})
		if _, err := c.core.Nodes().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: fieldManager}); err != nil {
			return err
		}
		return c.cluster.Settle(ctx)
	})
}

type podRule struct {
	Pods
	selector    labels.Selector
	annotations map[string]string
}

func (r podRule) chooses(pod *corev1.Pod) bool {
	runsImage := func(c corev1.Container) bool { return c.Image == r.Image }
	return (r.Namespace == "" || r.Namespace == pod.Namespace) && (r.Name == "" || r.Name == pod.Name) && r.selector.Matches(labels.Set(pod.Labels)) &&
		(r.Image == "" || slices.ContainsFunc(pod.Spec.Containers, runsImage) || slices.ContainsFunc(pod.Spec.InitContainers, runsImage))
}

const scriptsWebhook = "kinshiptest-pod-scripts"

// podScripts is the webhook that scripts a Pod as it is created. Any later would be too late: a Job's Pod
// would have succeeded. It starts on first use.
type podScripts struct {
	once   sync.Once
	err    error
	server *httptest.Server

	mu    sync.Mutex
	rules []podRule
}

func (c *Cluster) serveScripts(ctx context.Context) error {
	client, err := admissionclient.NewForConfigAndClient(c.Config(), c.http)
	if err != nil {
		return err
	}
	server := httptest.NewUnstartedServer(&c.scripts)
	server.EnableHTTP2, server.Config.ErrorLog = true, slog.NewLogLogger(c.log.Handler(), slog.LevelDebug)
	server.StartTLS()
	c.scripts.server = server
	_, err = client.MutatingWebhookConfigurations().Create(ctx, &admissionregistrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: scriptsWebhook},
		Webhooks: []admissionregistrationv1.MutatingWebhook{{
			Name: "pod-scripts.kinship.dev",
			ClientConfig: admissionregistrationv1.WebhookClientConfig{
				URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
			},
			Rules: []admissionregistrationv1.RuleWithOperations{{
				Operations: []admissionregistrationv1.OperationType{admissionregistrationv1.Create},
				Rule:       admissionregistrationv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
			}},
			// The operator's own webhook may give a Pod the label or container that a rule looks for.
			ReinvocationPolicy: new(admissionregistrationv1.IfNeededReinvocationPolicy),
			SideEffects:        new(admissionregistrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"}, TimeoutSeconds: new(int32(30)),
		}},
	}, metav1.CreateOptions{FieldManager: fieldManager})
	return err
}

func (s *podScripts) close() {
	s.once.Do(func() { s.err = errors.New("the cluster has stopped") })
	if s.server != nil {
		s.server.Close()
	}
}

func (s *podScripts) add(rule podRule) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rules = append(s.rules, rule)
}

// annotationsFor returns all the annotations that a new Pod should have, if a rule chooses it.
func (s *podScripts) annotationsFor(pod *corev1.Pod) (annotations map[string]string, chosen bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, rule := range slices.Backward(s.rules) {
		if rule.chooses(pod) {
			annotations = maps.Clone(rule.annotations)
			for key, value := range pod.Annotations {
				if !strings.HasPrefix(key, podscript.Prefix) {
					annotations[key] = value
				}
			}
			return annotations, true
		}
	}
	return nil, false
}

func (s *podScripts) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	var review admissionv1.AdmissionReview
	var pod corev1.Pod
	if json.NewDecoder(req.Body).Decode(&review) != nil || review.Request == nil || json.Unmarshal(review.Request.Object.Raw, &pod) != nil {
		http.Error(w, "this is not the review of a Pod", http.StatusBadRequest)
		return
	}
	pod.Namespace = review.Request.Namespace
	review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	if annotations, chosen := s.annotationsFor(&pod); chosen {
		text, _ := json.Marshal(annotations) // Strings always encode.
		review.Response.Patch = fmt.Appendf(nil, `[{"op":"add","path":"/metadata/annotations","value":%s}]`, text)
		review.Response.PatchType = new(admissionv1.PatchTypeJSONPatch)
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review) // Only a cluster that has stopped makes this fail.
}
