package assets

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

	"kinship.dev/kinship/internal/datadir"
)

const (
	storeVariable = "KINSHIP_STORE"
	// folderPath is where the stand-in for etcd names the data folder. envtest tells only etcd of that, and
	// keeps it for as long as a real etcd's contents would last.
	folderPath = "/kinship/data-dir"
)

// isDurable reports whether the user has asked for a data folder.
func isDurable() (bool, error) {
	switch store := strings.TrimSpace(os.Getenv(storeVariable)); store {
	case "", "memory":
		return false, nil
	case "data-dir":
		return true, nil
	default:
		return false, fmt.Errorf("%s: %q is neither memory nor data-dir", storeVariable, store)
	}
}

// nameFolder answers folderPath, for an etcd with that --data-dir.
func nameFolder(etcdFolder string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		path, err := filepath.Abs(filepath.Join(etcdFolder, "kinship"))
		if durable, _ := isDurable(); err != nil || !durable || etcdFolder == "" {
			http.Error(w, "kinship: this stand-in for etcd has no data folder", http.StatusNotFound)
			return
		}
		fmt.Fprint(w, path)
	}
}

// openFolder opens the data folder of the first of --etcd-servers, or returns nil for a cluster in memory.
func openFolder(ctx context.Context, servers []string) (*datadir.Dir, error) {
	if durable, err := isDurable(); !durable {
		return nil, err
	}
	if len(servers) == 0 {
		return nil, fmt.Errorf("%s=data-dir needs --etcd-servers", storeVariable)
	}
	path, err := askForFolder(ctx, servers[0])
	if err != nil {
		return nil, fmt.Errorf("%s=data-dir: ask %s for its folder: %w", storeVariable, servers[0], err)
	}
	return datadir.Open(ctx, path, datadir.DefaultQuota)
}

func askForFolder(ctx context.Context, server string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimRight(server, "/")+folderPath, nil)
	if err != nil {
		return "", err
	}
	response, err := (&http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}).Do(req)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	path, err := io.ReadAll(io.LimitReader(response.Body, 1<<16))
	if err == nil && (response.StatusCode != http.StatusOK || !filepath.IsAbs(string(path))) {
		err = errors.New("it is not Kinship's stand-in for etcd, started with --data-dir and the same " + storeVariable)
	}
	return string(path), err
}
