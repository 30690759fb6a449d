//go:build linux

package browser

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

const patience = 3 * time.Minute

// A browser is one tab of Chromium, which it drives through the DevTools protocol on a pipe.
// It fails the test for an error in the console, and for a request to another host.
type browser struct {
	t        *testing.T
	commands *os.File
	answers  *os.File
	reader   *bufio.Reader
	session  string
	lastID   int

	origin string // of the page under test
	status int    // of the last document
	loads  int    // so far
}

type object = map[string]any

func startBrowser(t *testing.T) *browser {
	theirCommands, commands, err := os.Pipe()
	testutil.WantEqual(t, err, nil)
	answers, theirAnswers, err := os.Pipe()
	testutil.WantEqual(t, err, nil)
	profile := testutil.Must(os.MkdirTemp("", "profile")) //nolint:usetesting // TestMain removes it, once every process is gone
	cmd := exec.Command("chromium", "--headless", "--remote-debugging-pipe", "--user-data-dir="+profile, "--no-sandbox", "--disable-gpu", "--hide-scrollbars",
		"--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-extensions", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "about:blank")
	cmd.Env, cmd.ExtraFiles = []string{"HOME=" + profile, "PATH=" + os.Getenv("PATH")}, []*os.File{theirCommands, theirAnswers}
	testutil.WantEqual(t, cmd.Start(), nil)
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	_, _ = theirCommands.Close(), theirAnswers.Close()

	b := &browser{t: t, commands: commands, answers: answers, reader: bufio.NewReader(answers)}
	var ids struct{ TargetID, SessionID string }
	b.call("Target.createTarget", object{"url": "about:blank"}, &ids)
	b.call("Target.attachToTarget", object{"targetId": ids.TargetID, "flatten": true}, &ids)
	b.session = ids.SessionID
	for _, domain := range []string{"Page", "Network", "Runtime", "Log"} {
		b.call(domain+".enable", nil, nil)
	}
	b.call("Emulation.setFocusEmulationEnabled", object{"enabled": true}, nil)
	b.resize(desktop)
	return b
}

type message struct {
	ID            int
	Method        string
	Result, Error json.RawMessage
	Params        struct {
		Type     string
		Request  struct{ URL string }
		Response struct{ Status int }
		Entry    struct{ Level, Source, Text, URL string }
	}
}

// next reads a message, and takes in an event.
func (b *browser) next() (m message) {
	b.t.Helper()
	testutil.WantEqual(b.t, b.answers.SetReadDeadline(time.Now().Add(patience)), nil)
	data, err := b.reader.ReadBytes(0)
	if err != nil {
		b.t.Fatalf("Chromium does not answer: %v", err)
	}
	testutil.WantEqual(b.t, json.Unmarshal(data[:len(data)-1], &m), nil)
	switch p := m.Params; m.Method {
	case "Page.loadEventFired":
		b.loads++
	case "Network.responseReceived":
		if p.Type == "Document" {
			b.status = p.Response.Status
		}
	case "Network.requestWillBeSent":
		if !strings.HasPrefix(p.Request.URL, b.origin+"/") && !strings.HasPrefix(p.Request.URL, "data:") { // Chromium draws its own controls so
			b.t.Errorf("the page asks for %s", p.Request.URL)
		}
	case "Log.entryAdded":
		// A page that refuses a request shows as a failed load, and its test checks the status.
		if isOfPage := p.Entry.Source == "network" && filepath.Ext(strings.Split(p.Entry.URL, "?")[0]) == ""; !isOfPage && p.Entry.Level != "verbose" {
			b.t.Errorf("the console has: %+v", p.Entry)
		}
	case "Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Page.javascriptDialogOpening":
		b.t.Errorf("a script has caused %s", data)
	}
	return m
}

// call sends a command, and decodes its result unless result is nil.
func (b *browser) call(method string, params object, result any) {
	b.t.Helper()
	b.lastID++
	command := object{"id": b.lastID, "method": method, "params": params, "sessionId": b.session}
	if params == nil {
		delete(command, "params")
	}
	if b.session == "" {
		delete(command, "sessionId")
	}
	testutil.Must(b.commands.Write(append(testutil.Must(json.Marshal(command)), 0)))
	m := b.next()
	for m.ID != b.lastID {
		m = b.next()
	}
	if m.Error != nil {
		b.t.Fatalf("%s: %s", method, m.Error)
	}
	if result != nil {
		testutil.WantEqual(b.t, json.Unmarshal(m.Result, result), nil)
	}
}

// evaluate returns the value of a script in the page.
func evaluate[T any](b *browser, format string, args ...any) T {
	b.t.Helper()
	var answer struct {
		Result           struct{ Value T }
		ExceptionDetails json.RawMessage
	}
	b.call("Runtime.evaluate", object{"expression": fmt.Sprintf(format, args...), "returnByValue": true, "awaitPromise": true}, &answer)
	if answer.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s", format, answer.ExceptionDetails)
	}
	return answer.Result.Value
}

// loading does something that loads a page, and waits for the page.
func (b *browser) loading(do func()) {
	b.t.Helper()
	before := b.loads
	for do(); b.loads == before; {
		b.next()
	}
}

// open loads a page, and requires its status.
func (b *browser) open(address string, status int) {
	b.t.Helper()
	b.origin = strings.Join(strings.SplitN(address, "/", 4)[:3], "/")
	b.loading(func() { b.call("Page.navigate", object{"url": address}, nil) })
	if b.status != status {
		b.t.Errorf("%s has the status %d, and says: %s", address, b.status, b.text())
	}
}

func (b *browser) text() string { return evaluate[string](b, "document.body.innerText") }

func (b *browser) wantText(parts ...string) {
	b.t.Helper()
	text := strings.Join(strings.Fields(b.text()), " ")
	for _, part := range parts {
		if !strings.Contains(text, part) {
			b.t.Errorf("%s lacks %q: %s", evaluate[string](b, "location.href"), part, text)
		}
	}
}

// press presses a key by its name, such as Tab.
func (b *browser) press(key string) {
	code := map[string]int{"Tab": 9, "Enter": 13}[key]
	for _, kind := range []string{"keyDown", "keyUp"} {
		b.call("Input.dispatchKeyEvent", object{"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": string(rune(code))}, nil)
	}
}

const desktop, phone = 1280, 360

func (b *browser) resize(width int) {
	b.call("Emulation.setDeviceMetricsOverride", object{"width": width, "height": 720, "deviceScaleFactor": 1, "mobile": false}, nil)
}

// inspect requires that the page fits each width. With -screenshots and a name, it takes those.
func (b *browser) inspect(name string) {
	b.t.Helper()
	for _, width := range []int{phone, 800, desktop} {
		b.resize(width)
		size := evaluate[[2]int](b, "[document.documentElement.scrollWidth, document.documentElement.offsetHeight]")
		if size[0] > width {
			b.t.Errorf("%s is %d pixels wide on a screen of %d", evaluate[string](b, "location.href"), size[0], width)
		}
		for _, scheme := range []string{"dark", "light"} {
			if *screenshots != "" && name != "" && width != 800 {
				b.call("Emulation.setEmulatedMedia", object{"features": []object{{"name": "prefers-color-scheme", "value": scheme}}}, nil)
				b.screenshot(filepath.Join(*screenshots, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)), width, min(size[1], 3000))
			}
		}
	}
}

// screenshot writes the top of the page to a PNG file.
func (b *browser) screenshot(file string, width, height int) {
	var image struct{ Data []byte }
	b.call("Page.captureScreenshot", object{"captureBeyondViewport": true, "clip": object{"x": 0, "y": 0, "width": width, "height": height, "scale": 1}}, &image)
	testutil.WantEqual(b.t, os.WriteFile(file, image.Data, 0o644), nil)
}

func inJSON(value any) []byte { return testutil.Must(json.Marshal(value)) }
