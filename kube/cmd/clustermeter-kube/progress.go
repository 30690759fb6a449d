package main

import (
	"fmt"
	"time"
)

// A progress shows on one line of a terminal how far a long first read has come.
type progress struct {
	cluster *cluster
	next    time.Time
	shown   bool
}

const eraseLine = "\r\x1b[K"

func (c *cluster) newProgress() *progress {
	return &progress{cluster: c, next: time.Now().Add(1500 * time.Millisecond)}
}

func (p *progress) show() {
	c := p.cluster
	if !c.console.atTerminal || time.Now().Before(p.next) {
		return
	}
	var objects int64
	for _, s := range c.sources {
		objects += s.listed.Load()
	}
	p.next, p.shown = time.Now().Add(250*time.Millisecond), true
	_, _ = fmt.Fprintf(c.console.Stderr, "%s%s: reading the cluster, %d objects so far", eraseLine, name, objects) // nowhere is left to report to
}

func (p *progress) clear() {
	if p.shown {
		_, _ = fmt.Fprint(p.cluster.console.Stderr, eraseLine)
	}
}
