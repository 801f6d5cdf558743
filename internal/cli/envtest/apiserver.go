package envtest

import (
	"context"
	"errors"
	"log/slog"
	"os"

	"k8s.io/klog/v2"
)

// envtest passes --insecure-port if a line of this starts with it.
const apiServerUsage = `Kinship as envtest's kube-apiserver, installed by "kinship assets". It honours these flags:

  --bind-address, --secure-port
  --cert-dir, --tls-cert-file, --tls-private-key-file, --client-ca-file
  --service-account-issuer, --service-account-key-file, --service-account-signing-key-file, --api-audiences
  --authorization-mode
  --enable-admission-plugins, --disable-admission-plugins, --allow-privileged
  --service-cluster-ip-range, --service-node-port-range
  --feature-gates, --runtime-config, --emulated-version

Other flags are ignored if no test can notice them, and otherwise give a warning or an error: see docs/assets.md.

  KINSHIP_CONTROLLERS    none, all, or a list as for "kinship up --controllers" (default: the list given to "kinship assets", or none)
  KINSHIP_KUBERNETES_VERSION
                         the release to be (default: the one given to "kinship assets", or the newest)
  KINSHIP_STORE          memory or data-dir (default: memory, unless the suite gives etcd a --data-dir of its own)
  KINSHIP_IGNORE_FLAGS   comma-separated flags to ignore without a warning or error
`

func runAPIServer(ctx context.Context, args arguments) error {
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	// Kubernetes' libraries log every bad request and client disconnect as an error.
	klog.SetSlogLogger(slog.New(slog.DiscardHandler))

	etcdServers := args.takeList("etcd-servers")
	dir, err := ownFolder()
	if err != nil {
		return err
	}
	config, err := configure(args, os.Getenv, dir)
	config.Log = log
	var stop func() error
	if err == nil {
		stop, err = startCluster(ctx, config, etcdServers)
	}
	if errors.Is(err, context.Canceled) {
		return nil
	} else if err != nil {
		return refuse(ctx, config, err)
	}
	for _, warning := range config.Tuning.Warnings {
		log.Warn(warning)
	}
	log.Info("Kinship is ready", "address", "https://"+config.Listen, "controllers", config.Controllers)
	<-ctx.Done()
	return stop()
}
