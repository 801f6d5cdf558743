// Attach runs a command while Kinship's controllers are attached to the cluster that KUBECONFIG names.
//
//	attach CONTROLLER,... COMMAND [ARG...]
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"

	"github.com/go-logr/logr"
	"k8s.io/client-go/tools/clientcmd"

	"kinship.dev/kinship"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "attach:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	kubeconfig := os.Getenv("KUBECONFIG")
	if len(args) < 2 || kubeconfig == "" {
		return errors.New("usage: KUBECONFIG=FILE attach CONTROLLER,... COMMAND [ARG...]")
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	level := slog.LevelError
	if os.Getenv("VERBOSE") != "" {
		level = slog.LevelInfo
	}
	ctx := logr.NewContextWithSlogLogger(context.Background(), slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: level})))
	controllers, err := kinship.Attach(ctx, config, strings.Split(args[0], ",")...)
	if err != nil {
		return err
	}
	defer controllers.Stop()
	command := exec.Command(args[1], args[2:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	return command.Run()
}
