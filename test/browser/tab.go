// Package browser drives Kinship's web UI in headless Chromium, for its tests and for the benchmark.
package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/chromedp/chromedp"
)

// A laptop's window.
const width, height = 1366, 768

// waitTimeout is the timeout of each wait.
const waitTimeout = 90 * time.Second

// Tab is a Chromium with one tab, which can reach nothing but loopback.
type Tab struct {
	ctx   context.Context
	close func()

	mu     sync.Mutex
	faults []string
}

// Open starts the chromium that is on PATH.
func Open(ctx context.Context) (*Tab, error) {
	program, err := exec.LookPath("chromium")
	if err != nil {
		return nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WSURLReadTimeout(waitTimeout),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox) // Chromium's sandbox does not work as root.
	}
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	tab := &Tab{ctx: ctx, close: func() { closeTab(); quit() }}
	if err := tab.Resize(width, height); err != nil {
		tab.Close()
		return nil, fmt.Errorf("start chromium: %w", err)
	}
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err == nil && slices.Contains([]chromedp.ConsoleType{"error", "warning", chromedp.ConsoleException}, message.Type) {
				tab.mu.Lock()
				tab.faults = append(tab.faults, message.Text)
				tab.mu.Unlock()
			}
		}
	}()
	return tab, nil
}

// Close ends Chromium.
func (t *Tab) Close() { t.close() }

// Faults returns the errors and warnings in the console, which include breaches of the content security policy.
func (t *Tab) Faults() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.faults)
}

// Resize sets the size of the window.
func (t *Tab) Resize(width, height int64) error {
	return chromedp.Do(t.ctx, chromedp.EmulateViewport(width, height))
}

// Visit loads an address.
func (t *Tab) Visit(address string) error { return chromedp.Do(t.ctx, chromedp.Navigate(address)) }

// Evaluate returns the value of a JavaScript expression, or of the promise that it gives.
func Evaluate[T any](t *Tab, expression string) (T, error) {
	return chromedp.Run(t.ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Until waits for an expression to have a value that is accepted, and returns the last.
func Until[T any](t *Tab, expression string, accept func(T) bool) (T, error) {
	for deadline := time.Now().Add(waitTimeout); ; time.Sleep(10 * time.Millisecond) {
		value, err := Evaluate[T](t, expression)
		if err != nil || accept(value) {
			return value, err
		}
		if time.Now().After(deadline) {
			return value, fmt.Errorf("after %s, %s is still %v", waitTimeout, expression, value)
		}
	}
}

// Await waits for a JavaScript condition.
func (t *Tab) Await(condition string) error {
	_, err := Until(t, "Boolean("+condition+")", func(holds bool) bool { return holds })
	return err
}

// Element returns the expression for the first element that has the selector, and the text in it.
func Element(selector, text string) string {
	return "[...document.querySelectorAll(" + strconv.Quote(selector) + ")].find((e) => e.textContent.includes(" + strconv.Quote(text) + "))"
}

// Click clicks with the mouse on an Element, once the page is at rest and nothing covers it.
func (t *Tab) Click(selector, text string) error {
	centre, err := Until(t, `(async () => {
		const element = `+Element(selector, text)+`;
		if (!element || document.querySelector("[aria-busy=true]")) return [];
		if (!element.closest(".canvas")) element.scrollIntoView({block: "nearest"});
		const box = element.getClientRects()[0];
		for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
		const centre = [box.x + box.width / 2, box.y + box.height / 2];
		const still = JSON.stringify(box) === JSON.stringify(element.getClientRects()[0]);
		return still && element.contains(document.elementFromPoint(...centre)) ? centre : [];
	})()`, func(centre []float64) bool { return len(centre) == 2 })
	if err != nil {
		return err
	}
	return chromedp.Do(t.ctx, chromedp.MouseClickXY(centre[0], centre[1]))
}

// Type presses keys, which package kb of chromedp names.
func (t *Tab) Type(keys string) error { return chromedp.Do(t.ctx, chromedp.KeyEvent(keys)) }

// Screenshot writes a PNG file.
func (t *Tab) Screenshot(path string) error {
	picture, err := chromedp.Run(t.ctx, chromedp.CaptureScreenshot())
	if err != nil {
		return err
	}
	return os.WriteFile(path, picture, 0o644)
}
