package kubelet

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcehelpers "k8s.io/component-helpers/resource"
	"k8s.io/utils/ptr"

	"kinship.dev/kinship/internal/kube/pods"
)

const (
	reasonDeadline = "DeadlineExceeded"
	// maxFQDN is the kernel's limit on a host name.
	maxFQDN = 64
)

// advancePod is the state machine: it takes an admitted Pod's status from what was last reported to what is true now.
func (s *podSync) advancePod() {
	if s.pod.DeletionTimestamp != nil && s.awaitsHook() {
		return // A real kubelet runs postStart hooks synchronously, so a deletion waits for them.
	}
	s.loadContainers()
	status := &s.pod.Status
	specIsNew := status.ObservedGeneration != s.pod.Generation
	s.announceStops, status.ObservedGeneration = specIsNew, s.pod.Generation
	if status.StartTime == nil {
		status.StartTime = new(s.now)
		s.setHostIP()
	}
	if s.memory.inherited {
		s.memory.inherited = false
		s.recoverFromReboot()
	}
	s.enforceDeadline()
	if !s.isEnding() && s.setUpSandbox() {
		s.runContainers()
	}
	stopped := s.isEnding() && s.stopContainers()
	status.Phase = s.phase(stopped)
	s.setConditions()
	if specIsNew {
		s.reportResources()
	}
}

// reportResources sets the resources of the Pod as a whole. A resize takes effect at once.
func (s *podSync) reportResources() {
	if !s.rt.Release().Enabled("InPlacePodLevelResourcesVerticalScaling") {
		return
	}
	options := resourcehelpers.PodResourcesOptions{ExcludeOverhead: true}
	requests, limits := resourcehelpers.PodRequests(s.pod, options), resourcehelpers.PodLimits(s.pod, options)
	s.pod.Status.AllocatedResources = requests.DeepCopy()
	s.pod.Status.Resources = &corev1.ResourceRequirements{Requests: requests, Limits: limits}
}

func (s *podSync) loadContainers() {
	pod := s.pod
	s.inits = containersOf(pod, pod.Spec.InitContainers, &pod.Status.InitContainerStatuses, roleInit)
	s.mains = containersOf(pod, pod.Spec.Containers, &pod.Status.ContainerStatuses, roleMain)
	var ephemeral []corev1.Container
	for _, c := range pod.Spec.EphemeralContainers {
		ephemeral = append(ephemeral, corev1.Container(c.EphemeralContainerCommon))
	}
	s.ephemeral = containersOf(pod, ephemeral, &pod.Status.EphemeralContainerStatuses, roleEphemeral)
}

// awaitsHook reports whether a container is still running its postStart hook.
func (s *podSync) awaitsHook() bool {
	if s.memory.hook == "" {
		return false
	}
	s.loadContainers()
	return slices.ContainsFunc(slices.Concat(s.inits, s.mains), func(c container) bool {
		return c.isWaiting() && s.containers.isLaunched(c) && s.containers.observe(c).InHook
	})
}

func (s *podSync) setHostIP() {
	for _, address := range s.node.Status.Addresses {
		if address.Type == corev1.NodeInternalIP {
			s.pod.Status.HostIP, s.pod.Status.HostIPs = address.Address, []corev1.HostIP{{IP: address.Address}}
			return
		}
	}
}

func (s *podSync) enforceDeadline() {
	status, limit := &s.pod.Status, s.pod.Spec.ActiveDeadlineSeconds
	if limit == nil || status.Reason == reasonDeadline {
		return
	}
	if deadline := status.StartTime.Add(pods.Seconds(*limit)); deadline.After(s.now.Time) {
		s.syncAt(deadline)
		return
	}
	status.Reason, status.Message = reasonDeadline, "Pod was active on the node longer than the specified deadline"
	s.announceStops = true
	s.record(event{kind: notable, reason: status.Reason, message: status.Message})
}

// isEnding reports whether the Pod will start no more containers.
func (s *podSync) isEnding() bool {
	if s.pod.DeletionTimestamp != nil || s.pod.Status.Reason == reasonDeadline {
		return true
	}
	if s.isRestartingAll() {
		return false
	}
	return slices.ContainsFunc(s.inits, container.isFailedInit) || all(s.mains, container.hasEnded)
}

// setUpSandbox mounts the Pod's volumes and gives it an address, once. It reports whether containers can start.
func (s *podSync) setUpSandbox() bool {
	status := &s.pod.Status
	if status.PodIP != "" {
		return true
	}
	if !s.mountVolumes() || !s.hasDisksAttached() {
		return false
	}
	s.checkPullSecrets()
	if !s.prepareDevices() {
		return false
	}
	if problem := hostnameProblem(s.pod); problem != "" {
		s.record(event{kind: warning, reason: "FailedCreatePodSandBox", message: "Failed to create pod sandbox: " + problem})
		return false
	}
	if s.pod.Spec.HostNetwork && status.HostIP != "" {
		status.PodIP = status.HostIP
	} else {
		status.PodIP = s.addresses.take()
	}
	status.PodIPs = []corev1.PodIP{{IP: status.PodIP}}
	if s.processes != nil {
		// A process may be told the address, which is the Pod's only once it is written.
		s.awaitsAddress = true
		s.syncAt(s.now.Time)
		return false
	}
	return true
}

// hostnameProblem returns why a Pod cannot have its fully qualified name as its host name, or "".
func hostnameProblem(pod *corev1.Pod) string {
	if !ptr.Deref(pod.Spec.SetHostnameAsFQDN, false) || pod.Spec.Subdomain == "" || pod.Spec.HostNetwork {
		return ""
	}
	fqdn := fmt.Sprintf("%s.%s.%s.svc.cluster.local", cmp.Or(pod.Spec.Hostname, pod.Name), pod.Spec.Subdomain, pod.Namespace)
	if len(fqdn) <= maxFQDN {
		return ""
	}
	return fmt.Sprintf("failed to construct FQDN from pod hostname and cluster domain, "+
		"FQDN %s is too long (%d characters is the max, %d characters requested)", fqdn, maxFQDN, len(fqdn))
}

func (s *podSync) runContainers() {
	for _, c := range s.ephemeral {
		s.advance(c)
	}
	if s.isRestartingAll() && !s.finishRestartingAll() {
		return
	}
	s.advanceInOrder()
	if s.isRestartingAll() {
		s.finishRestartingAll() // This kills the other containers at once.
	}
}

// advanceInOrder runs the init containers one at a time, and then the regular ones. After that, only sidecars restart.
func (s *podSync) advanceInOrder() {
	initialized := slices.ContainsFunc(s.mains, container.hasRun) && !slices.ContainsFunc(s.mains, container.awaitsInitAgain)
	for _, c := range s.inits {
		if !initialized || c.role == roleSidecar {
			s.advance(c)
		}
		if !initialized && !c.letsNextStart() {
			return
		}
	}
	for _, c := range s.mains {
		s.advance(c)
	}
}

// stopContainers reports whether all containers have stopped. Sidecars stop last, in reverse order.
func (s *podSync) stopContainers() bool {
	wasInitialized := len(s.incompleteInits()) == 0
	stopped := true
	every := slices.Concat(s.inits, s.mains, s.ephemeral)
	for _, c := range every {
		if c.role != roleSidecar {
			stopped = s.stopWithPod(c) && stopped
		}
	}
	for _, c := range slices.Backward(s.inits) {
		stopped = stopped && s.stopWithPod(c)
	}
	if stopped {
		s.endWaitingContainers(wasInitialized)
	}
	return stopped
}

// endWaitingContainers gives the waiting containers of a stopped Pod their final states. One that has run gets its last
// exit back. One that has not is reported as lost if it was next to start, and otherwise goes on waiting.
func (s *podSync) endWaitingContainers(wasInitialized bool) {
	failedForGood := s.pod.Spec.RestartPolicy == corev1.RestartPolicyNever && slices.ContainsFunc(s.inits, container.isFailedInit)
	s.cutShort = s.pod.Status.Reason != reasonDeadline && !failedForGood && !all(s.mains, container.hasRun)
	for i, c := range slices.Concat(s.inits, s.mains, s.ephemeral) {
		switch {
		case c.hasEnded():
		case c.hasRun():
			c.status.State, c.status.LastTerminationState = c.status.LastTerminationState, corev1.ContainerState{}
		case wasInitialized || i == 0:
			c.status.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
				ExitCode: exitKilled, Reason: "ContainerStatusUnknown", Message: "The container could not be located when the pod was terminated",
			}}
		}
	}
}

func (s *podSync) stopWithPod(c container) bool {
	c.podEnds = true
	if c.isRunning() && (s.announceStops || c.role == roleSidecar) {
		s.record(event{routine, c, "Killing", "Stopping container " + c.spec.Name})
	}
	return s.stop(c, s.gracePeriod())
}

func (s *podSync) phase(stopped bool) corev1.PodPhase {
	switch {
	case stopped && s.pod.Status.Reason != reasonDeadline && all(s.mains, container.hasSucceeded):
		return corev1.PodSucceeded
	case stopped:
		return corev1.PodFailed
	case s.lost:
		return corev1.PodUnknown
	case all(s.mains, container.hasRun):
		return corev1.PodRunning
	}
	return corev1.PodPending
}

func all(containers []container, is func(container) bool) bool {
	return !slices.ContainsFunc(containers, func(c container) bool { return !is(c) })
}
