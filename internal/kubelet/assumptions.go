package kubelet

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/kube/podscript"
	"kinship.dev/kinship/internal/reconcile"
)

// excuse returns the problem of a missing ConfigMap, Secret or key, or "" if it is assumed away. A simulated Pod may have
// been meant to make the object, so it also records an Event that says so.
func (s *podSync) excuse(problem string) string {
	if problem == "" {
		return ""
	}
	if s.config.AssumePodsWork && s.isWhollySimulated() {
		s.warnOnce("kinship: " + problem + "; the Pod starts anyway, since --assume-pods-work takes a simulated Pod to have made it")
		return ""
	}
	s.waiters.add(reconcile.KeyOf(s.pod), firstWriterIn(s.pod.Namespace))
	if writer := s.writers.in(s.pod.Namespace); writer != "" && !s.config.AssumePodsWork {
		const format = "kinship: %s; Pods such as %s are simulated, and create nothing: if one should have made it, use --assume-pods-work"
		s.warnOnce(fmt.Sprintf(format, problem, writer))
	}
	return problem
}

func (s *podSync) warnOnce(message string) {
	if !slices.ContainsFunc(s.events, func(e event) bool { return e.message == message }) {
		s.record(event{kind: warning, reason: podscript.EventReason, message: message})
	}
}

func (s *podSync) isWhollySimulated() bool {
	return !slices.ContainsFunc(slices.Concat(s.inits, s.mains), func(c container) bool { return !s.isSimulated(c) })
}

// simulatedWriters remembers, for each namespace, one simulated Pod whose program might have created objects.
type simulatedWriters struct{ byNamespace sync.Map }

func (w *simulatedWriters) in(namespace string) string {
	stored, _ := w.byNamespace.Load(namespace)
	name, _ := stored.(string)
	return name
}

// firstWriterIn is what a Pod awaits in order to learn of its namespace's first simulated writer.
func firstWriterIn(namespace string) client.Ref { return client.Ref{Namespace: namespace} }

// noteSimulatedStart counts the Pod as a writer if it is a Helm hook, belongs to a Job, or has its own ServiceAccount.
func (s *podSync) noteSimulatedStart() {
	account := s.pod.Spec.ServiceAccountName
	if (account == "" || account == "default") && s.pod.Labels[batchv1.JobNameLabel] == "" && s.pod.Annotations[helmHook] == "" {
		return
	}
	if _, known := s.writers.byNamespace.LoadOrStore(s.pod.Namespace, s.pod.Name); !known {
		s.waiters.wake(firstWriterIn(s.pod.Namespace))
	}
}

const (
	helmHook = "helm.sh/hook"
	// testNotRun is the termination message, and the log, of a Helm test that is simulated.
	testNotRun = "kinship: this Helm test was not run, since Pods are simulated: use --runtime container, or script its result with " +
		"the annotation " + podscript.Prefix + "exit-code"
)

// isHelmTest reports whether a Pod, or its Job, is a test hook of a chart.
func isHelmTest(pod *corev1.Pod, jobs *reconcile.Cache[*batchv1.Job]) bool {
	hooks := pod.Annotations[helmHook]
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil && owner.Kind == catalog.For[*batchv1.Job]().Name {
		if job := jobs.Get(reconcile.Key{Namespace: pod.Namespace, Name: owner.Name}); job != nil && job.Annotations[helmHook] != "" {
			hooks = job.Annotations[helmHook]
		}
	}
	for hook := range strings.SplitSeq(strings.ToLower(hooks), ",") {
		if hook = strings.TrimSpace(hook); hook == "test" || hook == "test-success" {
			return true
		}
	}
	return false
}
