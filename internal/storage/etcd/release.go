package etcd

import (
	"context"
	"fmt"

	"kinship.dev/kinship/internal/kube/release"
)

const (
	releaseSetting = "release"
	// unrecordedRelease is that of a cluster written before the release was recorded.
	unrecordedRelease = "1.37"
)

// RecordedRelease returns the release of Kubernetes that last wrote a cluster with these settings. found is false for a new cluster.
func RecordedRelease(settings map[string][]byte) (rel release.Release, found bool, err error) {
	version, found := settings[releaseSetting]
	if !found {
		if _, found = settings[formatSetting]; !found {
			return rel, false, nil
		}
		version = []byte(unrecordedRelease)
	}
	if rel, err = release.Parse(string(version)); err != nil {
		err = fmt.Errorf("the cluster was written as Kubernetes %.20q, which this version of Kinship does not know: use a newer one", version)
	}
	return rel, true, err
}

// CheckRelease refuses to open a cluster as a release older than the one that wrote it, which would lose kinds and fields.
func CheckRelease(settings map[string][]byte, rel release.Release) error {
	recorded, found, err := RecordedRelease(settings)
	if err == nil && found && !rel.AtLeast(recorded.Minor()) {
		err = fmt.Errorf("the cluster was written as Kubernetes %s, and cannot be opened as %s: choose %s or later", recorded, rel, recorded)
	}
	return err
}

// checkRelease records the release of a new cluster, and checks that of an existing one. It must run before checkFormat,
// because a cluster that has a format and no release counts as unrecordedRelease.
func (l Location) checkRelease(ctx context.Context, rel release.Release) error {
	settings, err := l.Settings(ctx, "")
	if err != nil {
		return err
	}
	if _, exists := settings[formatSetting]; !exists {
		settings[releaseSetting], err = l.Keep(ctx, releaseSetting, func() ([]byte, error) { return []byte(rel.String()), nil })
		if err != nil {
			return err
		}
	}
	return CheckRelease(settings, rel)
}

// Upgrade records that the cluster now is rel, if it was an older release. From then on no older one opens it.
func (l Location) Upgrade(ctx context.Context, rel release.Release) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	settings, err := l.Settings(ctx, "")
	if err != nil {
		return err
	}
	if recorded, _, err := RecordedRelease(settings); err != nil || recorded.AtLeast(rel.Minor()) {
		return err
	}
	return l.Set(ctx, releaseSetting, []byte(rel.String()))
}
