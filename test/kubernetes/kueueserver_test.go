package kubernetes_test

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kueueapi "sigs.k8s.io/kueue/apis/kueue/v1beta2"
	"sigs.k8s.io/yaml"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

func init() {
	for _, err := range []error{kueueapi.AddToScheme(scheme.Scheme), apiextensionsv1.AddToScheme(scheme.Scheme)} {
		if err != nil {
			panic(err)
		}
	}
}

// kueueFile returns the path of a file among Kueue's manifests.
func (c *controlPlane) kueueFile(name string) string {
	dir := testutil.Must(exec.CommandContext(c.t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/kueue").Output())
	return filepath.Join(string(bytes.TrimSpace(dir)), "config", "components", name)
}

// A kueueServer is Kueue's controller manager.
type kueueServer struct {
	*controlPlane
	program, certificates    string
	webhooks, metricsAddress string
	process                  *process
	scraper                  *http.Client
}

// startKueue runs Kueue with its default features, and the controllers that make pods of its jobs.
func (c *controlPlane) startKueue(program string) *kueueServer {
	// Kueue makes up a certificate for its metrics.
	trusting := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}} //nolint:gosec // on loopback
	k := &kueueServer{
		controlPlane: c, program: program, certificates: c.t.TempDir(), webhooks: testutil.FreeAddress(), metricsAddress: testutil.FreeAddress(),
		scraper: &http.Client{Transport: transport.NewBearerAuthRoundTripper(c.token, trusting), Timeout: c.web.Timeout},
	}
	authority := []byte(testutil.ReadFile(c.t, c.certificate))
	check(c.t, os.WriteFile(filepath.Join(k.certificates, "tls.crt"), authority, 0o600))
	check(c.t, os.WriteFile(filepath.Join(k.certificates, "tls.key"), []byte(testutil.ReadFile(c.t, c.key)), 0o600))
	c.create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "kueue-system", Name: "kueue-webhook-server-cert"}})
	c.installCRDs("https://" + k.webhooks)
	c.installWebhooks("https://"+k.webhooks, authority)
	c.startControllers("job,statefulset,garbagecollector")
	c.startScheduler("")
	k.start("")
	return k
}

// start takes feature gates such as "A: true".
func (k *kueueServer) start(gates string) {
	host, port, _ := net.SplitHostPort(k.webhooks)
	k.process = start(k.t, k.program, []string{"KUBECONFIG=" + k.kubeconfig(k.address, k.token), "NAMESPACE=kueue-system"}, "--config", writeFile(k.t, fmt.Sprintf(`
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
health: {healthProbeBindAddress: %q}
metrics: {bindAddress: %q, enableClusterQueueResources: true}
webhook: {host: %s, port: %s, certDir: %q}
leaderElection: {leaderElect: false}
integrations: {frameworks: [batch/job, pod, statefulset]}
featureGates: {VisibilityOnDemand: false, %s}
`, testutil.FreeAddress(), k.metricsAddress, host, port, k.certificates, gates)))
	eventually(k.t, func() error {
		_, err := get(k.scraper, "https://"+k.metricsAddress+"/metrics")
		return err
	})
	eventually(k.t, func() error { // this needs its webhook
		return k.admin.Create(k.t.Context(), &kueueapi.ResourceFlavor{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}, client.DryRunAll)
	})
}

func (k *kueueServer) restart(gates string) {
	k.process.stop(os.Kill)
	k.start(gates)
}

func (k *kueueServer) metrics() model.Vector {
	return samplesAt(k.scraper, "https://"+k.metricsAddress+"/metrics")
}

func (c *controlPlane) installCRDs(url string) {
	for _, file := range testutil.Must(filepath.Glob(c.kueueFile("crd/bases/*.yaml"))) {
		var crd apiextensionsv1.CustomResourceDefinition
		check(c.t, yaml.Unmarshal([]byte(testutil.ReadFile(c.t, file)), &crd))
		crd.Spec.Versions = slices.DeleteFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return !v.Storage })
		crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{ // never called with one version, but Kueue expects it
			Strategy: apiextensionsv1.WebhookConverter,
			Webhook: &apiextensionsv1.WebhookConversion{
				ClientConfig: &apiextensionsv1.WebhookClientConfig{URL: new(url + "/convert")}, ConversionReviewVersions: []string{"v1"},
			},
		}
		c.create(&crd)
	}
}

var neededWebhook = regexp.MustCompile(`^[mv](job|pod|statefulset|workload|clusterqueue|cohort|resourceflavor)\.`)

func (c *controlPlane) installWebhooks(url string, authority []byte) {
	var mutating admissionv1.MutatingWebhookConfiguration
	var validating admissionv1.ValidatingWebhookConfiguration
	documents := strings.Split(testutil.ReadFile(c.t, c.kueueFile("webhook/manifests.yaml")), "---\n")
	check(c.t, yaml.Unmarshal([]byte(documents[1]), &mutating))
	check(c.t, yaml.Unmarshal([]byte(documents[2]), &validating))
	mutating.Webhooks = slices.DeleteFunc(mutating.Webhooks, func(w admissionv1.MutatingWebhook) bool { return !neededWebhook.MatchString(w.Name) })
	validating.Webhooks = slices.DeleteFunc(validating.Webhooks, func(w admissionv1.ValidatingWebhook) bool { return !neededWebhook.MatchString(w.Name) })
	redirect := func(config *admissionv1.WebhookClientConfig) {
		*config = admissionv1.WebhookClientConfig{URL: new(url + *config.Service.Path), CABundle: authority}
	}
	for i := range mutating.Webhooks {
		redirect(&mutating.Webhooks[i].ClientConfig)
	}
	for i := range validating.Webhooks {
		redirect(&validating.Webhooks[i].ClientConfig)
	}
	c.create(&mutating, &validating)
}
