package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"kinship.dev/kinship/internal/analysis/snapshot"
)

// phrases matches the parts of Kubernetes' own messages that hold only names and counts, and that explain why
// something is stuck. Any other text may quote a value, as a probe's output or a validation error does.
var phrases = sync.OnceValue(func() *regexp.Regexp {
	const (
		name  = `[a-z0-9](?:[-a-z0-9.]*[a-z0-9])?`
		key   = `(?:` + name + `/)?[-\w.]+`
		api   = `(?:` + name + `/)?v\d\w*`
		group = name + `/v\d\w*`
	)
	all := regexp.MustCompile(strings.Join([]string{
		// Discovery, and lists that fail. kinship why reads the groups and kinds out of these.
		`Discovery failed for some groups, \d+ failing`,
		`unable to retrieve the complete list of server APIs: ` + group + `: `,
		`, ` + group + `: `,
		`stale GroupVersion discovery: ` + group,
		`(?:conversion webhook for |failed to list )` + api + `, (?:Kind=\w+ (?:failed)?|Resource=` + name + `)`,
		`its server is unavailable`,
		`the server (?:is currently unable to handle the request|could not find the requested resource)`,
		`context deadline exceeded|connection refused`,

		// Namespaces and CRDs.
		`Failed to delete all resource types, \d+ remaining|` + name + ` "Unknown" is forbidden`,
		`Some resources are remaining|Some content in the namespace has finalizers remaining`,
		name + `\.? has \d+ resource instances`,
		key + ` in \d+ resource instances`,
		`CustomResource deletion is in progress|could not (?:list instances|issue all deletes|confirm zero CustomResources remaining)`,

		// Services behind APIs and webhooks.
		`(?:endpoints for |endpointslices for |cannot find endpoints for |cannot find endpointslices for )?service/` + name +
			` in "` + name + `"(?: is not present| have no addresses| is not listening on port \d+)?`,
		`failing or missing response|no endpoints available for service "` + name + `"`,
		`failed calling webhook "` + name + `"|admission webhook "` + name + `" denied the request`,
		`ValidatingAdmissionPolicy '` + name + `' with binding '` + name + `' denied request`,

		// Creating Pods.
		`Error creating|(?:pods|secrets|configmaps|persistentvolumeclaims) "[-a-z0-9.]+" is (?:forbidden|invalid)`,
		`(?:exceeded|failed) quota: ` + name,
		`violates PodSecurity "\w+:[\w.]+"|error looking up service account ` + name + `/` + name,
		`(?:secret|configmap|service|serviceaccount|persistentvolumeclaim|storageclass\.storage\.k8s\.io) "` + name + `" not found`,

		// Scheduling.
		`\d+/\d+ nodes are available|no nodes available to schedule pods|\d+ Insufficient ` + key + `|\d+ Too many pods`,
		`\d+ node\(s\) (?:didn't match Pod's node affinity/selector|didn't match pod (?:anti-)?affinity rules|were unschedulable|` +
			`didn't match pod topology spread constraints|had volume node affinity conflict|` +
			`had untolerated taint(?:\(s\)| \{` + key + `: [-\w.]*\}))`,
		`pod has unbound immediate PersistentVolumeClaims|no new claims to deallocate|preemption:`,
		`\d+ (?:Preemption is not helpful for scheduling|No preemption victims found for incoming pod)`,
		`\d+ node\(s\) (?:exceed max volume count|had no available (?:disk|volume zone)|did not have enough free storage|` +
			`didn't match (?:Pod's required features|PersistentVolume's node affinity)|didn't find available persistent volumes to bind|` +
			`didn't have free ports for the requested pod ports|didn't satisfy existing pods anti-affinity rules)`,
		`not eligible due to (?:preemptionPolicy=Never|a terminating pod on the nominated node)`,

		// Nodes, containers and volumes.
		`Kubelet (?:stopped posting|never posted) node status|kubelet is posting ready status|The node was low on resource: ` + key,
		`(?:Back-off pulling|Failed to pull) image|Back-off restarting failed container|(?:Readiness|Liveness|Startup) probe failed`,
		`containers with (?:unready|incomplete) status: \[[-a-z0-9 ]+\]`,
		`couldn't find key [-\w.]+ in (?:Secret|ConfigMap) ` + name + `/` + name,
		`MountVolume\.SetUp failed for volume "` + name + `"|no persistent volumes available for this claim and no storage class is set`,

		// Workloads.
		`ReplicaSet "` + name + `" has timed out progressing|Deployment does not have minimum availability`,
		`Job has reached the specified backoff limit|Job was active longer than specified deadline`,
	}, "|"))
	all.Longest()
	return all
})

var word = regexp.MustCompile(`\w(?:[-.\w]*\w)?`)

// keptSpans returns the start and end of each part of a message that stays, in order. They may overlap.
func (r *Redactor) keptSpans(text string) [][]int {
	spans := phrases().FindAllStringIndex(text, -1)
	if guard := snapshot.GuardWords.FindStringSubmatchIndex(text); guard != nil {
		// The pattern stops at the stem of "deleted" or "protection".
		end := len(text) - len(strings.TrimLeft(text[guard[1]:], "abcdefghijklmnopqrstuvwxyz"))
		if guard[2] < 0 {
			spans = append(spans, []int{guard[0], end})
		} else {
			spans = append(spans, []int{guard[0], guard[2]}, []int{guard[3], end})
		}
	}
	if strings.Contains(text, "failed expression: ") {
		for _, failure := range r.admission.failures {
			if start := strings.Index(text, failure); start >= 0 {
				spans = append(spans, []int{start, start + len(failure)})
			}
		}
	}
	if len(r.referenced) > 0 {
		for _, span := range word.FindAllStringIndex(text, -1) {
			if r.referenced[text[span[0]:span[1]]] {
				spans = append(spans, span)
			}
		}
	}
	slices.SortFunc(spans, slices.Compare)
	return spans
}

// message keeps the parts of a message that the analysis commands read or show, and the punctuation between them.
func (r *Redactor) message(text string) string {
	if kept, known := r.messages[text]; known {
		return kept
	}
	var kept strings.Builder
	end := 0
	for _, span := range r.keptSpans(text) {
		start := max(span[0], end)
		kept.WriteString(r.unknownText(text[end:start]))
		end = max(span[1], end)
		kept.WriteString(text[start:end])
	}
	kept.WriteString(r.unknownText(text[end:]))
	r.messages[text] = kept.String()
	return kept.String()
}

// unknownText is numbered, because kinship why drops an Event whose message it has already shown.
func (r *Redactor) unknownText(text string) string {
	const punctuation = ` .,:;"`
	words := strings.Trim(text, punctuation)
	if words == "" {
		return text
	}
	before, after, _ := strings.Cut(text, words)
	return before + "[" + r.numbered("message", words) + "]" + after
}

// isKeyword tells a reason or a phase from the whole error that some operators write in its place.
func isKeyword(value string) bool { return !strings.ContainsAny(value, " \n=@/[") }
