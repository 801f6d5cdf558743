package main

import (
	"context"
	"regexp"
	"slices"
	"strings"
)

// difference is one that docs/compatibility.md lists. One of its ways to match is set.
type difference struct {
	name string
	// input matches the values that cause it. It explains a trial only if the servers agree without those.
	input func(site) bool
	// line matches the lines of a comparison that it explains, each after "Kind apiVersion verb: ".
	line *regexp.Regexp
	// refusal matches one such line, and explains any difference between two refusals.
	refusal *regexp.Regexp
}

func fields(ids ...string) func(site) bool {
	return func(s site) bool { return slices.Contains(ids, s.field.id) }
}

// isOwnRestartPolicy leaves out sidecars, which 1.34 has.
func isOwnRestartPolicy(s site) bool {
	isSidecar := s.value == "Always" && strings.Contains(s.path, ".initContainers[")
	return strings.HasSuffix(s.field.id, "Container.restartPolicy") && !isSidecar
}

const (
	gatedPod    = "Pod fields that are switched off in 1.34"
	gatedOther  = "other fields that are switched off in 1.34"
	managers    = "managedFields"
	otherCode   = "another code for the same refusal"
	otherFaults = "more or fewer faults in the same refusal"
)

var knownDifferences = []difference{
	{name: gatedPod, input: isOwnRestartPolicy},
	{name: gatedPod, input: fields("Container.restartPolicyRules", "EphemeralContainer.restartPolicyRules", "EnvVarSource.fileKeyRef",
		"PodSpec.hostnameOverride", "Volume.image", "VolumeProjection.podCertificate", "VolumeProjection.clusterTrustBundle",
		"ContainerStatus.allocatedResourcesStatus", "PodStatus.extendedResourceClaimStatus")},
	{name: "seLinuxChangePolicy: MountOption", input: func(s site) bool {
		return s.field.id == "PodSecurityContext.seLinuxChangePolicy" && s.value == "MountOption"
	}},
	{name: gatedOther, input: fields("RollingUpdateStatefulSetStrategy.maxUnavailable", "HPAScalingRules.tolerance",
		"CSIDriverSpec.nodeAllocatableUpdatePeriodSeconds", "VolumeError.errorCode",
		"DeploymentStatus.terminatingReplicas", "ReplicaSetStatus.terminatingReplicas")},
	{name: "a CSINode's changing allocatable", line: regexp.MustCompile(
		`^CSINode \S+ update: field spec.drivers: Kubernetes .*immutable ; Kinship -`)},
	{name: "a token that starts with a space", input: func(s site) bool {
		token, _ := s.value.(string)
		return s.field.id == "TokenReviewSpec.token" && strings.HasPrefix(token, " ")
	}},
	{name: "a CRD's status subresource", line: regexp.MustCompile(
		`^CustomResourceDefinition \S+ update: (\.metadata\.(annotations|labels|finalizers|ownerReferences)|` +
			`\.status\.\w+: Kubernetes \[\]; Kinship null)`)},

	{name: managers, line: regexp.MustCompile(`^(HorizontalPodAutoscaler autoscaling/v1|ServiceCIDR \S+) \w+: \.metadata\.managedFields`)},
	{name: managers, line: regexp.MustCompile(`: \.metadata\.managedFields\S*\.f:(stopSignal|lifecycle\.\.): `)},
	{name: managers, line: regexp.MustCompile(` update: \.metadata\.managedFields: Kubernetes -; Kinship has some`)},

	{name: otherCode, refusal: regexp.MustCompile(`: code: Kubernetes 0 the handler panicked`)},
	{name: otherCode, refusal: regexp.MustCompile(`^(DaemonSet|Deployment) .*: code: Kubernetes 400 .*strconv.ParseInt`)},
	{name: otherCode, refusal: regexp.MustCompile(`^Service v1 update: code: Kubernetes 500 duplicate nodePort`)},
	{name: otherCode, refusal: regexp.MustCompile(`^Pod v1 create: code: Kubernetes 422 .*; Kinship 403 .*Overhead`)},
	{name: otherCode, refusal: regexp.MustCompile(`^Pod v1 create: code: Kubernetes 500 resource name may not be empty`)},

	{name: otherFaults, line: regexp.MustCompile(`: field metadata\.ownerReferences(\[\d+\])?\.\w+: `)},
	{name: otherFaults, line: regexp.MustCompile(`: field status\.conditions\[\d+\](\.type)?: .*Duplicate value`)},
	{name: otherFaults, line: regexp.MustCompile(` update: field (endpoints\S+|nodeAffinity|` +
		`spec\.(dataSource(Ref)?\.apiGroup|attacher|source\.persistentVolumeName|` +
		`clusterIPs\[1\]|schedulingGates\S+|template\.metadata\.labels\[\S*(job-name|controller-uid)\])): Kubernetes -; `)},
}

// explain returns the known differences that account for all of a comparison, or nil.
func (l *lab) explain(ctx context.Context, t *trial, c comparison) ([]string, error) {
	if names, all := explainLines(t, c); all {
		return names, nil
	}
	var causes []string
	manifest := clone(t.manifest)
	for _, s := range slices.Backward(sitesOf(manifest, t.seed.kind.shape)) {
		i := slices.IndexFunc(knownDifferences, func(d difference) bool { return s.value != nil && d.input != nil && d.input(s) })
		if i >= 0 {
			s.drop()
			causes = append(causes, knownDifferences[i].name)
		}
	}
	if causes == nil {
		return nil, nil
	}
	rest, err := l.compare(ctx, t, manifest)
	if names, all := explainLines(t, rest); all {
		return append(causes, names...), err
	}
	return nil, err
}

func explainLines(t *trial, c comparison) (names []string, all bool) {
	subject := t.seed.kind.String() + " create: "
	if t.seed.stored != nil {
		subject = t.seed.kind.String() + " update: "
	}
	for _, line := range c.details {
		line = subject + strings.ReplaceAll(line, "\n", " ")
		for _, d := range knownDifferences {
			if d.refusal != nil && c.outcome == otherRefusal && d.refusal.MatchString(line) {
				return []string{d.name}, true
			}
			// A validation error that only one server reports is harmless only while both reject the object.
			if d.line != nil && d.line.MatchString(line) && (d.name != otherFaults || c.outcome == otherRefusal) {
				names = append(names, d.name)
				break
			}
		}
	}
	return names, len(names) == len(c.details)
}
