// Command guides runs the commands of the README and the guides as a reader would, each page in a shell of its
// own. A `sh` block must succeed, and a `console` block must print what the page shows.
//
//	go run ./test/guides [PAGE...]
//
// Run it from the top folder. It needs bash, curl, openssl, kubectl, etcd, etcdctl and crun, and the
// program under test in KINSHIP.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
)

const shop = "kinship run --example shop -- bash"

// premises is the setup that a page assumes. Other pages get an empty cluster.
var premises = map[string]string{
	"docs/lifecycle.md": "",
	"docs/authentication.md": `kinship run -- bash
		kubectl create namespace shop
		kubectl create rolebinding operator -n shop --clusterrole edit --serviceaccount shop:operator`,
	"docs/dumps.md": shop + `
		kubectl create namespace shop
		kubectl create deployment web -n shop --image web:1
		kubectl get all -n shop -o yaml >objects.yaml && tar -czf support-bundle.tar.gz objects.yaml`,
	"docs/containers.md": `export XDG_CACHE_HOME=$PWD/cache
		test/node/build-images images && cp images/dropper-1.tar app.tar && cp images/web-2.tar app-2.tar`,
	"docs/processes.md":  `mkdir bin && cp /usr/bin/true bin/manager`,
	"docs/rehearsing.md": shop + "\nkubectl create namespace shop",
	"docs/aggregation.md": `kinship run -- bash
		kubectl create namespace shop-system
		kubectl create service clusterip shop-api -n shop-system --tcp 443`,
	"docs/webhooks.md": `kinship run -- bash
		kubectl create namespace shop-system
		kubectl create service clusterip shop-webhook -n shop-system --tcp 443`,
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(pages []string) error {
	if !filepath.IsAbs(os.Getenv("KINSHIP")) {
		return errors.New("set KINSHIP to the absolute path of a kinship program")
	}
	if len(pages) == 0 {
		pages, _ = filepath.Glob("docs/*.md") // The pattern is well-formed.
		pages = append(pages, "README.md", "examples/pets/README.md")
	}
	var playing errgroup.Group
	playing.SetLimit(4)
	faults := make([]error, len(pages))
	for i, page := range pages {
		playing.Go(func() error {
			if err := play(page); err != nil {
				faults[i] = fmt.Errorf("FAIL  %s: %w", page, err)
			}
			return nil
		})
	}
	return errors.Join(playing.Wait(), errors.Join(faults...))
}

func play(page string) (err error) {
	text, err := os.ReadFile(page)
	if err != nil {
		return err
	}
	steps := stepsOf(string(text))
	if len(steps) == 0 {
		return nil
	}
	premise, special := premises[page]
	if !special {
		premise = "kinship run -- bash"
	}
	s, err := openShell()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.close()) }()
	for _, next := range append([]step{{commands: premise}}, steps...) {
		if err := s.take(next); err != nil {
			return err
		}
	}
	fmt.Printf("ok    %s (%d steps)\n", page, len(steps))
	return nil
}
