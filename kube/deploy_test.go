package kube_test

import (
	"strings"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

func TestTheManifestsFollowTheirSources(t *testing.T) {
	rules := `# Generated from monitoring/alerts.yml by "go -C kube test -run Manifests . -update".
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {name: clustermeter, namespace: clustermeter}
spec:
`
	_, groups, _ := strings.Cut(testutil.ReadFile(t, "../monitoring/alerts.yml"), "\ngroups:\n")
	for line := range strings.Lines("groups:\n" + groups) {
		rules += strings.TrimRight("  "+line, " \n") + "\n"
	}
	testutil.WantFile(t, "deploy/monitoring/rules.yaml", rules)
	testutil.WantFile(t, "deploy/role.yaml", testutil.ReadFile(t, "cmd/clustermeter-kube/role.yaml"))
}
