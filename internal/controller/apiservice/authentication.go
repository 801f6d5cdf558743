package apiservice

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/internal/apiserver/registry"
	"kinship.dev/kinship/internal/client"
	"kinship.dev/kinship/internal/kube/apiservices"
	"kinship.dev/kinship/internal/kube/catalog"
	"kinship.dev/kinship/internal/reconcile"
)

const authenticationName = apiservices.AuthenticationConfigMap

func authenticationConfigMap(data map[string]string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: authenticationName}, Data: data}
}

// AuthenticationPreset returns the ConfigMap for a cluster in memory, so that its CAs are generated only when it is read.
func AuthenticationPreset(authentication func() (map[string]string, error), log *slog.Logger) registry.Preset {
	objects := func(started time.Time) []catalog.Object {
		data, err := authentication()
		keys := map[string]struct{}{".": {}}
		for key := range data {
			keys["f:"+key] = struct{}{}
		}
		if err != nil {
			log.Error("cannot publish "+authenticationName, "error", err)
			return nil
		}
		fields, _ := json.Marshal(keys) // A map of strings always encodes.
		return []catalog.Object{asCreated(authenticationConfigMap(data), started, `{"f:data":`+string(fields)+`}`)}
	}
	return registry.Preset{
		Kinds: []*catalog.Kind{catalog.For[*corev1.ConfigMap]()}, Namespaces: []string{metav1.NamespaceSystem}, Name: authenticationName,
		Max: 1, Objects: objects,
	}
}

func registerAuthentication(rt *reconcile.Runtime, authentication func() (map[string]string, error), resumed bool) {
	cluster := rt.Client(client.APIServer())
	queue := reconcile.NewQueue(rt, authenticationName, func(ctx context.Context, _ struct{}) error {
		data, err := authentication()
		if err != nil {
			return err
		}
		wanted := authenticationConfigMap(data)
		_, err = client.Edit(ctx, cluster, wanted, func(live *corev1.ConfigMap) bool { return addSettings(live, data) })
		if apierrors.IsNotFound(err) {
			_, err = client.Create(ctx, cluster, wanted)
		}
		return err
	})
	configMaps := catalog.For[*corev1.ConfigMap]()
	rt.OnMetadata(func(change client.Change) {
		if change.Kind == configMaps && change.Object.GetName() == authenticationName && change.Object.GetNamespace() == metav1.NamespaceSystem {
			queue.Add(struct{}{})
		}
	})
	if resumed {
		queue.Add(struct{}{})
	}
}

// addSettings adds the keys that a ConfigMap lacks, and the CAs that its bundles lack. What others have added stays.
func addSettings(configMap *corev1.ConfigMap, data map[string]string) (changed bool) {
	if configMap.Data == nil {
		configMap.Data = map[string]string{}
	}
	for key, value := range data {
		old := configMap.Data[key]
		if old == "" || strings.HasSuffix(key, "-ca-file") && !strings.Contains(old, value) {
			configMap.Data[key], changed = strings.TrimPrefix(strings.TrimSuffix(old, "\n")+"\n", "\n")+value, true
		}
	}
	return changed
}
