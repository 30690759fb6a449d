package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/spnego"
	"github.com/jcmturner/gokrb5/v8/types"
)

// A negotiator is a transport that answers a server's request for Kerberos with SPNEGO. A ticket is valid for
// one host only, so it is safe to send a ticket to any host that asks.
type negotiator struct {
	next http.RoundTripper
	path string // of the keytab or the ticket cache
	load func() (*client.Client, error)
	hint string // what to do if no ticket can be had

	refused atomic.Bool // a server has refused a ticket, and may have new keys

	lock     chan struct{} // a lock that a request can stop waiting for; guards the fields below
	client   *client.Client
	modified time.Time // of the file from which client was loaded
}

// newNegotiator uses the keytab, or without one the ticket cache. It reads the
// files and sends nothing.
func newNegotiator(next http.RoundTripper, keytabPath, principal string) (*negotiator, error) {
	p, err := readProfile()
	if err != nil {
		return nil, err
	}
	n := &negotiator{next: next, lock: make(chan struct{}, 1)}
	if keytabPath != "" {
		n.path, n.hint = keytabPath, "check -keytab and -principal"
		n.load = func() (*client.Client, error) { return fromKeytab(keytabPath, principal, p.config()) }
		return n, n.refresh()
	}
	n.hint = "run kinit, with KRB5CCNAME=FILE:path where the cache is not a file"
	n.load = func() (*client.Client, error) { return fromCache(n.path, p.config()) }
	n.path, err = cachePath(p)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, n.hint)
	}
	return n, n.refresh()
}

// refresh reloads the file if it has changed, as after another kinit, or to discard a ticket that was refused.
func (n *negotiator) refresh() error {
	info, err := os.Stat(n.path)
	if err != nil {
		return fmt.Errorf("%w; %s", err, n.hint)
	}
	if refused := n.refused.Swap(false); !refused && n.client != nil && info.ModTime().Equal(n.modified) {
		return nil
	}
	loaded, err := n.load()
	if err != nil {
		return fmt.Errorf("%s: %w; %s", n.path, err, n.hint)
	}
	if n.client != nil {
		n.client.Destroy()
	}
	n.client, n.modified = loaded, info.ModTime()
	return nil
}

func (n *negotiator) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := n.next.RoundTrip(req)
	if err != nil || !asksForKerberos(resp) {
		return resp, err
	}
	discard(resp)
	signed, err := n.sign(req)
	if err != nil {
		return nil, fmt.Errorf("no Kerberos ticket: %w", err)
	}
	resp, err = n.next.RoundTrip(signed)
	// Hadoop answers 403 to a ticket that it cannot decrypt.
	if err != nil || resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
		return resp, err
	}
	discard(resp)
	n.refused.Store(true)
	return nil, fmt.Errorf("HTTP %d %s: it refuses the Kerberos ticket; check that this user may read it, that the clocks agree, "+
		"and that the host is named as in its principal", resp.StatusCode, http.StatusText(resp.StatusCode))
}

func asksForKerberos(resp *http.Response) bool {
	return resp.StatusCode == http.StatusUnauthorized && slices.ContainsFunc(resp.Header.Values("WWW-Authenticate"), func(challenge string) bool {
		return strings.HasPrefix(strings.ToLower(challenge), "negotiate")
	})
}

// discard reads a short body to its end, so that the connection is used again.
func discard(resp *http.Response) {
	_, _ = io.CopyN(io.Discard, resp.Body, 64<<10)
	_ = resp.Body.Close()
}

// sign returns a copy of req with a ticket. gokrb5 takes no context, so it runs on its own goroutine, and a
// silent KDC cannot hold the request past its timeout.
func (n *negotiator) sign(req *http.Request) (*http.Request, error) {
	ctx := req.Context()
	select {
	case n.lock <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	signed, done := req.Clone(ctx), make(chan error, 1)
	go func() {
		defer func() { <-n.lock }()
		done <- n.addTicket(signed)
	}()
	select {
	case err := <-done:
		return signed, err
	case <-ctx.Done():
		return nil, fmt.Errorf("the KDC: %w", context.Cause(ctx))
	}
}

// addTicket asks for a ticket under the host name in the URL. If the KDC does not know that name, it tries the
// canonical name from DNS.
func (n *negotiator) addTicket(req *http.Request) error {
	if err := n.refresh(); err != nil {
		return err
	}
	if err := logIn(n.client); err != nil {
		return fmt.Errorf("%w; %s", err, n.hint)
	}
	host := req.URL.Hostname()
	err := n.addTicketOf(host, req)
	if principalUnknown(err) && net.ParseIP(host) == nil {
		if canonical, lookupErr := net.DefaultResolver.LookupCNAME(req.Context(), host); lookupErr == nil && canonical != host+"." {
			err = n.addTicketOf(canonical, req)
		}
	}
	switch {
	case principalUnknown(err):
		return errors.New("the KDC knows no principal HTTP/ with this host name; name the host as the server's principal does")
	case err != nil:
		return fmt.Errorf("%w; %s", err, n.hint)
	}
	return nil
}

// addTicketOf looks for the host's realm in the order of MIT Kerberos: [domain_realm] or else the user's
// realm, then the KDC's referral, then the host's domain in capitals.
func (n *negotiator) addTicketOf(host string, req *http.Request) error {
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	service, conf := "HTTP/"+host, n.client.Config
	firstErr := spnego.SetSPNEGOHeader(n.client, req, service)
	if !principalUnknown(firstErr) || conf.ResolveRealm(host) != "" {
		return firstErr
	}
	if n.followReferral(service) == nil {
		return spnego.SetSPNEGOHeader(n.client, req, service)
	}
	if _, domain, ok := strings.Cut(host, "."); ok && net.ParseIP(host) == nil {
		conf.DomainRealm[host] = strings.ToUpper(domain)
		defer delete(conf.DomainRealm, host)
		if spnego.SetSPNEGOHeader(n.client, req, service) == nil {
			return nil
		}
	}
	return firstErr
}

// followReferral puts the service's ticket into the client's cache. A KDC refers to another realm only if the
// request has the canonicalize flag and the name type of a host's service, and gokrb5's own requests have
// neither.
func (n *negotiator) followReferral(service string) error {
	user, conf := n.client.Credentials, *n.client.Config
	tgt, key, err := n.client.GetServiceTicket("krbtgt/" + user.Realm())
	if err != nil {
		return err
	}
	conf.LibDefaults.Canonicalize = true
	request, err := messages.NewTGSReq(user.CName(), user.Realm(), &conf, tgt, key, types.NewPrincipalName(nametype.KRB_NT_SRV_HST, service), false)
	if err == nil {
		_, _, err = n.client.TGSExchange(request, user.Realm(), tgt, key, 0)
	}
	return err
}

func principalUnknown(err error) bool {
	return err != nil && strings.Contains(err.Error(), "KDC_ERR_S_PRINCIPAL_UNKNOWN") // gokrb5 keeps only the error's text
}
