package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"kinship.dev/kinship/internal/apiserver"
	"kinship.dev/kinship/internal/base/term"
)

func newLoad() *cobra.Command {
	var target connection
	cmd := &cobra.Command{
		Use:   "load FILE...",
		Short: "Add the images of an archive to a running cluster",
		Long: "Add the images of OCI or Docker archives to the cluster that KUBECONFIG names, which must run with --runtime container.\n" +
			"An archive may be compressed with gzip or zstd, and - is standard input. Only the cluster's administrator may do this.",
		Example: `  kinship load app.tar
  docker save app:dev | kinship load -`,
	}
	target.addFlags(cmd.Flags())
	cmd.Flags().Lookup("namespace").Hidden = true
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		if len(files) == 0 {
			return errors.New("name an image archive, or - for standard input")
		}
		api, err := openKinship(cmd.Context(), &target)
		if err != nil {
			return err
		}
		for _, file := range files {
			if err := uploadArchive(cmd, api, file); err != nil {
				return fmt.Errorf("load %s: %w", file, err)
			}
		}
		return nil
	}
	return cmd
}

// openKinship first posts nothing, so that no image is sent to a cluster that is not Kinship.
func openKinship(ctx context.Context, target *connection) (rest.Interface, error) {
	config, _, err := target.open()
	if err != nil {
		return nil, err
	}
	config.NegotiatedSerializer = scheme.Codecs.WithoutConversion()
	api, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, err
	}
	switch err := api.Post().AbsPath(apiserver.LoadPath).Do(ctx).Error(); {
	case apierrors.IsBadRequest(err):
		return api, nil
	case err == nil || apierrors.IsNotFound(err):
		return nil, fmt.Errorf("the cluster at %s is not Kinship, or is too old to load images", config.Host)
	default:
		return nil, err
	}
}

func uploadArchive(cmd *cobra.Command, api rest.Interface, file string) error {
	archive := cmd.InOrStdin()
	if file != "-" {
		opened, err := os.Open(file)
		if err != nil {
			return err
		}
		defer opened.Close()
		archive = opened
	}
	upload := api.Post().AbsPath(apiserver.LoadPath).SetHeader("Content-Type", "application/x-tar").Body(io.NopCloser(archive))
	var names []string
	if err := receive(cmd.Context(), upload, &names); err != nil {
		return err
	}
	for _, name := range names {
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), "Loaded", term.Safe(name)); err != nil {
			return err
		}
	}
	return nil
}

func newPrune() *cobra.Command {
	return &cobra.Command{
		Use:   "prune",
		Short: "Empty the cache of unpacked images",
		Long: "Empty the cache of unpacked images that your clusters share. Its files belong to many users, so rm may not be able to.\n" +
			"It refuses while a cluster runs. A data folder then has to load or pull its images again.",
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			folder, err := pruneImages()
			if err != nil {
				return err
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "Emptied", term.Safe(folder))
			return err
		},
	}
}
