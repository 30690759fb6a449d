//go:build linux

package browser

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

var (
	screenshots = flag.String("screenshots", "", "write a screenshot of each page into this `folder`")
	picture     = flag.String("picture", "", "write the README's picture of the example's overview to this `file`")
)

// exampleVariable has the path of the example's program, once the tests are in their namespaces.
const exampleVariable = "CLUSTERMETER_TEST_EXAMPLE"

// TestMain runs the tests again in namespaces of their own. There Chromium can reach
// nothing but loopback, and it ends when the tests do.
func TestMain(m *testing.M) {
	flag.Parse()
	if os.Getenv(exampleVariable) != "" {
		os.Exit(m.Run())
	}
	isolated := []string{"--map-root-user", "--net", "--pid", "--kill-child", "--mount-proc", "sh", "-c", `ip link set lo up && "$@"`, "sh"}
	_, err := exec.LookPath("chromium")
	if err = errors.Join(err, exec.Command("unshare", append(isolated, "true")...).Run()); err != nil {
		fmt.Println("skipped: these tests need Chromium, ip and the right to make namespaces; see .ci/browser:", err)
		os.Exit(map[bool]int{true: 1}[*testutil.Strict])
	}
	dir := testutil.Must(os.MkdirTemp("", "browser"))
	example := filepath.Join(dir, "scheduler")
	for _, cmd := range []*exec.Cmd{
		exec.Command("go", "-C", testutil.Root(), "build", "-o", example, "./examples/scheduler"), exec.Command("unshare", append(isolated, os.Args...)...),
	} {
		if cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), exampleVariable+"="+example, "TMPDIR="+dir), os.Stdout, os.Stderr; err == nil {
			err = cmd.Run()
		}
	}
	if err = errors.Join(err, os.RemoveAll(dir)); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}
