package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"kinship.dev/kinship/internal/cli/kubeconfig"
	"kinship.dev/kinship/internal/web"
	"kinship.dev/kinship/internal/web/lesson"
)

func newLearn() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "learn [LESSON]",
		Short: "Serve lessons about ownership, each on a throw-away cluster",
		Long: `Serve interactive lessons in the web UI, on loopback, until interrupted. LESSON is the number or name of the
lesson to open first. None of your clusters is read or changed.`,
		Example: `  kinship learn
  kinship learn 5`,
		Args: cobra.MaximumNArgs(1),
	}
	listen := addUIAddress(cmd, "listen")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		lessons, err := lesson.All()
		if err != nil {
			return err
		}
		first, err := chooseLesson(lessons, append(args, "1")[0])
		if err != nil {
			return err
		}
		server, err := web.Listen(*listen)
		if err != nil {
			return err
		}
		defer server.Close()
		surviveBrokenPipes()
		ctx, stop := untilInterrupted(cmd)
		defer stop()
		folder, err := os.MkdirTemp("", "kinship-")
		if err != nil {
			return fmt.Errorf("make a folder for the kubeconfigs: %w", err)
		}
		klog.SetSlogLogger(slog.New(slog.DiscardHandler))
		school := web.NewSchool(ctx, lessons, folder, func(path string, config *rest.Config) error {
			return clientcmd.WriteToFile(kubeconfig.Of(config, ""), path)
		})
		if err = announceUI(cmd, server, url.Values{"lesson": {first.ID}}); err == nil {
			err = server.Teach(ctx, school)
		}
		return errors.Join(err, school.Stop(), os.RemoveAll(folder))
	}
	return cmd
}

func chooseLesson(lessons []*lesson.Lesson, wanted string) (*lesson.Lesson, error) {
	var choices []string
	for i, l := range lessons {
		number := strconv.Itoa(i + 1)
		if wanted == number || wanted == l.ID {
			return l, nil
		}
		choices = append(choices, number+" or "+l.ID)
	}
	return nil, fmt.Errorf("there is no lesson %q: choose from %s", wanted, strings.Join(choices, ", "))
}
