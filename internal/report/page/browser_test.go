//go:build browser

package page

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"racedemo/internal/report/view/viewtest"
	"racedemo/internal/result"
)

var screenshots = flag.String("screenshots", "", "save a picture of each page in this directory")

// browser is a headless Chromium whose every failure fails the test.
type browser struct {
	*testing.T
	ctx context.Context
}

func launch(t *testing.T) browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(path), chromedp.Flag("no-sandbox", os.Geteuid() == 0)}
	for _, name := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run",
		"disable-background-networking", "disable-component-update", "disable-sync",
	} {
		options = append(options, chromedp.Flag(name, true))
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := browser{t, ctx}
	run(b, chromedp.EmulateViewport(1200, 800))
	return b
}

func run[T any](b browser, action chromedp.Action[T]) T {
	b.Helper()
	value, err := chromedp.Run(b.ctx, action)
	if err != nil {
		b.Fatal(err)
	}
	return value
}

func call[P any](b browser, command cdp.Command[P, cdp.Empty], params P) {
	b.Helper()
	if _, err := chromedp.Call(b.ctx, command, params); err != nil {
		b.Fatal(err)
	}
}

func (b browser) open(reports ...result.Report) (url string) {
	b.Helper()
	path := filepath.Join(b.TempDir(), "page.html")
	if err := os.WriteFile(path, []byte(draw(b.T, reports...)), 0o644); err != nil {
		b.Fatal(err)
	}
	url = "file://" + filepath.ToSlash(path)
	run(b, chromedp.Navigate(url))
	return url
}

func (b browser) expect(expression, want string) {
	b.Helper()
	if got := run(b, chromedp.Evaluate[string]("String("+expression+")")); got != want {
		b.Errorf("%s = %q, want %q", expression, got, want)
	}
}

func visible(selector string) string {
	return `[...document.querySelectorAll("` + selector + `")].filter(e => e.checkVisibility({visibilityProperty: true})).length`
}

func TestArrowKeys(t *testing.T) {
	b := launch(t)
	b.open(viewtest.Reports()["check"])
	for _, step := range []struct{ keys, frames, evidence string }{
		{"", "10", "1"},
		{kb.ArrowRight, "1", "0"},
		{kb.ArrowLeft, "1", "0"},
		{kb.ArrowRight + kb.ArrowRight, "3", "0"},
		{kb.ArrowLeft, "2", "0"},
		{kb.End, "10", "1"},
		{kb.ArrowLeft, "10", "0"},
		{kb.ArrowRight, "10", "1"},
	} {
		run(b, chromedp.KeyEvent(step.keys))
		b.expect(visible(".frame"), step.frames)
		b.expect(visible(".evidence"), step.evidence)
	}
	run(b, chromedp.Click(chromedp.CSS(`[aria-label="Next step"]`)))
	b.expect(`document.querySelector("output").textContent`, "Step 1 of 10")

	call(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"})
	b.expect(visible(".frame, .evidence"), "11")
}

func TestKeysGoToTheTimelineInView(t *testing.T) {
	b := launch(t)
	b.open(viewtest.Reports()["check"], viewtest.Reports()["replay-ring"])
	run(b, chromedp.Evaluate[chromedp.Void](`scrollTo(0, document.body.scrollHeight)`))
	run(b, chromedp.KeyEvent(kb.ArrowRight+kb.ArrowRight))
	b.expect(visible("section:first-child .frame"), "10")
	b.expect(visible("section:last-child .frame"), "2")
}

func TestWithoutScript(t *testing.T) {
	b := launch(t)
	call(b, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	b.open(viewtest.Reports()["check"])
	b.expect(visible(".frame, .evidence"), "11")
	b.expect(visible("button"), "0")
}

func TestHostileTextIsInertAndNothingIsFetched(t *testing.T) {
	b := launch(t)
	requests := chromedp.Events(b.ctx, network.RequestWillBeSent)
	reports := append(inEveryMode(viewtest.Reports()["hostile"]), viewtest.Reports()["bench"])
	first := b.open(reports...)
	b.expect(`[document.title, document.images.length, document.scripts.length]`, "racedemo,0,1")
	b.expect(`document.querySelector("h1").textContent.endsWith("</script><img src=x onerror=\"document.title='owned'\">")`, "true")

	// A second page marks the end of what the first asked for.
	last := b.open()
	for event, err := range requests {
		if err != nil {
			t.Fatal(err)
		}
		if event.Request.URL == last {
			break
		}
		if event.Request.URL != first {
			t.Errorf("the page asked for %s", event.Request.URL)
		}
	}
}

func TestEveryPageFitsInLightAndDark(t *testing.T) {
	b := launch(t)
	for name, report := range viewtest.Reports() {
		b.open(report)
		for scheme, paper := range map[string]string{"light": "rgb(246, 245, 241)", "dark": "rgb(19, 22, 27)"} {
			call(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
			})
			b.expect(`getComputedStyle(document.documentElement).backgroundColor`, paper)
			b.expect(`document.documentElement.scrollWidth > innerWidth ? document.title : "fits"`, "fits")
			b.expect(`[...document.querySelectorAll(".lanes .scroll")].some(e => e.scrollWidth > e.clientWidth)`, "false")
			if *screenshots == "" {
				continue
			}
			picture := run(b, chromedp.FullScreenshot(100))
			if err := os.WriteFile(filepath.Join(*screenshots, name+"-"+scheme+".png"), picture, 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}
