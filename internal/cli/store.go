package cli

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	"kinship.dev/kinship/internal/storage/datadir"
	"kinship.dev/kinship/internal/storage/etcd"
	"kinship.dev/kinship/internal/storage/etcdclient"
)

// minQuota is about what an empty cluster takes.
const minQuota = 1 << 20

// storeFlags say where a cluster is kept.
type storeFlags struct {
	dataDir string
	quota   string
	etcd    etcdclient.Config
}

func (f *storeFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.dataDir, "data-dir", "", "store the cluster in `DIR`, and resume it on later starts")
	flags.StringVar(&f.quota, "data-dir-quota", resource.NewQuantity(datadir.DefaultQuota, resource.BinarySI).String(),
		"maximum `SIZE` of the database in --data-dir; beyond it, writes that add data are refused")
	flags.StringSliceVar(&f.etcd.URLs, "etcd", nil, "store the cluster in the etcd at `URL,...`, which several replicas can share")
	flags.StringVar(&f.etcd.Prefix, "etcd-prefix", etcd.DefaultPrefix,
		"`PREFIX` of the cluster's keys in etcd; each prefix is a separate cluster")
	flags.StringVar(&f.etcd.CAFile, "etcd-cafile", "", "CA bundle `FILE` used to verify etcd (default: the system's CAs)")
	flags.StringVar(&f.etcd.CertFile, "etcd-certfile", "", "client certificate `FILE` for etcd")
	flags.StringVar(&f.etcd.KeyFile, "etcd-keyfile", "", "private key `FILE` for --etcd-certfile")
	cobra.CheckErr(cmd.MarkFlagDirname("data-dir"))
}

// store is where a running cluster is kept.
type store struct {
	// location is nil for a cluster in memory. dir is set only for a data folder.
	location *etcd.Location
	dir      *datadir.Dir
	// where completes "The cluster is kept in".
	where string
}

func (f *storeFlags) open(ctx context.Context, cmd *cobra.Command, check datadir.Check) (*store, error) {
	if err := checkStoreFlags(cmd); err != nil {
		return nil, err
	}
	switch {
	case cmd.Flags().Changed("data-dir"):
		return f.openDataDir(ctx, check)
	case cmd.Flags().Changed("etcd"):
		return f.connect(ctx)
	}
	return &store{where: "memory, and ends with this process"}, nil
}

func checkStoreFlags(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	switch {
	case given("data-dir") && given("etcd"):
		return errors.New("--data-dir and --etcd each say where to keep the cluster: give one of them")
	case given("from") && (given("data-dir") || given("etcd")):
		return errors.New("--from works only in memory, without --data-dir and --etcd: " +
			"owners that a dump lacks are not stored, so their dependents would be garbage-collected after a restart")
	case given("data-dir-quota") && !given("data-dir"):
		return errors.New("--data-dir-quota needs --data-dir")
	}
	for _, name := range []string{"etcd-prefix", "etcd-cafile", "etcd-certfile", "etcd-keyfile"} {
		if given(name) && !given("etcd") {
			return fmt.Errorf("--%s needs --etcd", name)
		}
	}
	return nil
}

func (f *storeFlags) openDataDir(ctx context.Context, check datadir.Check) (*store, error) {
	if f.dataDir == "" {
		return nil, errors.New("--data-dir is empty: name a folder")
	}
	quota, err := resource.ParseQuantity(f.quota)
	if err != nil || quota.CmpInt64(minQuota) < 0 || quota.CmpInt64(1<<40) > 0 {
		return nil, fmt.Errorf("--data-dir-quota %q is not a size from 1Mi to 1Ti, such as 512Mi or 2Gi", f.quota)
	}
	dir, err := datadir.Open(ctx, f.dataDir, quota.Value(), check)
	if err != nil {
		return nil, err
	}
	return &store{location: dir.Location(), dir: dir, where: dir.Path()}, nil
}

func (f *storeFlags) connect(ctx context.Context) (*store, error) {
	config := f.etcd
	config.Prefix, config.Timeout = path.Clean("/"+config.Prefix), etcdclient.StartTimeout
	if config.Prefix == "/" {
		return nil, fmt.Errorf("--etcd-prefix %q would take all of etcd: give a name, such as %s", f.etcd.Prefix, etcd.DefaultPrefix)
	}
	client, err := etcdclient.Connect(ctx, config)
	if err != nil {
		return nil, err
	}
	return &store{
		location: &etcd.Location{Client: client, Prefix: config.Prefix, Shared: true},
		where:    fmt.Sprintf("etcd at %s, under %s", config.Where(), config.Prefix),
	}, nil
}

func (s *store) close() error {
	switch {
	case s.dir != nil:
		return s.dir.Close()
	case s.location != nil:
		_ = s.location.Client.Close() // It reports only that it was closed.
	}
	return nil
}
