package dumps

import (
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"

	"kinship.dev/kinship/internal/analysis/snapshot"
	"kinship.dev/kinship/internal/controlplane/clustertest"
)

// object writes one YAML document. Its UID is its name, and it was made long ago.
func object(apiVersion, kind, name, metadata, body string) string {
	return fmt.Sprintf("---\n{apiVersion: %s, kind: %s, "+
		"metadata: {name: %[3]s, uid: %[3]s, creationTimestamp: '2020-01-01T00:00:00Z', %s}, %s}\n",
		apiVersion, kind, name, metadata, body)
}

func ownedBy(apiVersion, kind, name string) string {
	return fmt.Sprintf("namespace: shop, ownerReferences: [{apiVersion: %s, kind: %s, name: %[3]s, uid: %[3]s, controller: true, "+
		"blockOwnerDeletion: true}]", apiVersion, kind, name)
}

func TestADumpsWebhooksAreNeverCalled(t *testing.T) {
	listener := clustertest.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	var calls atomic.Int32
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			calls.Add(1)
			conn.Close()
		}
	}()
	byURL, byService := fmt.Sprintf("{url: 'https://%s/hook'}", listener.Addr()), "{service: {namespace: shop, name: hooks}}"
	hook := func(name, config string) string {
		return fmt.Sprintf(`{name: %s.example.com, clientConfig: %s, sideEffects: None, admissionReviewVersions: [v1], failurePolicy: Fail,
            rules: [{apiGroups: ['*'], apiVersions: ['*'], resources: ['*/*'], operations: ['*']}]}`, name, config)
	}
	hooks := "webhooks: [" + hook("url", byURL) + ", " + hook("service", byService) + "]"
	converted := func(kind, config string) string {
		plural := strings.ToLower(kind) + "s"
		return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", plural+".example.com", "",
			fmt.Sprintf(`spec: {group: example.com, scope: Namespaced,
            names: {kind: %s, plural: %s},
            conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: %s}}, versions: [
            {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {old: {type: string}}}}},
            {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object, properties: {new: {type: string}}}}}]}`,
				kind, plural, config)) +
			object("example.com/v2", kind, "my-"+plural, "namespace: shop", "new: kept")
	}
	s := load(t, object("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", "mutating", "", hooks)+
		object("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "validating", "", hooks)+
		object("v1", "Service", "hooks", fmt.Sprintf("namespace: shop, annotations: {kinship.dev/served-at: '%s'}", listener.Addr()),
			"spec: {ports: [{port: 443}]}")+
		converted("Ship", byURL)+converted("Boat", byService), false)
	s.wantReport("disarmed: 4 objects")

	use := func() {
		for _, plural := range []string{"ships", "boats"} {
			s.patch("shop", plural+".example.com/my-"+plural, fmt.Sprintf(`{"metadata":{"labels":{"at":"%d"}}}`, time.Now().UnixNano()))
			for _, version := range []string{"v1", "v2"} {
				objects := s.objects.Resource(schema.GroupVersionResource{Group: "example.com", Version: version, Resource: plural}).Namespace("shop")
				if obj := clustertest.Must(objects.Get(t.Context(), "my-"+plural, metav1.GetOptions{})); obj.Object["new"] != "kept" {
					t.Errorf("in %s it is %v", version, obj)
				}
			}
		}
	}
	use()
	// Editing or copying them must not enable them again.
	s.patch("", "customresourcedefinition/ships.example.com", `{"spec":{"names":{"shortNames":["sh"]}}}`)
	configurations, name := s.at("", "validatingwebhookconfiguration/validating")
	again := s.get("", "validatingwebhookconfiguration/validating")
	if hooks, _, _ := unstructured.NestedSlice(again.Object, "webhooks"); len(hooks) != 2 {
		t.Errorf("the configuration shows %v", hooks)
	}
	s.delete("", "validatingwebhookconfiguration/"+name, "background")
	again.SetResourceVersion("")
	clustertest.Must(configurations.Create(t.Context(), again, metav1.CreateOptions{}))
	use()
	s.delete("", "namespace/shop", "background")
	s.wantDeleted("ValidatingWebhookConfiguration//validating", "Service/shop/hooks", "Ship/shop/my-ships", "Boat/shop/my-boats")
	if calls.Load() > 0 {
		t.Errorf("the listener was called %d times", calls.Load())
	}
}

const task = "template: {metadata: {labels: {job: x}}, spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}"

func TestTimeGoesOnFromTheDump(t *testing.T) {
	const then = "'2020-01-01T00:00:00Z'"
	s := load(t, object("batch/v1", "CronJob", "nightly", "namespace: shop",
		"spec: {schedule: '0 3 * * *', concurrencyPolicy: Replace, jobTemplate: {spec: {"+task+"}}}, "+
			"status: {lastScheduleTime: "+then+", active: [{name: running, uid: running}]}")+
		object("batch/v1", "Job", "done", ownedBy("batch/v1", "CronJob", "nightly"),
			"spec: {ttlSecondsAfterFinished: 600, selector: {matchLabels: {job: x}}, "+task+"}, "+
				"status: {conditions: [{type: Complete, status: 'True', lastTransitionTime: "+then+"}]}")+
		object("batch/v1", "Job", "running", ownedBy("batch/v1", "CronJob", "nightly"),
			"spec: {activeDeadlineSeconds: 86400, selector: {matchLabels: {job: x}}, "+task+"}, "+
				"status: {active: 1, startTime: "+then+"}")+
		object("v1", "Pod", "worker", "labels: {job: x}, "+ownedBy("batch/v1", "Job", "running"),
			"spec: {nodeName: far, restartPolicy: Never, containers: [{name: a, image: a}]}, "+
				"status: {phase: Running, startTime: "+then+", podIP: 10.1.1.1, containerStatuses: [{name: a, state: {running: {startedAt: "+then+
				"}}}]}"), false)
	s.wantReport("2020-01-01T00:00:00Z", "stood in: 1 Node that the dump lacks: far")
	s.delete("shop", "cronjob/nightly", "orphan")
	s.want(question{Deleted: []string{"CronJob/shop/nightly"}, Orphaned: []string{"Job/shop/done", "Job/shop/running"}})
	s.wait(11 * time.Minute)
	s.want(question{Deleted: []string{"CronJob/shop/nightly", "Job/shop/done"}, Orphaned: []string{"Job/shop/running"}})
}

func TestADaemonKeepsItsPodsOnStandInNodes(t *testing.T) {
	s := load(t, object("apps/v1", "DaemonSet", "agent", "namespace: shop, annotations: {deprecated.daemonset.template.generation: '4'}",
		`spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}],
        affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {
          nodeSelectorTerms: [{matchExpressions: [{key: gpu, operator: Exists}]}]}}}}}}`)+
		object("v1", "Pod", "agent-x", "labels: {a: b, controller-revision-hash: theirs, pod-template-generation: '4'}, "+
			ownedBy("apps/v1", "DaemonSet", "agent"),
			"spec: {nodeName: far, containers: [{name: a, image: a}]}, status: {phase: Running}"), false)
	s.nudge()
	s.wantDeleted()
}

func TestServicesKeepTheirAddressesAndPorts(t *testing.T) {
	s := load(t, object("v1", "Service", "inside", "namespace: shop",
		"spec: {type: NodePort, clusterIP: 10.96.3.3, ports: [{port: 80, nodePort: 30333}]}")+
		object("v1", "Service", "kubernetes", "namespace: default", "spec: {clusterIP: 172.20.0.1, ports: [{port: 443}]}")+
		object("v1", "Service", "six", "namespace: shop, finalizers: [example.com/hold]",
			"spec: {clusterIP: 'fd00::1', clusterIPs: ['fd00::1'], ipFamilies: [IPv6], ipFamilyPolicy: SingleStack, ports: [{port: 80}]}"), false)
	services := kubernetes.NewForConfigOrDie(s.Config()).CoreV1().Services("shop")
	take := func(address string, port int32) error {
		_, err := services.Create(t.Context(), &corev1.Service{ObjectMeta: metav1.ObjectMeta{GenerateName: "new-"}, Spec: corev1.ServiceSpec{
			Type: corev1.ServiceTypeNodePort, ClusterIP: address, Ports: []corev1.ServicePort{{Port: 80, NodePort: port}},
		}}, metav1.CreateOptions{})
		return err
	}
	if address, port := take("10.96.3.3", 0), take("", 30333); !apierrors.IsInvalid(address) || !apierrors.IsInvalid(port) {
		t.Errorf("taking its address gave %v, and its port %v", address, port)
	}
	s.delete("shop", "service/inside", "background")
	s.check(take("10.96.3.3", 30333))
	s.delete("shop", "service/six", "foreground")
	s.patch("shop", "service/six", `{"metadata":{"finalizers":null}}`)
	s.wantDeleted("Service/shop/inside", "Service/shop/six")
}

func TestIncompleteObjectsStillLoseOwnersAndFinalizers(t *testing.T) {
	s := load(t, object("apps/v1", "Deployment", "web", "namespace: shop", "")+
		object("apps/v1", "ReplicaSet", "web-1", ownedBy("apps/v1", "Deployment", "web"), "")+
		object("v1", "Pod", "web-1-a", ownedBy("apps/v1", "ReplicaSet", "web-1"), "")+
		object("v1", "Secret", "redacted", ownedBy("apps/v1", "ReplicaSet", "web-1"), "type: kubernetes.io/tls")+
		object("v1", "Secret", "token", "namespace: shop, "+
			"annotations: {kubernetes.io/service-account.name: default, kubernetes.io/service-account.uid: theirs}",
			"type: kubernetes.io/service-account-token"), false)
	s.wantReport("idle: 2 workloads")
	s.nudge()
	s.delete("shop", "replicaset/web-1", "orphan")
	s.delete("shop", "deployment/web", "foreground")
	s.want(question{Deleted: []string{"Deployment/shop/web", "ReplicaSet/shop/web-1"},
		Orphaned: []string{"Pod/shop/web-1-a", "Secret/shop/redacted"}})
}

func TestKindsAndVersionsThatAreNotServed(t *testing.T) {
	s := load(t, object("batch/v1beta1", "CronJob", "old", "namespace: shop",
		"spec: {schedule: '0 3 * * *', jobTemplate: {spec: {"+task+"}}}")+
		object("v1", "ConfigMap", "of-old", ownedBy("batch/v1beta1", "CronJob", "old"), "")+
		object("policy/v1beta1", "PodSecurityPolicy", "psp", "", "")+
		object("v1", "ConfigMap", "of-psp", ownedBy("policy/v1beta1", "PodSecurityPolicy", "psp"), "")+
		object("coordination.k8s.io/v1beta1", "LeaseCandidate", "next", ownedBy("v1", "ConfigMap", "of-old"), "")+
		object("apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", "gears.example.com", "",
			"spec: {group: example.com, version: v1, names: {kind: Gear, plural: gears}}")+
		object("example.com/v1", "Gear", "gear", ownedBy("coordination.k8s.io/v1beta1", "LeaseCandidate", "next"), "teeth: 9"), true)
	s.wantReport("left out: 1 kind", "PodSecurityPolicy.policy (1)", "CronJob batch/v1beta1", "leasecandidates.coordination.k8s.io",
		"presumed live: 1 owner")
	if gear := s.get("shop", "gear/gear"); gear.Object["teeth"] != int64(9) {
		t.Errorf("the Gear is %v", gear)
	}
	s.delete("shop", "cronjob/old", "foreground")
	s.delete("", "customresourcedefinition/leasecandidates.coordination.k8s.io", "background")
	s.wantDeleted("PodSecurityPolicy//psp", "CronJob/shop/old", "ConfigMap/shop/of-old", "LeaseCandidate/shop/next", "Gear/shop/gear")
}

func TestAVolumeGoesAsItsProvisionerWouldHaveIt(t *testing.T) {
	s := load(t, object("v1", "PersistentVolumeClaim", "data", "namespace: shop, annotations: {pv.kubernetes.io/bind-completed: 'yes'}",
		"spec: {volumeName: disk, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}, status: {phase: Bound}")+
		object("v1", "PersistentVolume", "disk",
			"finalizers: [kubernetes.io/pv-protection, external-provisioner.volume.kubernetes.io/finalizer, external-attacher/disks-example-com]",
			`spec: {csi: {driver: disks.example.com, volumeHandle: x}, persistentVolumeReclaimPolicy: Delete,
            accessModes: [ReadWriteOnce], capacity: {storage: 1Gi},
            claimRef: {namespace: shop, name: data, uid: data}}, status: {phase: Bound}`), false)
	s.delete("shop", "persistentvolumeclaim/data", "background")
	s.wantDeleted("PersistentVolumeClaim/shop/data", "PersistentVolume//disk")
}

func TestARehearsalLosesTheDataThatTheClusterWould(t *testing.T) {
	claim := object("v1", "PersistentVolumeClaim", "data", "namespace: shop, annotations: {pv.kubernetes.io/bind-completed: 'yes'}",
		"spec: {volumeName: disk, storageClassName: fast}, status: {phase: Bound}")
	class := func(policy string) string {
		return object("storage.k8s.io/v1", "StorageClass", "fast", "", "provisioner: disks.example.com, reclaimPolicy: "+policy)
	}
	volume := object("v1", "PersistentVolume", "disk", "", `spec: {csi: {driver: disks.example.com, volumeHandle: x},
        persistentVolumeReclaimPolicy: Delete, claimRef: {namespace: shop, name: data, uid: data}}, status: {phase: Bound}`)
	for text, survives := range map[string]bool{claim: false, claim + class("Delete"): false, claim + class("Retain"): true, volume: false} {
		s := load(t, text, false)
		s.wait(time.Hour)
		s.get("", "persistentvolume/disk")
		s.delete("", "namespace/shop", "background")
		if left := s.now().Find(snapshot.For[*corev1.PersistentVolume](), "", "disk") != nil; left != survives {
			t.Errorf("the volume is left: %v, with%s", left, text)
		}
	}
}

func TestManifestsStartAsIfApplied(t *testing.T) {
	s := load(t, `
{apiVersion: v1, kind: Namespace, metadata: {name: shop}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop},
 spec: {replicas: 2, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}
---
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: shop}, spec: {selector: {a: b}, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: shop,
  ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: web}]}, stringData: {k: v}}
`, false)
	s.wait(time.Second)
	if ready, _, _ := unstructured.NestedInt64(s.get("shop", "deployment/web").Object, "status", "readyReplicas"); ready != 2 {
		t.Errorf("%d Pods are ready", ready)
	}
	if address, _, _ := unstructured.NestedString(s.get("shop", "service/web").Object, "spec", "clusterIP"); address == "" {
		t.Error("the Service has no address")
	}
	if value, _, _ := unstructured.NestedString(s.get("shop", "secret/key").Object, "data", "k"); value != "dg==" {
		t.Errorf("the Secret holds %q", value)
	}
	s.delete("shop", "deployment/web", "foreground")
	if now := s.now(); now.Find(snapshot.Secret, "shop", "key") != nil || len(now.OfKind(snapshot.For[*corev1.Pod]())) > 0 {
		t.Error("the Deployment has left its Secret or its Pods")
	}
}

func TestASnapshotOfAWholeClusterLoadsUnchanged(t *testing.T) {
	first := load(t, saved(t, "healthy-application"), false)
	var text strings.Builder
	for _, obj := range first.now().Objects() {
		text.Write(append(clustertest.Must(obj.JSON()), '\n'))
	}
	s := load(t, text.String(), false)
	s.wait(time.Minute)
	s.wantDeleted()
	if was, is := len(s.dump.Objects()), len(s.now().Objects()); is != was || strings.Contains(s.report, "\n") {
		t.Errorf("%d objects have become %d:\n%s", was, is, s.report)
	}
}
