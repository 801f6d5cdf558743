package datadir

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"
)

var save = flag.Bool("save", false, "add testdata/format-N.tar.gz for this version's format, which must not be there yet")

// record is what a cluster said just before its folder was saved.
type record struct {
	Credentials credentials
	Objects     map[string]*unstructured.Unstructured
}

const recordFile = "record.json"

// Every release opens the folders of all earlier ones, so none of these is ever replaced. A new format adds its own with:
//
//	go test ./internal/storage/datadir -run TestSavedFolders -save
//
// The keys in them protect nothing else.
func TestSavedFolders(t *testing.T) {
	if *save {
		saveFolder(t, fmt.Sprintf("testdata/format-%d.tar.gz", format))
	}
	for version := 1; version <= format; version++ {
		t.Run(strconv.Itoa(version), func(t *testing.T) {
			root := unpack(t, fmt.Sprintf("testdata/format-%d.tar.gz", version))
			var saved record
			check(t, json.Unmarshal(must(os.ReadFile(filepath.Join(root, recordFile))), &saved))
			d := mustOpen(t, filepath.Join(root, "data"))
			c := startCluster(t, d.Location())
			defer func() { check(t, errors.Join(c.Stop(), d.Close())) }()

			if got := c.users(t, saved.Credentials); !slices.Equal(got, holders) {
				t.Errorf("the credentials are those of %q", got)
			}
			if diff := cmp.Diff(saved.Objects, c.inventory(t)); diff != "" {
				t.Errorf("the objects have changed:\n%s", diff)
			}
			if got := string(must(os.ReadFile(d.file(formatFile)))); got != fmt.Sprintln(format) {
				t.Errorf("the folder has the format %q", got)
			}
			c.expectAddressesTaken(t, saved)
			c.expectCascadesToFinish(t)
		})
	}
}

func (c cluster) resource(apiVersion, kind, namespace string) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(apiVersion, kind))
	return c.objects.Resource(resource).Namespace(namespace)
}

func (c cluster) kennels() dynamic.ResourceInterface {
	return c.resource("example.com/v1", "Kennel", "default")
}

// inventory returns the objects of saved.yaml and what came of them, by kind and name.
func (c cluster) inventory(t *testing.T) map[string]*unstructured.Unstructured {
	all := map[string]*unstructured.Unstructured{}
	for apiVersion, kinds := range map[string][]string{
		"v1":                      {"Namespace", "Pod", "Service", "ConfigMap", "Secret", "ServiceAccount"},
		"apps/v1":                 {"Deployment", "ReplicaSet"},
		"apiextensions.k8s.io/v1": {"CustomResourceDefinition"},
		"example.com/v1":          {"Kennel"},
	} {
		for _, kind := range kinds {
			for _, obj := range must(c.resource(apiVersion, kind, "").List(t.Context(), metav1.ListOptions{})).Items {
				// The server's own Service names its port.
				if obj.GetName() != "kubernetes" && (obj.GetNamespace() == "default" || obj.GetNamespace() == "") {
					all[kind+"/"+obj.GetName()] = &obj
				}
			}
		}
	}
	return all
}

func (c cluster) expectAddressesTaken(t *testing.T, saved record) {
	services := c.CoreV1().Services("default")
	web := must(services.Get(t.Context(), "web", metav1.GetOptions{}))
	create := func(address string, nodePort int32) (*corev1.Service, error) {
		ports := []corev1.ServicePort{{Port: 80, NodePort: nodePort}}
		return services.Create(t.Context(), &corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: "new"},
			Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeNodePort, ClusterIP: address, Ports: ports},
		}, metav1.CreateOptions{})
	}
	if _, err := create(web.Spec.ClusterIP, 0); !apierrors.IsInvalid(err) {
		t.Errorf("a second Service at %s got %v", web.Spec.ClusterIP, err)
	}
	if _, err := create("", web.Spec.Ports[0].NodePort); !apierrors.IsInvalid(err) {
		t.Errorf("a second Service on the node port got %v", err)
	}
	newest := must(strconv.Atoi(must(create("", 0)).ResourceVersion))
	for name, obj := range saved.Objects {
		if must(strconv.Atoi(obj.GetResourceVersion())) >= newest {
			t.Errorf("a new object has the resourceVersion %d, and %s has %s", newest, name, obj.GetResourceVersion())
		}
	}

	scaleUp := []byte(`{"spec": {"replicas": 9}}`)
	must(c.AppsV1().Deployments("default").Patch(t.Context(), "web", types.MergePatchType, scaleUp, metav1.PatchOptions{}))
	check(t, c.Settle(t.Context()))
	addresses := map[string]bool{}
	for _, pod := range must(c.CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{})).Items {
		addresses[pod.Status.PodIP] = true
	}
	if len(addresses) != 9 || addresses[""] {
		t.Errorf("nine Pods have the addresses %v", addresses)
	}
}

func (c cluster) expectCascadesToFinish(t *testing.T) {
	expectGone := func(want ...string) func() {
		before := c.inventory(t)
		return func() {
			check(t, c.Settle(t.Context()))
			after := c.inventory(t)
			maps.DeleteFunc(before, func(name string, _ *unstructured.Unstructured) bool { return after[name] != nil })
			var kinds []string
			for _, obj := range before {
				kinds = append(kinds, obj.GetKind())
			}
			if slices.Sort(kinds); !slices.Equal(kinds, want) {
				t.Errorf("%v have gone, want those of %v", slices.Sorted(maps.Keys(before)), want)
			}
		}
	}
	verify := expectGone("ConfigMap", "Kennel", "Secret")
	release := []byte(`{"metadata": {"finalizers": null}}`)
	must(c.CoreV1().Secrets("default").Patch(t.Context(), "held", types.MergePatchType, release, metav1.PatchOptions{}))
	verify()

	verify = expectGone(slices.Concat([]string{"Deployment", "Kennel"}, slices.Repeat([]string{"Pod"}, 9), []string{"ReplicaSet"})...)
	check(t, c.kennels().Delete(t.Context(), "open", metav1.DeleteOptions{}))
	verify()
}

func saveFolder(t *testing.T, archive string) {
	root := t.TempDir()
	d := mustOpen(t, filepath.Join(root, "data"))
	c := startCluster(t, d.Location())
	uids := map[string]types.UID{}
	for document := range bytes.SplitSeq(must(os.ReadFile("testdata/saved.yaml")), []byte("\n---")) {
		obj := &unstructured.Unstructured{}
		check(t, yaml.Unmarshal(document, obj))
		if references := obj.GetOwnerReferences(); references != nil {
			references[0].UID = uids[references[0].Name]
			obj.SetOwnerReferences(references)
		}
		resource := c.resource(obj.GetAPIVersion(), obj.GetKind(), obj.GetNamespace())
		uids[obj.GetName()] = must(resource.Create(t.Context(), obj, metav1.CreateOptions{})).GetUID()
		check(t, c.Settle(t.Context()))
	}
	check(t, c.kennels().Delete(t.Context(), "closing", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationForeground)}))
	saved := record{c.issueCredentials(t), c.inventory(t)}
	check(t, errors.Join(c.Stop(), d.Close(), os.WriteFile(filepath.Join(root, recordFile), must(json.Marshal(saved)), 0o600)))

	file, err := os.OpenFile(archive, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	check(t, err)
	compressed := must(gzip.NewWriterLevel(file, gzip.BestCompression))
	files := tar.NewWriter(compressed)
	check(t, errors.Join(files.AddFS(os.DirFS(root)), files.Close(), compressed.Close(), file.Close()))
}

func unpack(t *testing.T, archive string) string {
	root := t.TempDir()
	files := tar.NewReader(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(archive))))))
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return root
		}
		check(t, err)
		if path := filepath.Join(root, header.Name); header.Typeflag == tar.TypeReg {
			check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, must(io.ReadAll(files)), 0o600)))
		}
	}
}
