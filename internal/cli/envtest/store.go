package envtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"kinship.dev/kinship/internal/controlplane"
	"kinship.dev/kinship/internal/storage/datadir"
	"kinship.dev/kinship/internal/storage/etcd"
)

const (
	storeVariable = "KINSHIP_STORE"
	memoryStore   = "memory"
	dataDirStore  = "data-dir"
	// folderPath is where our etcd binary serves its --data-dir. envtest gives that folder only to etcd, and keeps it for as long
	// as a real etcd's contents would last.
	folderPath = "/kinship/data-dir"
)

// isTemporary reports whether the text holds the path of a folder that envtest made, and will remove when it stops.
func isTemporary(text string) bool { return strings.Contains(text, "k8s_test_framework_") }

// serveFolder answers folderPath, for an etcd with that --data-dir.
func serveFolder(etcdFolder string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		path, err := filepath.Abs(etcdFolder)
		if err != nil || etcdFolder == "" {
			http.Error(w, "kinship: this etcd was started without --data-dir", http.StatusNotFound)
			return
		}
		fmt.Fprint(w, path)
	}
}

// startCluster starts a cluster whose objects last as long as those of the first of --etcd-servers would.
func startCluster(ctx context.Context, config controlplane.Config, etcdServers []string) (stop func() error, err error) {
	controlplane.LimitProcessMemory()
	store := strings.TrimSpace(os.Getenv(storeVariable))
	if store != "" && store != memoryStore && store != dataDirStore {
		return nil, fmt.Errorf("%s: %q is neither %s nor %s", storeVariable, store, memoryStore, dataDirStore)
	}
	folder, err := askForFolder(ctx, etcdServers)
	switch {
	case err != nil && store == dataDirStore:
		return nil, fmt.Errorf("%s=%s: %w", storeVariable, store, err)
	case err == nil && (store == dataDirStore || store == "" && !isTemporary(folder)):
		return startOnDisk(ctx, config, filepath.Join(folder, "kinship"))
	case err == nil && isTemporary(folder):
		return startWithHandover(ctx, config, filepath.Join(folder, "kinship-handover"))
	}
	cluster, err := controlplane.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	return cluster.Stop, nil
}

func startOnDisk(ctx context.Context, config controlplane.Config, path string) (stop func() error, err error) {
	dir, err := datadir.Open(ctx, path, datadir.DefaultQuota, func(settings map[string][]byte) error {
		return etcd.CheckRelease(settings, config.Release)
	})
	if err != nil {
		return nil, err
	}
	config.Etcd = dir.Location()
	cluster, err := controlplane.Start(ctx, config)
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return func() error { return errors.Join(cluster.Stop(), dir.Close()) }, nil
}

// askForFolder returns the --data-dir of the first etcd server.
func askForFolder(ctx context.Context, servers []string) (string, error) {
	if len(servers) == 0 {
		return "", errors.New("--etcd-servers is not given")
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(servers[0], "/")+folderPath, nil)
	if err != nil {
		return "", err
	}
	response, err := (&http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}).Do(req)
	if err != nil {
		return "", fmt.Errorf("ask etcd for its folder: %w", err)
	}
	defer response.Body.Close()
	path, err := io.ReadAll(io.LimitReader(response.Body, 1<<16))
	if err == nil && (response.StatusCode != http.StatusOK || !filepath.IsAbs(string(path))) {
		err = fmt.Errorf("%s is not Kinship's etcd binary, started with --data-dir", servers[0])
	}
	return string(path), err
}
