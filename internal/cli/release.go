package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"kinship.dev/kinship/internal/base/shell"
	"kinship.dev/kinship/internal/kube/release"
	"kinship.dev/kinship/internal/storage/etcd"
)

const versionFlag = "kubernetes-version"

// releaseFlags choose the release of Kubernetes that a cluster is.
type releaseFlags struct{ release.Options }

func (f *releaseFlags) addTo(cmd *cobra.Command) {
	addVersionFlag(cmd, &f.Version, ", or that of the stored cluster or the dump")
	cmd.Flags().StringSliceVar(&f.FeatureGates, "feature-gates", nil,
		"comma-separated `LIST` of Kubernetes' feature gates to set, each as NAME=true or NAME=false")
	cmd.Flags().StringSliceVar(&f.RuntimeConfig, "runtime-config", nil,
		"comma-separated `LIST` of APIs to switch on or off, such as resource.k8s.io/v1beta2=true or api/beta=true")
}

func addVersionFlag(cmd *cobra.Command, version *string, otherDefaults string) {
	cmd.Flags().StringVar(version, versionFlag, "", fmt.Sprintf("be Kubernetes `VERSION`, one of %s (default %s%s)",
		strings.Join(release.Versions(), ", "), release.Release{}, otherDefaults))
	completeFlag(cmd, versionFlag, release.Versions())
}

// check refuses what it can before a store is opened. Which gates and APIs exist may depend on the stored cluster.
func (f *releaseFlags) check(cmd *cobra.Command) error {
	if !cmd.Flags().Changed(versionFlag) {
		return nil
	}
	if _, err := release.Parse(f.Version); err != nil {
		return err
	}
	_, err := f.Resolve(release.Release{})
	return err
}

// checkStored refuses a stored cluster that a later release wrote.
func (f *releaseFlags) checkStored(settings map[string][]byte) error {
	if f.Version == "" {
		return nil
	}
	rel, err := release.Parse(f.Version)
	if err != nil {
		return err
	}
	return etcd.CheckRelease(settings, rel)
}

// resolveOn returns the release for a session's store. Unless a version is given, a stored cluster stays what it is.
func (f *releaseFlags) resolveOn(ctx context.Context, s *session) (stored release.Release, err error) {
	if s.store.location == nil {
		return f.Resolve(stored)
	}
	ctx, cancel := context.WithTimeout(ctx, settingsTimeout)
	defer cancel()
	settings, err := s.store.location.Settings(ctx, "")
	if err != nil {
		return stored, err
	}
	if stored, _, err = etcd.RecordedRelease(settings); err != nil {
		return stored, err
	}
	if f.Version == "" && !stored.IsNewest() {
		s.recalled = append(s.recalled, "--"+versionFlag+"="+stored.String())
	}
	rel, err := f.Resolve(stored)
	if err != nil && len(s.recalled) > 0 {
		err = fmt.Errorf("%w (from an earlier start: %s)", err, shell.Line(s.recalled...))
	}
	return rel, err
}
