package command

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// A progress shows on one line of a terminal how far a long first reading has come. It is also the Run's
// Stderr, so that it can erase its line before a log line is written.
type progress struct {
	console Console
	objects atomic.Pointer[func() int64]

	mu      sync.Mutex // guards the fields below, and the writes to the console
	timer   *time.Timer
	isShown bool
}

const eraseLine = "\r\x1b[K"

func (p *progress) start() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if began := time.Now(); p.console.AtTerminal {
		p.timer = time.AfterFunc(1500*time.Millisecond, func() { p.show(time.Since(began)) })
	}
}

func (p *progress) show(elapsed time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer == nil {
		return
	}
	soFar := fmt.Sprintf("%d s", elapsed/time.Second)
	if objects := p.objects.Load(); objects != nil {
		soFar = fmt.Sprint((*objects)(), " objects")
	}
	_, _ = fmt.Fprintf(p.console.Stderr, "%s%s: reading the cluster, %s so far", eraseLine, p.console.Name, soFar) // a failure could not be reported anywhere
	p.isShown = true
	p.timer.Reset(250 * time.Millisecond)
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer != nil {
		p.timer.Stop()
		p.timer = nil
	}
	p.erase()
}

func (p *progress) Write(line []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	return p.console.Stderr.Write(line)
}

func (p *progress) erase() {
	if p.isShown {
		_, _ = fmt.Fprint(p.console.Stderr, eraseLine)
		p.isShown = false
	}
}
