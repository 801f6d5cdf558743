package envtest

import (
	"maps"
	"path"
	"slices"
	"strings"
)

type omission struct{ flags, consequence string }

// warned has the flags that are ignored with a warning, and what happens instead.
var warned = []omission{
	{"emulation-forward-compatible runtime-config-emulation-forward-compatible min-compatibility-version",
		"features and APIs are those of one release"},
	{"audit-*", "nothing is audited"},
	{"requestheader-* proxy-client-* enable-aggregator-routing aggregator-reject-forwarding-redirect",
		"aggregation uses its own certificate and the usual headers, and no front proxy is trusted"},
	{"enable-bootstrap-token-auth", "bootstrap tokens are not accepted"},
	{"event-ttl", "Events are kept for an hour"},
	{"etcd-compaction-interval", "history is kept for 5 minutes"},
	{"request-timeout min-request-timeout goaway-chance", "requests and connections last as they do by default"},
	{"default-not-ready-toleration-seconds default-unreachable-toleration-seconds", "Pods tolerate a lost node for 300 s"},
	{"service-account-max-token-expiration service-account-extend-token-expiration service-account-jwks-uri",
		"tokens are issued as they are by default"},
	{"kubernetes-service-node-port", "the Service default/kubernetes has no node port"},
	{"cors-allowed-origins strict-transport-security-directives", "those headers are not sent"},
}

// harmless has the flags that change nothing that a test can see: those about storage, logs, capacity,
// kubelets and the process itself.
const harmless = `etcd-* storage-backend storage-media-type storage-initialization-timeout encryption-provider-config*
	watch-cache watch-cache-sizes default-watch-cache-size delete-collection-workers lease-reuse-duration-seconds
	v vmodule log-* logging-format logtostderr alsologtostderr stderrthreshold profiling contention-profiling debug-socket-path
	tracing-config-file allow-metric-labels* disabled-metrics show-hidden-metrics-for-version
	max-requests-inflight max-mutating-requests-inflight enable-priority-and-fairness
	max-connection-bytes-per-sec http2-max-streams-per-connection
	kubelet-* advertise-address external-hostname endpoint-reconciler-type apiserver-count insecure-bind-address
	livez-grace-period shutdown-* permit-port-sharing permit-address-sharing tls-cipher-suites tls-min-version disable-http2-serving`

// asAlways has the flags that are harmless with the value that Kinship always has.
var asAlways = map[string]string{
	"anonymous-auth": "true", "enable-garbage-collector": "true", "service-account-lookup": "true", "insecure-port": "0",
}

// checkOtherFlags accepts, warns about or refuses each flag that is not honoured. A flag that is not listed here is refused.
func (s *settings) checkOtherFlags() {
	for _, flag := range slices.Sorted(maps.Keys(s.args)) {
		value := strings.Join(s.args[flag], ",")
		i := slices.IndexFunc(warned, func(o omission) bool { return matches(o.flags, flag) })
		switch usual, listed := asAlways[flag]; {
		case i >= 0:
			if value != "" {
				s.warn(flag, value, warned[i].consequence)
			}
		case listed && value == usual, matches(harmless, flag):
		default:
			s.refuse(flag, value)
		}
	}
}

func matches(patterns, flag string) bool {
	return slices.ContainsFunc(strings.Fields(patterns), func(pattern string) bool {
		matched, _ := path.Match(pattern, flag) // The patterns are well formed.
		return matched
	})
}
