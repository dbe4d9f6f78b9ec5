//go:build browser

package page

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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

// sent selects the steps whose statements are shown.
const sent = ".frame .row:first-child .event"

// unobscured is true if the middle of every element that is selected can be seen on the screen.
func unobscured(selector string) string {
	return `((all) => all.length > 0 && all.every(e => {
		const box = e.getBoundingClientRect();
		return box.left >= 0 && box.right <= innerWidth && e.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2));
	}))([...document.querySelectorAll("` + selector + `")])`
}

const status = `document.querySelector("output").textContent`

func (b browser) click(selector string) {
	b.Helper()
	run(b, chromedp.Click(chromedp.CSS(selector)))
}

// next finds the → button once, and returns a function that clicks where it was.
func (b browser) next() func() {
	at := run(b, chromedp.Evaluate[[2]float64](`(box => [box.x + box.width / 2, box.y + box.height / 2])(document.querySelector("[name=next]").getBoundingClientRect())`))
	return func() { run(b, chromedp.MouseClickXY(at[0], at[1])) }
}

func TestVerdictsLinkToTheirTimelinesAndBack(t *testing.T) {
	b := launch(t)
	run(b, chromedp.EmulateViewport(1280, 720))
	b.open(viewtest.Reports()["grid"])
	b.expect(`document.querySelectorAll(".verdicts a").length`, "3")
	for cell, heading := range map[string]string{
		"tr:nth-child(2) td:nth-child(3)": "Lost update✗ p4 is broken at READ COMMITTED",
		"tr:nth-child(3) td:nth-child(3)": "Write skew✗ g2-item is broken at READ COMMITTED",
		"tr:nth-child(3) td:nth-child(4)": "Write skew✗ g2-item is broken at REPEATABLE READ",
	} {
		b.click(cell + " a")
		b.expect(`document.querySelector(":target h2").textContent`, heading)
		b.expect(unobscured(":target h2, :target .names"), "true")
		b.expect(`document.querySelector(":target pre").textContent.includes("repeatable-read")`, fmt.Sprint(strings.Contains(heading, "REPEATABLE")))
		b.next()()
		b.expect(visible(":target "+sent), "1")
		b.click(":target .back")
		b.expect(`document.querySelector("`+cell+`").matches(":target")`, "true")
		b.expect(unobscured(":target"), "true")
	}
}

func TestClicksInOnePlaceStepToTheEnd(t *testing.T) {
	b := launch(t)
	run(b, chromedp.EmulateViewport(1280, 720))
	for _, name := range []string{"check", "replay-eight", "replay-marks"} {
		report := viewtest.Reports()[name]
		b.open(report)
		next, steps := b.next(), len(report.Results[0].Steps)
		for step := 1; step <= steps; step++ {
			next()
			b.expect(status, fmt.Sprintf("Step %d of %d", step, steps))
			b.expect(unobscured(".now .event"), "true")
			b.expect(unobscured(".names b"), "true")
		}
		for range 3 {
			next()
			b.expect(status, "The end")
			b.expect(unobscured(".evidence"), "true")
		}
		b.click(`.frame[data-step="4"] .event`)
		b.expect(status, fmt.Sprintf("Step 4 of %d", steps))
	}
}

func TestNoStatementCoversAWait(t *testing.T) {
	b := launch(t)
	for _, workers := range []int{2, 4, 5, 8} {
		b.open(viewtest.Replay(viewtest.Ring(workers)))
		for _, width := range []int64{390, 800, 1280} {
			run(b, chromedp.EmulateViewport(width, 720))
			b.expect(`[...document.querySelectorAll(".waiting")].filter(wait => {
				const line = wait.getBoundingClientRect().left, event = wait.parentElement.querySelector(".event").getBoundingClientRect();
				return event.left < line + 3 && line < event.right;
			}).length`, "0")
		}
	}
}

func TestPhone(t *testing.T) {
	b := launch(t)
	run(b, chromedp.EmulateViewport(390, 720))
	for name, report := range viewtest.Reports() {
		b.open(report)
		b.expect(`document.documentElement.scrollWidth > innerWidth ? "`+name+`" : "fits"`, "fits")
		b.expect(`[...document.querySelectorAll(".verdicts td[id]")].filter(e => e.getBoundingClientRect().right <= e.closest(".card").getBoundingClientRect().right).length`,
			fmt.Sprint(len(report.Results)))
		b.screenshot(name + "-phone")
	}
	for _, workers := range []int{2, 4, 8} {
		b.open(viewtest.Replay(viewtest.Ring(workers)))
		next := b.next()
		for range 2 * workers {
			next()
			b.expect(unobscured(".now .row:first-child .event"), "true")
			b.expect(unobscured(".now .row:first-child .who"), "true")
		}
	}
}

func TestFoldedStepsCanBeShown(t *testing.T) {
	b := launch(t)
	b.open(viewtest.Reports()["check-long"])
	b.expect(visible(".bad-edge .fold"), "4")
	b.click("summary")
	b.expect(visible(".bad-edge .fold"), "0")
	b.expect(visible(".bad-edge .frame"), "22")
}

func (b browser) screenshot(name string) {
	if *screenshots == "" {
		return
	}
	if err := os.WriteFile(filepath.Join(*screenshots, name+".png"), run(b, chromedp.FullScreenshot(100)), 0o644); err != nil {
		b.Fatal(err)
	}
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
		b.expect(visible(sent), step.frames)
		b.expect(visible(".evidence"), step.evidence)
	}
	b.click("[name=all]")
	b.click(`[aria-label="Next step"]`)
	b.expect(status, "Step 1 of 10")

	call(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"})
	b.expect(visible(sent+", .evidence"), "11")
}

func TestKeysGoToTheTimelineInView(t *testing.T) {
	b := launch(t)
	b.open(viewtest.Reports()["check"], viewtest.Reports()["replay-ring"])
	run(b, chromedp.Evaluate[chromedp.Void](`scrollTo(0, document.body.scrollHeight)`))
	run(b, chromedp.KeyEvent(kb.ArrowRight+kb.ArrowRight))
	b.expect(visible("#report-1 "+sent), "10")
	b.expect(visible("#report-2 "+sent), "2")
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
	b.expect(`document.querySelector("#report-1 h1").textContent.endsWith("</script><img src=x onerror=\"document.title='owned'\">")`, "true")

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
			b.screenshot(name + "-" + scheme)
		}
	}
}
