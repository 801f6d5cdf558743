package envtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
)

const etcdUsage = `Kinship as envtest's etcd, installed by "kinship assets". It stores nothing, because Kinship's
kube-apiserver has its own storage. It answers GET /health, and ignores every flag but these:

  --listen-client-urls URL,...   where to answer, over plain HTTP
  --data-dir DIR                 where the API server keeps the cluster, on disk or between its restarts
`

func runEtcd(ctx context.Context, args arguments) error {
	var listeners []net.Listener
	for _, given := range splitList(args.take("listen-client-urls", "")) {
		address, err := url.Parse(given)
		if err != nil || address.Scheme != "http" || address.Port() == "" {
			return fmt.Errorf("--listen-client-urls: %q is not of the form http://HOST:PORT", given)
		}
		listener, err := net.Listen("tcp", address.Host)
		if err != nil {
			return err
		}
		listeners = append(listeners, listener)
	}
	if len(listeners) == 0 {
		return errors.New("--listen-client-urls is required")
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"health":"true"}`) })
	mux.HandleFunc("GET "+folderPath, serveFolder(args.take("data-dir", "")))
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "kinship: this etcd stores nothing, and answers only /health", http.StatusNotImplemented)
	})
	return serveUntilDone(ctx, mux, listeners...)
}
