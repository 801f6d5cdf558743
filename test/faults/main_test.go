//go:build e2e

// Package faults kills, pauses and cuts off real Kinship and etcd processes, and checks that nothing is
// lost, collected wrongly or left undone. README.md gives the method.
package faults

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

var (
	etcdProgram = flag.String("etcd", "etcd", "the etcd `program`")
	program     = flag.String("kinship", os.Getenv("KINSHIP"), "the kinship `program`, by its absolute path (default: build it)")
	firstSeed   = flag.Uint64("seed", 0, "the seed of each test's first round")
	kills       = flag.Int("kills", 14, "how many SIGKILLs must fall inside a cascade or rollout")
	leaders     = flag.Int("leaders", 7, "how many leaders to kill or pause")
	waitTimeout = flag.Duration("wait-timeout", 90*time.Second, "the timeout of each wait")
	mutate      = flag.Bool("mutants", false, "only check that the tests fail on programs with a broken guard")
)

func TestMain(m *testing.M) {
	flag.Parse()
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) error {
	if _, err := exec.LookPath(*etcdProgram); err != nil {
		return fmt.Errorf("these tests need etcd, on PATH or named by -etcd: %w", err)
	}
	// The tests mostly wait for leases, so more of them can run at once than there are processors.
	defaults := map[string]string{"test.parallel": "7"}
	if *mutate {
		defaults["test.run"] = "^TestMutants"
	} else {
		defaults["test.skip"] = "^TestMutants"
	}
	flag.Visit(func(given *flag.Flag) { delete(defaults, given.Name) })
	for name, value := range defaults {
		if err := flag.Set(name, value); err != nil {
			return err
		}
	}
	if *program == "" && !*mutate {
		folder, err := os.MkdirTemp("", "kinship-faults-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder)
		*program = filepath.Join(folder, "kinship")
		if err := build(*program); err != nil {
			return err
		}
	}
	m.Run()
	return nil
}

func build(path string, flags ...string) error {
	args := append(append([]string{"build", "-o", path}, flags...), "kinship.dev/kinship/cmd/kinship")
	if output, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("build kinship: %w\n%s", err, output)
	}
	return nil
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// permanentError marks an error that retrying cannot fix.
type permanentError struct{ error }

// eventually retries until there is no error, or the timeout passes.
func eventually(t *testing.T, what string, try func() error) {
	t.Helper()
	deadline := time.Now().Add(*waitTimeout)
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		if errors.As(err, &permanentError{}) || time.Now().After(deadline) {
			t.Fatalf("waiting for %s: %v", what, err)
		}
		time.Sleep(pause)
	}
}

// each calls a function for all items concurrently.
func each[T any](t *testing.T, items []T, do func(T) error) {
	t.Helper()
	var all errgroup.Group
	all.SetLimit(16)
	for _, item := range items {
		all.Go(func() error { return do(item) })
	}
	must(t, all.Wait())
}
