// Package release says what each release of Kubernetes has: its APIs, fields and feature gates.
package release

import (
	"fmt"
	"slices"
	"strings"
)

// The minor versions that a cluster can be. The newest is that of the k8s.io libraries.
const (
	oldest = 34
	newest = 37
)

// A Release is the version of Kubernetes that one cluster is. It is comparable, and its zero value is the newest.
type Release struct {
	// behind is how many minor versions it is older than the newest.
	behind int
}

// Versions returns the versions that Parse accepts, oldest first.
func Versions() []string {
	var versions []string
	for minor := oldest; minor <= newest; minor++ {
		versions = append(versions, Release{behind: newest - minor}.String())
	}
	return versions
}

// Parse returns the release of a version such as "1.34".
func Parse(version string) (Release, error) {
	i := slices.Index(Versions(), version)
	if i < 0 {
		return Release{}, fmt.Errorf("unknown Kubernetes version %q: the versions are %s", version, strings.Join(Versions(), ", "))
	}
	return Release{behind: newest - oldest - i}, nil
}

// Oldest returns the oldest release, which is that of the reference cluster.
func Oldest() Release { return Release{behind: newest - oldest} }

// Minor returns the minor version, such as 34.
func (r Release) Minor() int { return newest - r.behind }

// AtLeast reports whether the release is 1.minor or later. Where a feature has a gate, use Enabled.
func (r Release) AtLeast(minor int) bool { return r.Minor() >= minor }

// Enabled reports whether a feature gate is on. It panics if the table has no such gate.
func (r Release) Enabled(gate string) bool {
	since, known := onByDefaultSince[gate]
	if !known {
		panic("the table has no feature gate " + gate)
	}
	return r.AtLeast(since)
}

func (r Release) String() string { return fmt.Sprintf("1.%d", r.Minor()) }
