package autoscaler

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sort"
	"sync"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/kube-aggregator/pkg/apis/apiregistration/v1/helper"
	custommetrics "k8s.io/metrics/pkg/apis/custom_metrics/v1beta2"
	externalmetrics "k8s.io/metrics/pkg/apis/external_metrics/v1beta1"
	resourcemetrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/apiservices"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
)

// requestTimeout limits a request for metrics, on the wall clock.
const requestTimeout = 10 * time.Second

// metricsClient reads the three metrics APIs. It replaces the clients of k8s.io/metrics, whose requests cannot be cancelled.
type metricsClient struct {
	cluster  client.Client
	services *reconcile.Cache[*apiregistrationv1.APIService]
	connect  func() (connection, error)
}

type connection struct {
	config *rest.Config
	http   *http.Client
}

func newMetricsClient(rt *reconcile.Runtime, cluster client.Client, restConfig func() *rest.Config) *metricsClient {
	connect := sync.OnceValues(func() (connection, error) {
		config := rest.CopyConfig(restConfig())
		config.APIPath, config.WarningHandlerWithContext = "/apis", rest.NoWarnings{}
		config.NegotiatedSerializer = serializer.NewCodecFactory(catalog.Scheme).WithoutConversion()
		shared, err := rest.HTTPClientFor(config)
		return connection{config, shared}, err
	})
	return &metricsClient{cluster, reconcile.CacheOf[*apiregistrationv1.APIService](rt), connect}
}

// get sends the request that route completes, and decodes the response.
func (m *metricsClient) get(ctx context.Context, gv schema.GroupVersion, into any, route func(*rest.Request)) error {
	conn, err := m.connect()
	if err != nil {
		return err
	}
	config := *conn.config
	config.GroupVersion = &gv
	api, err := rest.RESTClientForConfigAndClient(&config, conn.http)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request := api.Get().MaxRetries(0)
	route(request)
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw() // Its error has been checked.
	return json.Unmarshal(body, into)
}

func selecting(request *rest.Request, parameter string, selector labels.Selector) {
	if !selector.Empty() {
		request.Param(parameter, selector.String())
	}
}

func selectorOf(metric autoscalingv2.MetricIdentifier) (labels.Selector, error) {
	if metric.Selector == nil {
		return labels.Everything(), nil
	}
	return metav1.LabelSelectorAsSelector(metric.Selector)
}

func (m *metricsClient) listPodMetrics(ctx context.Context, namespace string, selector labels.Selector,
) ([]resourcemetrics.PodMetrics, error) {
	var list resourcemetrics.PodMetricsList
	gv := resourcemetrics.SchemeGroupVersion
	service, kind := m.services.Get(reconcile.Key{Name: apiservices.Name(gv)}), m.cluster.Kinds().ByResource(gv.WithResource("pods"))
	if service == nil || service.Spec.Service != nil || kind == nil {
		err := m.get(ctx, gv, &list, func(r *rest.Request) { selecting(r.Namespace(namespace).Resource("pods"), "labelSelector", selector) })
		return list.Items, err
	}
	// A CRD serves the API.
	objects, err := m.cluster.List(ctx, kind, namespace)
	if err != nil {
		return nil, err
	}
	objects = slices.DeleteFunc(objects, func(obj catalog.Object) bool { return !selector.Matches(labels.Set(obj.GetLabels())) })
	encoded, err := json.Marshal(objects)
	if err == nil {
		err = json.Unmarshal(encoded, &list.Items)
	}
	return list.Items, err
}

// ofResource returns the Pods' usage of a resource. It leaves out a Pod in which any container that counts has no value.
func (m *metricsClient) ofResource(ctx context.Context, namespace string, selector labels.Selector, name corev1.ResourceName,
	container string,
) (map[string]reading, error) {
	measured, err := m.listPodMetrics(ctx, namespace, selector)
	if err != nil {
		return nil, fmt.Errorf("unable to fetch metrics from resource metrics API: %w", err)
	}
	if len(measured) == 0 {
		return nil, errors.New("no metrics returned from resource metrics API")
	}
	isAnother := func(c resourcemetrics.ContainerMetrics) bool { return container != "" && c.Name != container }
	readings := make(map[string]reading, len(measured))
	for _, pod := range measured {
		counted := slices.DeleteFunc(pod.Containers, isAnother)
		if len(counted) == 0 && container != "" {
			return nil, fmt.Errorf("failed to get container metrics: container %s not present in metrics for pod %s/%s",
				container, pod.Namespace, pod.Name)
		}
		r, complete := reading{at: pod.Timestamp.Time, window: pod.Window.Duration}, len(counted) > 0
		for _, c := range counted {
			usage, known := c.Usage[name]
			r.value, complete = r.value+usage.MilliValue(), complete && known
		}
		if complete {
			readings[pod.Name] = r
		}
	}
	return readings, nil
}

// custom reads the preferred version of the custom metrics API. Its versions agree in the fields that are used here.
func (m *metricsClient) custom(ctx context.Context, metric autoscalingv2.MetricIdentifier, route func(*rest.Request),
) ([]custommetrics.MetricValue, error) {
	selector, err := selectorOf(metric)
	if err != nil {
		return nil, err
	}
	isAnother := func(s *apiregistrationv1.APIService) bool { return s.Spec.Group != custommetrics.GroupName }
	services := slices.DeleteFunc(m.services.All(), isAnother)
	if len(services) == 0 {
		return nil, fmt.Errorf("no custom metrics API (%s) registered", custommetrics.GroupName)
	}
	sort.Sort(helper.ByVersionPriority(services))
	var list custommetrics.MetricValueList
	err = m.get(ctx, apiservices.GroupVersionOf(services[0]), &list, func(r *rest.Request) {
		route(r)
		selecting(r, "metricLabelSelector", selector)
	})
	return list.Items, err
}

func (m *metricsClient) ofPods(ctx context.Context, namespace string, selector labels.Selector, metric autoscalingv2.MetricIdentifier,
) (map[string]reading, error) {
	values, err := m.custom(ctx, metric, func(r *rest.Request) {
		selecting(r.Namespace(namespace).Resource("pods").Name(custommetrics.AllObjects).SubResource(metric.Name), "labelSelector", selector)
	})
	if err != nil {
		return nil, fmt.Errorf("unable to fetch metrics from custom metrics API: %w", err)
	}
	if len(values) == 0 {
		return nil, errors.New("no metrics returned from custom metrics API")
	}
	readings := make(map[string]reading, len(values))
	for _, value := range values {
		readings[value.DescribedObject.Name] = reading{value: value.Value.MilliValue()}
	}
	return readings, nil
}

// ofObject returns a metric of one object. A Namespace can only be the autoscaler's own.
func (m *metricsClient) ofObject(ctx context.Context, namespace string, about autoscalingv2.CrossVersionObjectReference,
	metric autoscalingv2.MetricIdentifier,
) (int64, error) {
	var values []custommetrics.MetricValue
	kind, err := kindOf(m.cluster.Kinds(), about)
	if err == nil {
		values, err = m.custom(ctx, metric, func(r *rest.Request) {
			if kind == catalog.For[*corev1.Namespace]() {
				r.Namespace(namespace).Resource("metrics").Name(metric.Name)
			} else {
				r.Namespace(namespace).Resource(kind.String()).Name(about.Name).SubResource(metric.Name)
			}
		})
	}
	if err == nil && len(values) != 1 {
		err = fmt.Errorf("the custom metrics API server returned %d results when we asked for exactly one", len(values))
	}
	if err != nil {
		return 0, fmt.Errorf("unable to fetch metrics from custom metrics API: %w", err)
	}
	return values[0].Value.MilliValue(), nil
}

// external returns the sum of an external metric's series.
func (m *metricsClient) external(ctx context.Context, namespace string, metric autoscalingv2.MetricIdentifier) (total int64, err error) {
	selector, err := selectorOf(metric)
	if err != nil {
		return 0, err
	}
	var list externalmetrics.ExternalMetricValueList
	route := func(r *rest.Request) {
		selecting(r.Namespace(namespace).Resource(metric.Name), "labelSelector", selector)
	}
	if err := m.get(ctx, externalmetrics.SchemeGroupVersion, &list, route); err != nil {
		return 0, fmt.Errorf("unable to fetch metrics from external metrics API: %w", err)
	}
	if len(list.Items) == 0 {
		return 0, errors.New("no metrics returned from external metrics API")
	}
	for _, item := range list.Items {
		total += item.Value.MilliValue()
	}
	return total, nil
}
