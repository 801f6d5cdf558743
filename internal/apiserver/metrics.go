package apiserver

import (
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/endpoints/responsewriter"

	"kinship.dev/kinship/internal/apiserver/registry"
)

// requestCounts counts completed resource requests, for apiserver_request_total.
type requestCounts struct {
	mu     sync.Mutex
	counts map[requestClass]uint64
}

type requestClass struct {
	verb, group, version, resource, subresource string
	code                                        int
}

func (c *requestCounts) around(next resourceHandler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		status := &statusRecorder{ResponseWriter: w, code: http.StatusOK}
		next.ServeHTTP(responsewriter.WrapForHTTP1Or2(status), req)
		info, _ := request.RequestInfoFrom(req.Context())
		class := requestClass{verb: info.Verb, code: status.code}
		// An unknown resource must not add a time series, or clients could create any number of them.
		if kind := next.kindOf(info); kind != nil {
			class.group, class.version, class.resource = kind.Group, kind.Version, kind.Resource
			subresource, _ := kind.Subresource(info.Subresource)
			class.subresource = subresource.Name
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.counts == nil {
			c.counts = map[requestClass]uint64{}
		}
		c.counts[class]++
	})
}

type statusRecorder struct {
	http.ResponseWriter
	code int
}

func (s *statusRecorder) Unwrap() http.ResponseWriter { return s.ResponseWriter }

func (s *statusRecorder) WriteHeader(code int) {
	s.code = code
	s.ResponseWriter.WriteHeader(code)
}

// metricsHandler serves this cluster's metrics under Kubernetes' names, and the Go and process metrics.
func metricsHandler(reg *registry.Registry, requests *requestCounts) http.Handler {
	requestTotal := prometheus.NewDesc("apiserver_request_total", "Requests for objects that have been answered.",
		[]string{"verb", "group", "version", "resource", "subresource", "code"}, nil)
	stored := prometheus.NewDesc("apiserver_storage_objects", "Objects in the store.", []string{"resource"}, nil)
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
			for resource, count := range reg.Counts() {
				out <- prometheus.MustNewConstMetric(stored, prometheus.GaugeValue, float64(count), resource.String())
			}
			requests.mu.Lock()
			defer requests.mu.Unlock()
			for class, count := range requests.counts {
				out <- prometheus.MustNewConstMetric(requestTotal, prometheus.CounterValue, float64(count),
					verbLabel(class.verb), class.group, class.version, class.resource, class.subresource, strconv.Itoa(class.code))
			}
		}))
	return promhttp.HandlerFor(metrics, promhttp.HandlerOpts{})
}

func verbLabel(verb string) string {
	switch verb {
	case "create":
		return http.MethodPost
	case "update":
		return http.MethodPut
	}
	return strings.ToUpper(verb)
}
