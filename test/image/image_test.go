//go:build linux

// Package image tests the container image of clustermeter-kube, which it builds with buildah and without a registry.
package image

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

const bundle = "/etc/ssl/certs/ca-certificates.crt"

// serveOnePod starts a mock API server behind TLS, whose only pod has held a GPU for an hour.
func serveOnePod(t *testing.T) *httptest.Server {
	pod := fmt.Sprintf(`{"metadata": {"name": "a", "uid": "a", "namespace": "ml", "creationTimestamp": %q}, "status": {"phase": "Running"},
		"spec": {"nodeName": "n", "containers": [{"name": "c", "resources": {"requests": {"nvidia.com/gpu": "1"}}}]}}`, time.Now().Add(-time.Hour).Format(time.RFC3339))
	kinds, items := map[string]string{"pods": "Pod", "nodes": "Node", "resourcequotas": "ResourceQuota"}, map[string]string{"pods": pod}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch resource := path.Base(r.URL.Path); {
		case kinds[resource] == "":
			http.NotFound(w, r)
		case r.URL.Query().Has("watch"):
			_ = http.NewResponseController(w).Flush() // a client that left ends the wait
			select {
			case <-r.Context().Done():
			case <-time.After(2 * time.Second):
			}
		default:
			fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "%sList", "metadata": {"resourceVersion": "1"}, "items": [%s]}`, kinds[resource], items[resource])
		}
	}))
	t.Cleanup(server.Close)
	return server
}

// A buildah is the first arguments of a command whose storage is in the test's temporary folder.
type buildah []string

func (b buildah) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "buildah", slices.Concat(b, args)...)
	cmd.Env, cmd.SysProcAttr = []string{"PATH=" + os.Getenv("PATH"), "BUILDAH_ISOLATION=chroot"}, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 10 * time.Second
	return cmd
}

func (b buildah) run(t *testing.T, args ...string) string {
	t.Helper()
	out, err := b.command(t.Context(), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("buildah %s: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// buildImage runs the Dockerfile's commands for a build without a registry, with authority as the only trusted certificate.
func buildImage(t *testing.T, b buildah, authority []byte) {
	stage := t.TempDir()
	commands := regexp.MustCompile(`(?m)^#   (.*/tmp/image.*)$`).FindAllStringSubmatch(testutil.ReadFile(t, filepath.Join(testutil.Root(), "kube/deploy/Dockerfile")), -1)
	testutil.WantEqual(t, len(commands), 3)
	for _, command := range commands {
		line := strings.ReplaceAll(command[1], "/tmp/image", stage)
		if args, ok := strings.CutPrefix(line, "buildah build "); ok {
			peer.WriteFile(t, stage, bundle, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authority})))
			b.run(t, append([]string{"build", "--pull-never"}, strings.Fields(args)...)...)
		} else {
			peer.Run(t, "", nil, "sh", "-c", line)
		}
	}
}

func TestTheImage(t *testing.T) {
	if _, err := exec.LookPath("buildah"); err != nil || os.Geteuid() != 0 {
		testutil.Lacks(t, "this test needs buildah, and root to run the program as another user; see .ci/image")
	}
	t.Chdir(testutil.Root())
	b, server := buildah{"--storage-driver=vfs", "--root=" + t.TempDir(), "--runroot=" + t.TempDir()}, serveOnePod(t)
	buildImage(t, b, server.Certificate().Raw)
	config := b.run(t, "inspect", "--type=image", "--format={{.OCIv1.Config.User}} {{.OCIv1.Config.Entrypoint}}", "clustermeter-kube")
	testutil.WantEqual(t, config, "65532:65532 [/clustermeter-kube]")

	// The kubeconfig names no authority, so the program has to find the image's.
	b.run(t, "from", "--pull-never", "--name=c", "clustermeter-kube")
	kubeconfig := fmt.Sprintf(`{current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}], users: [{name: u, user: {token: t}}],
		clusters: [{name: c, cluster: {server: %q}}]}`, server.URL)
	b.run(t, "copy", "--chmod=644", "c", peer.WriteFile(t, t.TempDir(), "kubeconfig", kubeconfig), "/kubeconfig")
	program := func(args string) []string { return strings.Fields("run c -- /clustermeter-kube " + args) }
	if out := b.run(t, program("-kubeconfig /kubeconfig -jobs")...); !strings.Contains(out, "ml/a") {
		t.Errorf("the program printed:\n%s", out)
	}

	// It can keep a record in its working directory, and knows the time zones.
	recording := b.command(t.Context(), program("-kubeconfig /kubeconfig -usage usage.db")...)
	recording.Stderr = t.Output()
	testutil.WantEqual(t, recording.Start(), nil)
	t.Cleanup(func() { _ = recording.Wait() }) // the end of the test has killed it
	peer.Eventually(t, peer.Patience, "the pod's GPU-hour in the usage report", func() bool {
		out, _ := b.command(t.Context(), program("usage -zone Europe/Berlin -by queue -o csv usage.db")...).Output()
		return strings.Contains(string(out), "ml,nvidia.com/gpu,")
	})
}
