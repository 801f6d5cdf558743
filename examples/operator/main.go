// Command operator runs the example operator against the cluster that KUBECONFIG names.
package main

import (
	"flag"
	"log/slog"
	"os"

	"github.com/go-logr/logr"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"kinship.dev/kinship/examples/operator/site"
)

func main() {
	var serving webhook.Options
	flag.StringVar(&serving.Host, "webhook-host", "", "the `address` on which to serve webhooks (default all)")
	flag.IntVar(&serving.Port, "webhook-port", webhook.DefaultPort, "their `port`")
	flag.StringVar(&serving.CertDir, "webhook-cert-dir", "", "the `folder` that holds tls.crt and tls.key")
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))

	manager, err := site.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		WebhookServer:  webhook.NewServer(serving),
		LeaderElection: true, LeaderElectionNamespace: site.Namespace, LeaderElectionID: "sites.example.kinship.dev",
	})
	if err == nil {
		err = manager.Start(ctrl.SetupSignalHandler())
	}
	if err != nil {
		slog.Error("the operator has stopped", "error", err)
		os.Exit(1)
	}
}
