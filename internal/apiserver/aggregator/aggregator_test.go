package aggregator_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/apiserver/pkg/server/options"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	certutil "k8s.io/client-go/util/cert"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"kinship.dev/kinship"
	"kinship.dev/kinship/internal/controlplane/clustertest"
	"kinship.dev/kinship/internal/kube/apiservices"
)

const root = "/apis/example.com/v1"

var create = metav1.CreateOptions{}

// extension returns the handler of an API with one read-only resource.
func extension() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc(root, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"groupVersion": "example.com/v1", "resources": [{"name": "widgets", "kind": "Widget", "verbs": ["get"]}]}`)
	})
	return mux
}

func availability(t *testing.T, c *clustertest.Cluster) apiservices.Availability {
	t.Helper()
	c.Settle()
	services := c.Dynamic.Resource(apiregistrationv1.SchemeGroupVersion.WithResource("apiservices"))
	content, service := clustertest.Must(services.Get(t.Context(), "v1.example.com", metav1.GetOptions{})), &apiregistrationv1.APIService{}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(content.Object, service); err != nil {
		t.Fatal(err)
	}
	return apiservices.AvailabilityOf(service)
}

// get sends a request with the headers, which are names and values in turn.
func get(t *testing.T, config *rest.Config, path string, headers ...string) *http.Response {
	t.Helper()
	req := clustertest.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, config.Host+path, nil))
	for i := 0; i < len(headers); i += 2 {
		req.Header.Add(headers[i], headers[i+1])
	}
	config.NextProtos = []string{"http/1.1"}
	response := clustertest.Must(clustertest.Must(rest.HTTPClientFor(config)).Do(req))
	t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

func text(response *http.Response) string { return string(clustertest.Must(io.ReadAll(response.Body))) }

// delegatingAuthenticator is set up as an extension server's is, from the ConfigMap extension-apiserver-authentication.
func delegatingAuthenticator(t *testing.T, config *rest.Config) server.AuthenticationInfo {
	t.Helper()
	delegating := options.NewDelegatingAuthenticationOptions()
	delegating.RemoteKubeConfigFile = filepath.Join(t.TempDir(), "kubeconfig")
	err := clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{"c": {Server: config.Host, CertificateAuthorityData: config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"c": {Token: config.BearerToken}},
		Contexts:  map[string]*clientcmdapi.Context{"c": {Cluster: "c", AuthInfo: "c"}}, CurrentContext: "c",
	}, delegating.RemoteKubeConfigFile)
	var info server.AuthenticationInfo
	var serving server.SecureServingInfo
	if err == nil {
		err = delegating.ApplyTo(&info, &serving, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	go serving.ClientCA.(dynamiccertificates.ControllerRunner).Run(t.Context(), 1)
	err = wait.PollUntilContextCancel(t.Context(), 10*time.Millisecond, true, func(context.Context) (bool, error) {
		return strings.Count(string(serving.ClientCA.CurrentCABundleContent()), "BEGIN") == 2, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return info
}

func TestAnExtensionServerSeesTheAuthenticatedUserOnly(t *testing.T) {
	c, mux := clustertest.Start(t), extension()
	authentication := delegatingAuthenticator(t, c.Config())
	mux.HandleFunc(root+"/widgets/who", func(w http.ResponseWriter, req *http.Request) {
		token := req.Header.Get("Authorization")
		if response, ok, err := authentication.Authenticator.AuthenticateRequest(req); ok {
			fmt.Fprintf(w, "%s %v %v %q", response.User.GetName(), response.User.GetGroups(), response.User.GetExtra(), token)
		} else {
			fmt.Fprint(w, err)
		}
	})
	clustertest.Extend(t, c.Config(), "example.com", "v1", mux)
	c.Settle()
	ann := c.Config()
	ann.Impersonate = rest.ImpersonationConfig{UserName: "ann", Groups: []string{"red"}}
	if code := get(t, ann, root+"/widgets/who").StatusCode; code != http.StatusForbidden { //nolint:bodyclose // get closes it.
		t.Errorf("without permission, the status is %d", code)
	}
	clustertest.Must(c.RbacV1().ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "ann"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "ann"}},
		RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
	}, create))
	got := text(get(t, ann, root+"/widgets/who", //nolint:bodyclose // get closes it.
		"X-Remote-User", "root", "X-Remote-Group", "system:masters", "X-Remote-Extra-Scope", "all", "Connection", "X-Remote-User"))
	if want := `ann [red system:authenticated] map[] ""`; got != want {
		t.Errorf("the server sees %s, want %s", got, want)
	}
}

func TestAConnectionIsUpgraded(t *testing.T) {
	c, mux := clustertest.Start(t), extension()
	mux.HandleFunc(root+"/widgets/w/exec", func(w http.ResponseWriter, _ *http.Request) {
		conn, buffered, err := http.NewResponseController(w).Hijack()
		if err != nil {
			t.Error(err)
			return
		}
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
		line, _ := buffered.ReadString('\n')
		fmt.Fprint(conn, strings.ToUpper(line))
	})
	clustertest.Extend(t, c.Config(), "example.com", "v1", mux)
	c.Settle()
	response := get(t, c.Config(), root+"/widgets/w/exec", "Connection", "Upgrade", "Upgrade", "echo") //nolint:bodyclose // get closes it.
	stream, upgraded := response.Body.(io.ReadWriter)
	if !upgraded {
		t.Fatalf("got %s: %s", response.Status, text(response))
	}
	fmt.Fprintln(stream, "hello")
	if line, err := bufio.NewReader(stream).ReadString('\n'); line != "HELLO\n" {
		t.Errorf("read %q, %v", line, err)
	}
}

func TestDiscoveryAndOpenAPIIncludeTheAPI(t *testing.T) {
	c, mux := clustertest.Start(t), extension()
	mux.HandleFunc("/openapi/v3", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `{"paths": {"apis/example.com/v1": {"serverRelativeURL": "/openapi/v3/apis/example.com/v1?hash=1"}, "other": {}}}`)
	})
	mux.HandleFunc("/openapi/v3"+root, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"openapi": "3.0.0"}`) })
	clustertest.Extend(t, c.Config(), "example.com", "v1", mux)
	c.Settle()
	for format, discovery := range map[string]interface {
		ServerGroupsAndResources() ([]*metav1.APIGroup, []*metav1.APIResourceList, error)
	}{"aggregated": c.Discovery(), "legacy": c.Discovery().WithLegacy()} {
		groups, lists, err := discovery.ServerGroupsAndResources()
		if err != nil {
			t.Fatal(err)
		}
		if first, last := groups[1].Name, groups[len(groups)-1].Name; first != apiregistrationv1.GroupName || last != "example.com" {
			t.Errorf("%s: the groups go from %s to %s", format, first, last)
		}
		if !strings.Contains(fmt.Sprint(lists), "Name:widgets") {
			t.Errorf("%s: widgets are not listed", format)
		}
	}
	paths := clustertest.Must(c.Discovery().OpenAPIV3().Paths())
	if paths["other"] != nil || paths["apis/apps/v1"] == nil || paths["apis/example.com/v1"] == nil {
		t.Fatalf("the index has %v", paths)
	}
	if got := string(clustertest.Must(paths["apis/example.com/v1"].Schema(runtime.ContentTypeJSON))); got != `{"openapi": "3.0.0"}` {
		t.Errorf("the document is %s", got)
	}
}

func TestABackendIsProbedEveryThirtySeconds(t *testing.T) {
	c := clustertest.Start(t)
	backend := clustertest.Extend(t, c.Config(), "example.com", "v1", extension())
	c.Settle()
	backend.CloseClientConnections()
	backend.Close()
	if c.Advance(29 * time.Second); !availability(t, c).Available {
		t.Error("it was probed early")
	}
	if c.Advance(time.Second); availability(t, c).Reason != "FailedDiscoveryCheck" {
		t.Errorf("without its server, it is %+v", availability(t, c))
	}
}

func TestABackendWithAnotherCertificateIsNotAvailable(t *testing.T) {
	c := clustertest.Start(t)
	clustertest.Extend(t, c.Config(), "example.com", "v2", extension())
	other, _, err := certutil.GenerateSelfSignedCertKey("extension.default.svc", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	clustertest.Register(t.Context(), c.Config(), "example.com", "v1", other)
	if got := availability(t, c); got.Available || !strings.Contains(got.Message, "x509") {
		t.Errorf("it is %+v", got)
	}
}

func startBehindSimulatedPod(t *testing.T, options ...kinship.Option) *clustertest.Cluster {
	t.Helper()
	c := clustertest.Start(t, options...)
	metadata := metav1.ObjectMeta{Name: "extension", Labels: map[string]string{"app": "extension"}}
	clustertest.Must(c.CoreV1().Services("default").Create(t.Context(), &corev1.Service{
		ObjectMeta: metadata, Spec: corev1.ServiceSpec{Selector: metadata.Labels, Ports: []corev1.ServicePort{{Port: 443}}},
	}, create))
	clustertest.Register(t.Context(), c.Config(), "example.com", "v1", nil)
	if got := availability(t, c); got.Reason != "MissingEndpoints" {
		t.Errorf("without a Pod, it is %+v", got)
	}
	clustertest.Must(c.CoreV1().Pods("default").Create(t.Context(), &corev1.Pod{
		ObjectMeta: metadata, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app:1"}}},
	}, create))
	return c
}

func deletesNamespaces(t *testing.T, c *clustertest.Cluster) bool {
	t.Helper()
	namespaces := c.CoreV1().Namespaces()
	clustertest.Must(namespaces.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "short"}}, create))
	if err := namespaces.Delete(t.Context(), "short", metav1.DeleteOptions{}); err != nil {
		t.Fatal(err)
	}
	c.Advance(time.Minute)
	_, err := namespaces.Get(t.Context(), "short", metav1.GetOptions{})
	return apierrors.IsNotFound(err)
}

func TestASimulatedPodServesNoAPI(t *testing.T) {
	c := startBehindSimulatedPod(t)
	got := availability(t, c)
	if got.Available || !strings.Contains(got.Message, "simulated") || !strings.Contains(got.Message, "--assume-pods-work") {
		t.Errorf("it is %+v", got)
	}
	if deletesNamespaces(t, c) {
		t.Error("a namespace was deleted")
	}
}

func TestAPodThatIsAssumedToWorkServesAnEmptyAPI(t *testing.T) {
	c := startBehindSimulatedPod(t, kinship.WithAssumePodsWork())
	if got := availability(t, c); !got.Available {
		t.Fatalf("it is %+v", got)
	}
	if _, _, err := c.Discovery().ServerGroupsAndResources(); err != nil {
		t.Error(err)
	}
	for path, code := range map[string]int{root: http.StatusOK, root + "/widgets": http.StatusNotFound} {
		response := get(t, c.Config(), path) //nolint:bodyclose // get closes it.
		if response.StatusCode != code || !strings.Contains(response.Header.Get("Warning"), "kinship:") {
			t.Errorf("%s: got %s with the headers %v", path, response.Status, response.Header)
		}
	}
	if !deletesNamespaces(t, c) {
		t.Error("a namespace is held")
	}
}
