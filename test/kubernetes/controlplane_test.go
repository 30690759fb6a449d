package kubernetes_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	ctrl.SetLogger(logr.Discard())
	m.Run()
}

// A controlPlane is etcd and kube-apiserver, and perhaps kube-scheduler.
type controlPlane struct {
	t                testing.TB
	admin            client.Client
	web              *http.Client // the administrator's
	address          string       // of kube-apiserver
	scheduler        string       // its address
	token            string       // the administrator's
	certificate, key string       // files
	etcd, server     *process
	gates            string // the flag
}

func program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		testutil.Lacks(t, "this test needs a control plane, which .ci/kubernetes installs: %v", err)
	}
	return path
}

// startControlPlane takes feature gates such as "A=true", which all its programs get.
func startControlPlane(t testing.TB, gates ...string) *controlPlane {
	t.Helper()
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	check(t, err)
	c := &controlPlane{
		t: t, gates: "--feature-gates=" + strings.Join(gates, ","), address: testutil.FreeAddress(), token: rand.Text(),
		certificate: writeFile(t, string(certificate)), key: writeFile(t, string(key)),
	}
	etcd, peer := "http://"+testutil.FreeAddress(), "http://"+testutil.FreeAddress()
	c.etcd = start(t, program(t, "etcd"), nil, "--data-dir", filepath.Join(t.TempDir(), "data"), "--unsafe-no-fsync",
		"--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)

	config := c.config(c.address, c.token)
	c.web = testutil.Must(rest.HTTPClientFor(config))
	c.web.Timeout = time.Minute
	c.admin = testutil.Must(client.New(config, client.Options{HTTPClient: c.web}))
	c.startServer(append(c.serving(c.address),
		"--etcd-servers", etcd, "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=192.0.2.0/24",
		"--token-auth-file", writeFile(t, c.token+",admin,admin,system:masters\n"), "--authorization-mode=RBAC",
		"--service-account-key-file", c.key, "--service-account-signing-key-file", c.key, "--service-account-issuer=https://"+c.address,
		fmt.Sprint("--runtime-config=resource.k8s.io/v1alpha3=", slices.Contains(gates, "DRADeviceTaints=true")),
		"--disable-admission-plugins=ServiceAccount,TaintNodesByCondition", // they wait for controllers that do not run here
	))
	return c
}

// serving returns the flags that make a Kubernetes program listen at address.
func (c *controlPlane) serving(address string) []string {
	host, port, _ := net.SplitHostPort(address)
	return []string{"--bind-address", host, "--secure-port", port, "--tls-cert-file", c.certificate, "--tls-private-key-file", c.key, c.gates}
}

func (c *controlPlane) startServer(args []string) {
	c.server = start(c.t, program(c.t, "kube-apiserver"), nil, args...)
	c.awaitReady(c.address)
}

// restartServer also empties the server's history, so that no watch can resume.
func (c *controlPlane) restartServer() {
	c.server.stop(os.Kill)
	c.startServer(c.server.Args[1:])
}

// startScheduler takes lines for kube-scheduler's configuration, and further flags.
func (c *controlPlane) startScheduler(configuration string, flags ...string) {
	c.scheduler = testutil.FreeAddress()
	start(c.t, program(c.t, "kube-scheduler"), nil, append(append(c.serving(c.scheduler), flags...),
		"--authorization-always-allow-paths=/readyz,/metrics,/metrics/resources", "--config", writeFile(c.t, `
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
leaderElection: {leaderElect: false}
clientConnection: {qps: 1000, burst: 1000, kubeconfig: `+c.kubeconfig(c.address, c.token)+`}
podMaxBackoffSeconds: 2
`+configuration))...)
	c.awaitReady(c.scheduler)
}

// startControllers runs some of kube-controller-manager's controllers.
func (c *controlPlane) startControllers(names string) {
	start(c.t, program(c.t, "kube-controller-manager"), nil, c.gates, "--kubeconfig", c.kubeconfig(c.address, c.token),
		"--secure-port=0", "--leader-elect=false", "--kube-api-qps=1000", "--kube-api-burst=1000", "--controllers="+names)
}

func (c *controlPlane) awaitReady(address string) {
	eventually(c.t, func() error {
		_, err := get(c.web, "https://"+address+"/readyz")
		return err
	})
}

func get(web *http.Client, url string) ([]byte, error) {
	var body bytes.Buffer
	err := download(web, url, &body)
	return body.Bytes(), err
}

func download(web *http.Client, url string, to io.Writer) error {
	response, err := web.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	_, err = io.Copy(to, response.Body)
	return err
}

func (c *controlPlane) config(address, token string) *rest.Config {
	return &rest.Config{Host: "https://" + address, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{CAFile: c.certificate}, QPS: -1}
}

// kubeconfig returns the path of a new file.
func (c *controlPlane) kubeconfig(address, token string) string {
	return writeFile(c.t, fmt.Sprintf(`
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}]
users: [{name: test, user: {token: %q}}]
`, address, c.certificate, token))
}

// shippedRole returns the ClusterRole of clustermeter-kube.
func shippedRole(t testing.TB) *rbacv1.ClusterRole {
	var role rbacv1.ClusterRole
	check(t, yaml.UnmarshalStrict([]byte(testutil.ReadFile(t, "../../kube/cmd/clustermeter-kube/role.yaml")), &role))
	return &role
}

// account returns the token of a new service account that has only that role.
func (c *controlPlane) account(role *rbacv1.ClusterRole) string {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: role.Name}}
	c.create(account, role, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: role.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: account.Namespace, Name: account.Name}},
	})
	return c.tokenOf(account.ObjectMeta, "/api/v1/pods")
}

// tokenOf returns a token of a service account, once that may list a path.
func (c *controlPlane) tokenOf(account metav1.ObjectMeta, path string) string {
	var request authenticationv1.TokenRequest
	check(c.t, c.admin.SubResource("token").Create(c.t.Context(), &corev1.ServiceAccount{ObjectMeta: account}, &request))
	web := testutil.Must(rest.HTTPClientFor(c.config(c.address, request.Status.Token)))
	eventually(c.t, func() error { // the server learns of a binding through a watch of its own
		_, err := get(web, "https://"+c.address+path+"?limit=1")
		return err
	})
	return request.Status.Token
}

// create also creates each object's namespace.
func (c *controlPlane) create(objects ...client.Object) {
	c.t.Helper()
	known := map[string]bool{"": true}
	for _, object := range objects {
		if name := object.GetNamespace(); !known[name] {
			known[name] = true
			check(c.t, client.IgnoreAlreadyExists(c.admin.Create(c.t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})))
		}
		check(c.t, c.admin.Create(c.t.Context(), object))
	}
}
