package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

type tally struct{ passed, failed int }

// pool runs cases concurrently, and prints each result as it comes.
type pool struct {
	*workspace
	mu    sync.Mutex // guards out and tally
	out   io.Writer
	tally tally
}

// runAll runs up to -jobs cases at once, and afterwards those that must run alone.
func (p *pool) runAll(ctx context.Context, on cluster, cases []testCase) {
	var running sync.WaitGroup
	slots := make(chan struct{}, p.jobs)
	for _, c := range cases {
		if !c.alone {
			slots <- struct{}{}
			running.Go(func() {
				p.run(ctx, on, c)
				<-slots
			})
		}
	}
	running.Wait()
	for _, c := range cases {
		if c.alone {
			p.run(ctx, on, c)
		}
	}
}

func (p *pool) run(ctx context.Context, on cluster, c testCase) {
	if ctx.Err() != nil {
		return
	}
	log, err := p.execute(ctx, on, c)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		p.tally.failed++
		fmt.Fprintf(p.out, "FAIL     %s: %v\n%s", c.name, err, log)
		return
	}
	p.tally.passed++
	verdict := "ok"
	if c.recordTo != "" {
		verdict = "recorded"
	}
	fmt.Fprintf(p.out, "%-8s %s\n", verdict, c.name)
	if p.verbose {
		fmt.Fprint(p.out, log)
	}
}

// execute runs a case in an empty folder, and returns an excerpt of its output.
// The log is a file: a pipe would stay open for as long as any process that the case left behind.
func (p *pool) execute(ctx context.Context, on cluster, c testCase) (string, error) {
	dir, err := os.MkdirTemp(p.temp, "case-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	log, err := os.Create(dir + ".log")
	if err != nil {
		return "", err
	}
	defer log.Close()
	cmd := command(ctx, on.wrap(c, dir)...)
	cmd.Dir = filepath.Join(dir, "work")
	if err := os.Mkdir(cmd.Dir, 0o755); err != nil {
		return "", err
	}
	cmd.Env = append(cmd.Environ(), c.env...)
	cmd.Stdout, cmd.Stderr = log, log
	var transcript strings.Builder
	if c.recordTo != "" {
		cmd.Stdout = &transcript // run-scenarios gives its own standard output to no other process.
	}
	err = cmd.Run()
	if err == nil && c.recordTo != "" {
		err = os.WriteFile(c.recordTo, []byte(transcript.String()), 0o644)
	}
	return excerpt(log.Name()), err
}

// excerpt returns the start and the end of a log: a diff is read from its start, and a failed script from its end.
func excerpt(file string) string {
	const head, tail = 60, 40
	text, err := os.ReadFile(file)
	if err != nil {
		return err.Error() + "\n"
	}
	if len(text) == 0 {
		return ""
	}
	lines := strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	if omitted := len(lines) - head - tail; omitted > 0 {
		lines = slices.Replace(lines, head, head+omitted, fmt.Sprintf("[%d lines omitted]", omitted))
	}
	return strings.Join(lines, "\n") + "\n"
}
