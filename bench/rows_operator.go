package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func operatorRows() []row {
	return []row{{
		name:  "operator",
		lines: []string{"the example operator's envtest suite"},
		kinship: trial{system: onKinship, label: "Kinship", run: func(ctx context.Context, l *lab) ([]float64, error) {
			program, err := l.kinship()
			if err != nil {
				return nil, err
			}
			assets := filepath.Join(l.scratch, "assets")
			if _, err := output(command(ctx, program, "assets", assets)); err != nil {
				return nil, err
			}
			return l.timeSuite(ctx, "envtest", "KUBEBUILDER_ASSETS="+assets)
		}},
		against: trial{system: onKubernetes, label: "envtest", run: func(ctx context.Context, l *lab) ([]float64, error) {
			bin, err := l.referenceBin()
			if err != nil {
				return nil, err
			}
			etcd, err := l.etcd()
			if err != nil {
				return nil, err
			}
			return l.timeSuite(ctx, "envtest", "KUBEBUILDER_ASSETS="+bin, "TEST_ASSET_ETCD="+etcd)
		}},
	}, {
		name:  "operator-kinshiptest",
		lines: []string{"its kinshiptest suite"},
		kinship: trial{system: onKinship, label: "Kinship", run: func(ctx context.Context, l *lab) ([]float64, error) {
			return l.timeSuite(ctx, "kinship")
		}},
		note: "other tests than operator's, each with its own cluster and operator; envtest cannot run them.",
	}}
}

// timeSuite times one suite of examples/operator, from the launch of its compiled test program to its exit.
func (l *lab) timeSuite(ctx context.Context, suite string, env ...string) ([]float64, error) {
	dir, program := filepath.Join(l.root, "examples", "operator", "test", suite), filepath.Join(l.scratch, suite+".test")
	if _, err := os.Stat(program); err != nil {
		if _, err := output(command(ctx, "go", "-C", dir, "test", "-c", "-o", program)); err != nil {
			return nil, err
		}
	}
	// The user's environment must not swap in another binary, or other controllers.
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "TEST_ASSET_") ||
			strings.HasPrefix(variable, "KUBEBUILDER_") ||
			strings.HasPrefix(variable, "KINSHIP_")
	})
	cmd := command(ctx, program)
	cmd.Dir, cmd.Env = dir, slices.Concat(inherited, env)
	return timed(func() error {
		if printed, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("run the suite in %s: %w\n%s", dir, err, printed)
		}
		return nil
	})
}
