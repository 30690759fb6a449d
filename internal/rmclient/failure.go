package rmclient

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

var errNotFound = errors.New("HTTP 404 Not Found: give the address of a ResourceManager's web page, or the whole URL that ends in /cluster/metrics")

// answerError explains an answer without figures, whose body failed with err.
func (s *Server) answerError(resp *http.Response, err error) error {
	status := fmt.Sprintf("HTTP %d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	unauthorized := resp.StatusCode == http.StatusUnauthorized
	challenges := resp.Header.Values("WWW-Authenticate")
	offers := func(scheme string) bool {
		return slices.ContainsFunc(challenges, func(c string) bool { return strings.HasPrefix(strings.ToLower(c), scheme) })
	}
	switch {
	case errors.Is(err, errStandby), resp.StatusCode == http.StatusTemporaryRedirect:
		return errors.New("a standby that leads to no active ResourceManager")
	case resp.StatusCode == http.StatusOK:
		return err
	case resp.StatusCode == http.StatusNotFound:
		return errNotFound
	case unauthorized && offers("negotiate") && !offers("basic"):
		return fmt.Errorf("%s: %w", status, ErrKerberos)
	case (unauthorized || resp.StatusCode == http.StatusForbidden) && s.first.User != nil && s.last.User == nil:
		return fmt.Errorf("%s: a password goes only to a server that is named, so name both, each with its http:// or https://", status)
	case unauthorized && s.last.User != nil:
		return fmt.Errorf("%s: the user name or the password is wrong", status)
	case errors.As(err, new(*RemoteException)):
		return fmt.Errorf("%s: %w", status, err)
	case unauthorized && offers("basic"):
		return fmt.Errorf("%s: it wants a password; put user:password@ before the host", status)
	case unauthorized:
		return fmt.Errorf("%s: it wants a user name or Kerberos", status)
	default:
		return errors.New(status)
	}
}

// ErrKerberos is in the error of a server that asks for Kerberos.
var ErrKerberos = errors.New("it wants Kerberos")

// connectionError words the error of a request without its URL, which may hold
// a secret, and without its host, which the caller names.
func connectionError(err error) error {
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	if e, ok := errors.AsType[x509.HostnameError](err); ok && len(e.Certificate.DNSNames)+len(e.Certificate.IPAddresses) == 0 {
		return reworded{"the certificate has only a Common Name, which does not identify a host; issue it again with the host as a subjectAltName", err}
	}
	// A failure to reach a proxy wraps one of these, and keeps the proxy's address.
	if e, ok := errors.AsType[*net.OpError](err); ok && e.Addr != nil {
		return reworded{e.Err.Error(), err}
	} else if ok && e.Op == "dial" {
		if lookup, ok := errors.AsType[*net.DNSError](err); ok {
			return reworded{"looking up the name: " + lookup.Err, err}
		}
	}
	return err
}

// reworded is an error with another text, which errors.Is and As see through.
type reworded struct {
	text string
	err  error
}

func (e reworded) Error() string { return e.text }
func (e reworded) Unwrap() error { return e.err }
