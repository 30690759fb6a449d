package main

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

const leases = "leases"

// A leader that is cut off stops within a retry, the renewal and the two calls of a
// release, which is before its lease is over. A standby takes over within the lease and
// two of its retries, each of which may be 2.2 times as long.
const (
	leaseDuration = 18 * time.Second
	renewDeadline = 8 * time.Second
	retryPeriod   = 1500 * time.Millisecond
	callTimeout   = 4 * time.Second
)

// A lease is client-go's lock, with the errors that its elector would keep to itself.
type lease struct {
	resourcelock.Interface
	*health
}

// findLease fails if the Lease cannot be read.
func (c *cluster) findLease(ctx context.Context) (*lease, error) {
	client, err := coordinationv1.NewForConfigAndClient(c.client.config, c.client.Client)
	if err != nil {
		return nil, err
	}
	meta := metav1.ObjectMeta{Namespace: c.client.namespace, Name: c.lease}
	if namespace, name, ok := strings.Cut(c.lease, "/"); ok {
		meta.Namespace, meta.Name = namespace, name
	}
	host, _ := os.Hostname() // only for whoever reads the Lease
	l := &lease{
		&resourcelock.LeaseLock{LeaseMeta: meta, Client: client, LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + rand.Text()}},
		c.newHealth(leases, "the lease", leaseDuration),
	}
	if _, _, err := l.Get(ctx); apierrors.IsNotFound(err) {
		_ = l.Create(ctx, resourcelock.LeaderElectionRecord{LeaseDurationSeconds: 1}) // without a holder; an error is in its health
	}
	return l, l.failure()
}

func (l *lease) Get(ctx context.Context) (record *resourcelock.LeaderElectionRecord, raw []byte, _ error) {
	get := func(ctx context.Context) (err error) {
		record, raw, err = l.Interface.Get(ctx)
		return err
	}
	// Where the elector goes on to write the Lease, that decides whether it works.
	leadsToWrite := func(err error) bool {
		return apierrors.IsNotFound(err) || err == nil && (record.HolderIdentity == "" || record.HolderIdentity == l.Identity())
	}
	err := l.call(ctx, get, leadsToWrite)
	return record, raw, err
}

func (l *lease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.call(ctx, func(ctx context.Context) error { return l.Interface.Create(ctx, record) }, apierrors.IsAlreadyExists)
}

func (l *lease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.call(ctx, func(ctx context.Context) error { return l.Interface.Update(ctx, record) }, apierrors.IsConflict)
}

// call notes the result of a request in the health, unless that says nothing of it.
func (l *lease) call(ctx context.Context, request func(context.Context) error, saysNothing func(error) bool) error {
	limited, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	err := request(limited)
	switch {
	case saysNothing(err):
	case err == nil:
		l.answered()
	default:
		l.failed(ctx, errLease, err)
	}
	return err
}

// campaign waits for the lease, and calls lead with a context that ends with the term.
func (l *lease) campaign(ctx context.Context, lead func(term context.Context) error) error {
	terms := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: l, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(term context.Context) { terms <- term }, OnStoppedLeading: func() {}},
	})
	if err != nil {
		return err
	}
	ctx, resign := context.WithCancel(ctx)
	over := make(chan struct{})
	go func() {
		defer close(over)
		elector.Run(ctx)
	}()
	select {
	case term := <-terms:
		err = lead(term)
	case <-over:
	}
	resign()
	<-over
	return err
}
