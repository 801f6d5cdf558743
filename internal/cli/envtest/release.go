package envtest

import (
	"fmt"
	"slices"
	"strings"

	"kinship.dev/kinship/internal/kube/release"
)

const (
	versionVariable = "KINSHIP_KUBERNETES_VERSION"
	// versionFile, beside the binaries, holds the version that was given to "kinship assets --kubernetes-version".
	versionFile = "kinship-kubernetes-version"
)

// chooseRelease returns the release that the environment names, or else that of the folder that holds the binaries.
func chooseRelease(getenv func(string) string, dir string) (release.Release, error) {
	version, source, err := readChoice(getenv, versionVariable, dir, versionFile)
	if err != nil || version == "" {
		return release.Release{}, err
	}
	rel, err := release.Parse(version)
	if err != nil {
		err = fmt.Errorf("%s: %w", source, err)
	}
	return rel, err
}

// readRelease applies the flags that change the binaries' release.
func (s *settings) readRelease(binaries release.Release) {
	var chosen release.Options
	// try keeps a setting if Kinship can honour it.
	try := func(flag string, with release.Options) {
		_, err := with.Resolve(binaries)
		if err == nil {
			chosen = with
		} else if !slices.Contains(s.ignored, flag) {
			s.fail("--%s: %w (%s=%s runs without it)", flag, err, ignoreVariable, flag)
		}
	}
	if emulated := strings.TrimPrefix(s.args.take("emulated-version", ""), "kube="); emulated != "" {
		try("emulated-version", release.Options{Version: emulated})
	}
	for _, setting := range s.args.takeList("feature-gates") {
		with := chosen
		with.FeatureGates = append(slices.Clone(with.FeatureGates), setting)
		try("feature-gates", with)
	}
	// These are tried together, because a specific one can undo a general one.
	with := chosen
	with.RuntimeConfig = s.args.takeList("runtime-config")
	if _, err := with.Resolve(binaries); err == nil {
		chosen = with
	} else {
		for _, setting := range with.RuntimeConfig {
			with := chosen
			with.RuntimeConfig = append(slices.Clone(with.RuntimeConfig), setting)
			try("runtime-config", with)
		}
	}
	s.Release, _ = chosen.Resolve(binaries) // It has just resolved.
}
