package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/controlplane/manifest"
	"kinship.dev/kinship/internal/kube/catalog"
)

const establishTimeout = 10 * time.Second

// readManifests returns the objects that --apply names, in the order in which they must be created.
func (f *clusterFlags) readManifests(cmd *cobra.Command) (objects []*manifest.Object, err error) {
	stdinTaken := slices.Contains(f.from, "-")
	for _, path := range f.apply {
		var found []*manifest.Object
		switch {
		case path == "":
			err = errors.New("the path is empty: name a file or folder")
		case path != "-":
			found, err = manifest.Read(path, manifest.WithKubectl)
		case stdinTaken:
			err = errors.New("standard input can be read only once")
		default:
			found, err = manifest.ReadStream("standard input", cmd.InOrStdin())
			stdinTaken = true
		}
		if err != nil {
			return nil, fmt.Errorf("--apply: %w", err)
		}
		objects = append(objects, found...)
	}
	manifest.Sort(objects)
	return objects, nil
}

// warningPrinter prints the API server's warnings as kubectl does.
type warningPrinter struct{ out io.Writer }

func (p warningPrinter) HandleWarningHeader(_ int, _, text string) {
	_, _ = fmt.Fprintln(p.out, "Warning:", oneLine(text))
}

// applyManifests writes the objects as kubectl apply does, and lets the cluster settle.
func (f *clusterFlags) applyManifests(
	ctx context.Context, stderr io.Writer, cluster *controlplane.Cluster, objects []*manifest.Object,
) error {
	if len(objects) == 0 {
		return nil
	}
	config, warnings := cluster.Config(), warningPrinter{stderr}
	config.WarningHandler = warnings
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	kubectl := manifest.Kubectl{Client: client, ServerSide: f.serverSide}
	kubectl.Warn = func(err error) { warnings.HandleWarningHeader(0, "", err.Error()) }
	applier := manifest.Applier{Kinds: cluster.Parts().Registry.Kinds, Settle: cluster.Settle, Prepare: kubectl.Prepare}
	applier.Write = func(ctx context.Context, kind *catalog.Kind, obj *manifest.Object) error {
		if err := kubectl.Write(ctx, kind, obj); err != nil || !obj.IsCRD() {
			return err
		}
		written, err := client.Resource(kind.GVR()).Get(ctx, obj.GetName(), metav1.GetOptions{})
		if err != nil {
			return err
		}
		return awaitCRD(ctx, cluster, obj.GetName(), written.GetGeneration())
	}
	if err := applier.Apply(ctx, objects); err != nil {
		return fmt.Errorf("--apply: %w", err)
	}
	return cluster.Settle(ctx)
}

// awaitCRD waits until a generation of a CRD is served. A stored cluster establishes its CRDs in the background.
func awaitCRD(ctx context.Context, cluster *controlplane.Cluster, name string, generation int64) error {
	isServed := func(crd *apiextensionsv1.CustomResourceDefinition) bool {
		return crd.Name == name && crd.Generation >= generation && apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established)
	}
	err := wait.PollUntilContextTimeout(ctx, time.Millisecond, establishTimeout, true, func(context.Context) (bool, error) {
		return slices.ContainsFunc(cluster.Parts().Registry.CRDs(), isServed), nil
	})
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("it was not established within %s: another CRD may have its names", establishTimeout)
	}
	return err
}
