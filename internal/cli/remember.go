package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/kube/nodes"
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/storage/etcd"
)

const (
	// flagsSetting names the stored cluster's setting that holds its storedFlags, as JSON.
	flagsSetting    = "flags"
	settingsTimeout = 10 * time.Second
)

// storedFlags are the flags whose defaults would change a stored cluster's objects if a later start left them out. Nil means never given.
type storedFlags struct {
	Controllers   []string `json:"controllers"`
	Plugins       []string `json:"admissionPlugins"`
	FeatureGates  []string `json:"featureGates"`
	RuntimeConfig []string `json:"runtimeConfig"`
	// Nodes is what the nodes were created with.
	Nodes nodes.Options `json:"nodes,omitzero"`
	// Images maps names to absolute paths. It is not nil once a start with --runtime process has stored it.
	Images map[string]string `json:"images"`
}

// recall gives the flags that this start leaves out their stored values, and returns them as arguments.
func (f *clusterFlags) recall(ctx context.Context, cmd *cobra.Command, location *etcd.Location) (recalled []string, err error) {
	if location == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, settingsTimeout)
	defer cancel()
	settings, err := location.Settings(ctx, flagsSetting)
	if err != nil {
		return nil, err
	}
	if text := settings[flagsSetting]; text != nil {
		if err := json.Unmarshal(text, &f.stored); err != nil {
			return nil, fmt.Errorf("read the cluster's stored flags: %w", err)
		}
	}
	for _, flag := range []struct {
		name          string
		value, stored *[]string
	}{
		{"controllers", &f.controllers, &f.stored.Controllers},
		{"admission-plugins", &f.plugins, &f.stored.Plugins},
		{"feature-gates", &f.release.FeatureGates, &f.stored.FeatureGates},
		{"runtime-config", &f.release.RuntimeConfig, &f.stored.RuntimeConfig},
	} {
		if cmd.Flags().Changed(flag.name) {
			*flag.stored = append([]string{}, *flag.value...)
		} else if *flag.stored != nil {
			*flag.value = *flag.stored
			recalled = append(recalled, "--"+flag.name+"="+strings.Join(*flag.value, ","))
		}
	}
	ofNodes, err := f.recallNodes(ctx, cmd, location)
	return slices.Concat(recalled, ofNodes, f.recallImages()), err
}

// recallNodes recalls the flags that describe the nodes. A stored node is never created again, so only their number can change.
func (f *clusterFlags) recallNodes(ctx context.Context, cmd *cobra.Command, location *etcd.Location) (recalled []string, err error) {
	count, made, err := controlplane.NodesMade(ctx, location)
	if err != nil {
		return nil, err
	}
	if made && !cmd.Flags().Changed("nodes") && count != f.nodes {
		f.nodes = count
		recalled = append(recalled, "--nodes="+strconv.Itoa(count))
	}
	for _, flag := range []struct {
		name          string
		value, stored *[]string
	}{
		{"node-labels", &f.nodeOptions.Labels, &f.stored.Nodes.Labels},
		{"node-taints", &f.nodeOptions.Taints, &f.stored.Nodes.Taints},
		{"node-capacity", &f.nodeOptions.Capacity, &f.stored.Nodes.Capacity},
		{"zones", &f.nodeOptions.Zones, &f.stored.Nodes.Zones},
	} {
		switch {
		case !cmd.Flags().Changed(flag.name):
			// Only nodes that this start adds need the stored value.
			if f.nodes > count {
				*flag.value = *flag.stored
			}
		case count > 0 && !slices.Equal(*flag.value, *flag.stored):
			return nil, fmt.Errorf("--%s differs from the start that created this cluster's nodes, which had %q: "+
				"leave it out, and change the nodes with kubectl", flag.name, *flag.stored)
		default:
			*flag.stored = *flag.value
		}
	}
	return recalled, nil
}

// recallImages adds the stored images that no --image names. "--image NAME=" forgets one.
func (f *clusterFlags) recallImages() (recalled []string) {
	if f.runtime.name != processRuntime {
		return nil
	}
	left := maps.Clone(f.stored.Images)
	f.runtime.images = slices.DeleteFunc(f.runtime.images, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		delete(left, name)
		return entry == name+"="
	})
	for _, name := range slices.Sorted(maps.Keys(left)) {
		f.runtime.images = append(f.runtime.images, name+"="+left[name])
		recalled = append(recalled, "--image="+name+"="+left[name])
	}
	return recalled
}

// remember stores the flags of a start that has succeeded, so that a mistyped one is not kept.
func (f *clusterFlags) remember(ctx context.Context, s *session) error {
	if s.store.location == nil {
		return nil
	}
	if s.processes != nil {
		f.stored.Images = s.processes.Images()
	}
	if reflect.ValueOf(f.stored).IsZero() {
		return nil
	}
	text, err := json.Marshal(f.stored)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, settingsTimeout)
	defer cancel()
	return s.store.location.Set(ctx, flagsSetting, text)
}

// checkImages refuses to simulate a container that has been running as a process. Only a data folder with no stored images needs this.
// It reads the Pods from a start without controllers, which leaves them as they are.
func (f *clusterFlags) checkImages(ctx context.Context, s *session, rel release.Release) (err error) {
	if s.processes == nil || f.stored.Images != nil || !s.processes.HasEarlierPods() {
		return nil
	}
	config := controlplane.DefaultConfig()
	config.Etcd, config.Controllers, config.Release = s.store.location, nil, rel
	cluster, err := controlplane.Start(ctx, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	api, err := corev1client.NewForConfig(cluster.Config())
	if err != nil {
		return err
	}
	pods, err := api.Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	if missing := s.processes.MissingImages(pods.Items); len(missing) > 0 {
		return fmt.Errorf("data folder %s: its Pods ran programs for the images %q, and would now be simulated: "+
			"give --image NAME=PROGRAM for each", s.store.where, missing)
	}
	return nil
}
