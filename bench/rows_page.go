package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"kinship.dev/kinship/test/browser"
)

func pageRows(z sizes) []row {
	objects, dependents := z.of(20_000), z.of(10_000)
	besideAudit := func(source string, live bool) row {
		return row{
			name: "page-" + source, lines: []string{"open the page on a " + source + " of " + thousands(objects) + ", and search"},
			kinship: readerTrial("the page", openAndSearch, objects, live), against: readerTrial("audit", timeAudit, objects, live),
		}
	}
	return []row{besideAudit("dump", false), besideAudit("cluster", true), {
		name:  "page-cascade",
		lines: []string{"cascade over " + thousands(dependents) + ", until the page shows it", "the page's longest pause meanwhile"},
		kinship: trial{system: onKinship, label: "the page", run: func(ctx context.Context, l *lab) ([]float64, error) {
			return watchCascade(ctx, l, dependents)
		}},
	}}
}

// reader times a command of the program on the cluster or dump that the flags name.
type reader func(ctx context.Context, program string, flags []string) ([]float64, error)

// readerTrial gives a reader the generated dump, or a cluster that was started from it.
func readerTrial(label string, read reader, objects int, live bool) trial {
	return trial{system: onKinship, label: label, run: func(ctx context.Context, l *lab) (_ []float64, err error) {
		program, err := l.kinship()
		if err != nil {
			return nil, err
		}
		path := filepath.Join(l.scratch, "dump.json")
		if err := jsonDump.write(path, objects); err != nil {
			return nil, fmt.Errorf("write the dump: %w", err)
		}
		defer func() { err = errors.Join(err, os.Remove(path)) }()
		flags := []string{"--from", path, "--complete"}
		if live {
			// With no controller, the cluster holds just the dump, and is idle.
			cluster, startErr := l.startKinship(ctx, false, append(flags, "--controllers", "")...)
			if startErr != nil {
				return nil, startErr
			}
			defer func() { err = errors.Join(err, cluster.stop()) }()
			flags = []string{"--kubeconfig", cluster.kubeconfig}
		}
		return read(ctx, program, append(flags, "-A"))
	}}
}

func timeAudit(ctx context.Context, program string, flags []string) ([]float64, error) {
	return timed(func() error {
		_, err := output(command(ctx, program, append([]string{"audit"}, flags...)...))
		return err
	})
}

// browserStart is how long Chromium is given for its own start, which keeps both cores busy after its tab has opened.
const browserStart = 3 * time.Second

// withPage calls use with a function that launches kinship ui and loads its page, in a browser that is already running.
func withPage(
	ctx context.Context, program string, flags []string, use func(tab *browser.Tab, open func() error) ([]float64, error),
) (_ []float64, err error) {
	tab, err := browser.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer tab.Close()
	time.Sleep(browserStart)
	var ui *browser.Program
	values, err := use(tab, func() (err error) {
		if ui, err = browser.Launch(program, append([]string{"ui"}, flags...)...); err != nil {
			return err
		}
		return errors.Join(tab.Visit(ui.Page), tab.Await(browser.Element(".card", "")))
	})
	if ui != nil {
		err = errors.Join(err, ui.Stop())
	}
	return values, err
}

func openAndSearch(ctx context.Context, program string, flags []string) ([]float64, error) {
	return withPage(ctx, program, flags, func(tab *browser.Tab, open func() error) ([]float64, error) {
		const sought = "web-000000000001"
		return timed(open,
			func() error { return tab.Type("/" + sought) },
			func() error { return tab.Await(browser.Element(".card[data-mark=match]", sought)) })
	})
}

// meter keeps the longest time for which the page could not run a timer.
const meter = `window.longestPause = 0; window.lastBeat = performance.now();
setInterval(() => { const now = performance.now(); longestPause = Math.max(longestPause, now - lastBeat); lastBeat = now; }, 4)`

func watchCascade(ctx context.Context, l *lab, dependents int) ([]float64, error) {
	program, err := l.kinship()
	if err != nil {
		return nil, err
	}
	return l.withCluster(ctx, onKinship, false, func(ctx context.Context, c *cluster) ([]float64, error) {
		family := c.configMaps(namespace)
		if err := family.createFamily(ctx, dependents); err != nil {
			return nil, err
		}
		return withPage(ctx, program, []string{"--kubeconfig", c.kubeconfig}, func(tab *browser.Tab, open func() error) ([]float64, error) {
			if err := open(); err != nil {
				return nil, err
			}
			if _, err := browser.Evaluate[int](tab, meter); err != nil {
				return nil, err
			}
			seconds, err := timed(
				func() error { return family.Delete(ctx, ownerName, metav1.DeleteOptions{}) },
				func() error { return tab.Await(browser.Element(".empty", "nothing in it owns anything")) })
			if err != nil {
				return nil, err
			}
			pause, err := browser.Evaluate[float64](tab, "Math.max(longestPause, performance.now() - lastBeat)")
			return append(seconds, pause*time.Millisecond.Seconds()), err
		})
	})
}
