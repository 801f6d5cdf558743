// Command operators runs one of six controller-runtime operators, each with a planted bug, against the cluster that
// KUBECONFIG names. FIXED=1 mends the bug.
package main

import (
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

func main() {
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "operators:", err)
		os.Exit(1)
	}
}

// operator is what one case adds to a manager.
type operator struct {
	options ctrl.Options
	setUp   func(ctrl.Manager, base) error
}

func run(args []string) error {
	operators := map[string]operator{
		"dropped-journal":    queueOperator(),
		"ignored-namesake":   bannerOperator(),
		"leaked-binding":     auditorOperator(),
		"shared-port":        tunnelOperator(),
		"suspended-schedule": reportOperator(),
		"undersized-claim":   workspaceOperator(),
	}
	names := slices.Sorted(maps.Keys(operators))
	if len(args) != 1 || !slices.Contains(names, args[0]) {
		return fmt.Errorf("want one argument, one of %q; got %q", names, args)
	}
	chosen := operators[args[0]]

	options := chosen.options
	options.Metrics = metrics.Options{BindAddress: "0"}
	options.Scheme = runtime.NewScheme()
	if err := clientscheme.AddToScheme(options.Scheme); err != nil {
		return err
	}
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	manager, err := ctrl.NewManager(config, options)
	if err != nil {
		return err
	}
	shared := base{Client: manager.GetClient(), live: manager.GetAPIReader(), fixed: os.Getenv("FIXED") == "1"}
	if err := chosen.setUp(manager, shared); err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}
