package podspec

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"kinship.dev/kinship/internal/apiserver/kinds/check"
)

func (s *scope) validateProbesAndHooks(at check.At, c *corev1.Container) {
	if c.Lifecycle != nil {
		s.validateHook(at.Child("lifecycle", "postStart"), c.Lifecycle.PostStart)
		s.validateHook(at.Child("lifecycle", "preStop"), c.Lifecycle.PreStop)
	}
	validateFatalProbe(at.Child("livenessProbe"), c.LivenessProbe)
	if probe := c.ReadinessProbe; probe != nil {
		at := at.Child("readinessProbe")
		validateProbe(at, probe)
		if probe.TerminationGracePeriodSeconds != nil {
			at.Child("terminationGracePeriodSeconds").Invalid(*probe.TerminationGracePeriodSeconds, "must not be set for readinessProbes")
		}
	}
	validateFatalProbe(at.Child("startupProbe"), c.StartupProbe)
}

func forbidProbesAndHooks(at check.At, c *corev1.Container, detail string) {
	forbidIf(at, "lifecycle", c.Lifecycle != nil, detail)
	forbidIf(at, "livenessProbe", c.LivenessProbe != nil, detail)
	forbidIf(at, "readinessProbe", c.ReadinessProbe != nil, detail)
	forbidIf(at, "startupProbe", c.StartupProbe != nil, detail)
}

// validateFatalProbe checks a probe whose failure stops the container.
func validateFatalProbe(at check.At, probe *corev1.Probe) {
	if probe == nil {
		return
	}
	validateProbe(at, probe)
	if probe.SuccessThreshold != 1 {
		at.Child("successThreshold").Invalid(probe.SuccessThreshold, "must be 1")
	}
}

func validateProbe(at check.At, probe *corev1.Probe) {
	handler := validateHandler(at, probe.Exec, probe.HTTPGet, probe.TCPSocket, probe.GRPC != nil)
	if handler.takes("grpc", probe.GRPC != nil) {
		at.Child("grpc", "port").Port(probe.GRPC.Port)
	}
	check.NonNegative(at.Child("initialDelaySeconds"), probe.InitialDelaySeconds)
	check.NonNegative(at.Child("timeoutSeconds"), probe.TimeoutSeconds)
	check.NonNegative(at.Child("periodSeconds"), probe.PeriodSeconds)
	check.NonNegative(at.Child("successThreshold"), probe.SuccessThreshold)
	check.NonNegative(at.Child("failureThreshold"), probe.FailureThreshold)
	if grace := probe.TerminationGracePeriodSeconds; grace != nil && *grace <= 0 {
		at.Child("terminationGracePeriodSeconds").Invalid(*grace, "must be greater than 0")
	}
}

func (s *scope) validateHook(at check.At, hook *corev1.LifecycleHandler) {
	if hook == nil {
		return
	}
	handler := validateHandler(at, hook.Exec, hook.HTTPGet, hook.TCPSocket, hook.Sleep != nil)
	grace := s.spec.TerminationGracePeriodSeconds
	if handler.takes("sleep", hook.Sleep != nil) && grace != nil && (hook.Sleep.Seconds < 0 || hook.Sleep.Seconds > *grace) {
		detail := fmt.Sprintf("must be non-negative and less than terminationGracePeriodSeconds (%d)", *grace)
		at.Child("sleep").Invalid(hook.Sleep.Seconds, detail)
	}
}

// validateHandler checks the actions that probes and hooks share. hasOwn says whether a probe's grpc or a hook's sleep is set.
func validateHandler(at check.At, exec *corev1.ExecAction, get *corev1.HTTPGetAction, tcp *corev1.TCPSocketAction, hasOwn bool) choice {
	handler := choice{at: at, excess: "may not specify more than 1 handler type"}
	if handler.takes("exec", exec != nil) && len(exec.Command) == 0 {
		at.Child("exec", "command").Required("")
	}
	if handler.takes("httpGet", get != nil) {
		at := at.Child("httpGet")
		validatePortOrName(at.Child("port"), get.Port)
		check.OneOf(at.Child("scheme"), get.Scheme, corev1.URISchemeHTTP, corev1.URISchemeHTTPS)
		for _, header := range get.HTTPHeaders {
			at.Child("httpHeaders").Format(header.Name, validation.IsHTTPHeaderName)
		}
	}
	if handler.takes("tcpSocket", tcp != nil) {
		validatePortOrName(at.Child("tcpSocket", "port"), tcp.Port)
	}
	if handler.count == 0 && !hasOwn {
		at.Required("must specify a handler type")
	}
	return handler
}

func validatePortOrName(at check.At, port intstr.IntOrString) {
	if port.Type == intstr.Int {
		at.Port(port.IntVal)
	} else {
		validatePortName(at, port.StrVal)
	}
}
