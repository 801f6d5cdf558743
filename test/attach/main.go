// Command attach runs Kinship's controllers against the cluster that KUBECONFIG names, for `test/run -on attached`.
// It prints a line once they run, and stops when its standard input is closed.
//
//	attach [-v] CONTROLLER,...
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"

	"kinship.dev/kinship"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "attach:", err)
		os.Exit(1)
	}
}

func run() error {
	verbose := flag.Bool("v", false, "log the controllers' retries")
	flag.Parse()
	kubeconfig := os.Getenv("KUBECONFIG")
	if flag.NArg() != 1 || kubeconfig == "" {
		return errors.New("usage: KUBECONFIG=FILE attach [-v] CONTROLLER[,CONTROLLER]")
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	level := slog.LevelError
	if *verbose {
		level = slog.LevelInfo
	}
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
	ctx := logr.NewContextWithSlogLogger(context.Background(), logger)
	controllers, err := kinship.Attach(ctx, config, strings.Split(flag.Arg(0), ",")...)
	if err != nil {
		return err
	}
	defer controllers.Stop()
	fmt.Println("attached")
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}
