//go:build linux

package usage

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/pgtest"
	"github.com/clustermeter/clustermeter/internal/testutil/yarntest"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

func TestThePackagesTestsPassOnPostgreSQL(t *testing.T) {
	t.Parallel()
	peer.Run(t, testutil.Root(), nil, "go", "test", "-count=1", "./usage", "-postgres", pgtest.Start(t).URL)
}

// A cluster is a mock of YARN that lists only its latest applications, each of one GPU-hour.
type cluster struct {
	t     *testing.T
	url   string
	rm    atomic.Pointer[yarntest.ResourceManager]
	polls atomic.Int64
	apps  int
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{t: t}
	c.finish(1)
	c.url = yarntest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/scheduler") {
			c.polls.Add(1)
		}
		c.rm.Load().ServeHTTP(w, r)
	})
	return c
}

func (c *cluster) finish(apps int) {
	rm, start := &yarntest.ResourceManager{Scheduler: yarntest.CapacityScheduler}, time.Now().Add(-time.Minute)
	for range apps {
		c.apps++
		rm.Apps = append(rm.Apps, yarntest.App{
			ID: fmt.Sprint("application_1_", c.apps), User: fmt.Sprint("u", c.apps%100), Queue: "etl", State: "FINISHED", Submitted: start, Launched: start, Finished: time.Now(), GPUSeconds: 3600,
		})
	}
	c.rm.Store(rm)
}

// finishUnlisted lets applications end, and be forgotten by the server once they have been read.
func (c *cluster) finishUnlisted(apps int) {
	c.finish(apps)
	before := c.polls.Load()
	peer.Eventually(c.t, peer.Patience, "two polls", func() bool { return c.polls.Load() > before+2 })
	c.finish(0)
}

// A watcher is the command with -usage.
type watcher struct {
	*peer.Process
	*cluster
	address, store string
}

func (c *cluster) watch(name, store string) watcher {
	address := testutil.FreeAddress()
	p := peer.Start(c.t, "clustermeter", nil, "yarn", "-watch=500ms", "-timeout=1m", "-listen", address, "-usage", store, "-cluster="+name, c.url)
	return watcher{p, c, address, store}
}

func (w watcher) awaitUp(up int) {
	w.t.Helper()
	want := regexp.MustCompile(fmt.Sprint(`(?s)cluster_scheduler_.*cluster_source_up\{[^\n]*part="usage"[^\n]*\} `, up))
	peer.Eventually(w.t, 2*peer.Patience, want.String(), func() bool {
		response, err := http.Get("http://" + w.address + "/metrics")
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return want.Match(testutil.Must(io.ReadAll(response.Body)))
	})
}

func report(t *testing.T, store string) string {
	out, _ := exec.CommandContext(t.Context(), peer.Binary(t, "clustermeter"), "usage", "-from=2020-01-01", "-by=cluster", "-o=csv", store).CombinedOutput()
	return string(out)
}

func (w watcher) awaitHours(cluster string, hours int) {
	w.t.Helper()
	row := fmt.Sprintf("\n%s,yarn.io/gpu,%d,0,0,0\n", cluster, hours)
	peer.Eventually(w.t, 2*peer.Patience, row, func() bool { return strings.Contains(report(w.t, w.store), row) })
}

func wantLogged(t *testing.T, output, part string) {
	t.Helper()
	if !strings.Contains(output, part) {
		t.Errorf("want %q in:\n%s", part, output)
	}
}

func TestAFleetSharesAServerThatIsAwayAtTimes(t *testing.T) {
	t.Parallel()
	server, east, west := pgtest.Start(t), newCluster(t), newCluster(t)
	server.Stop()
	watchers := []watcher{east.watch("east", server.URL), east.watch("east", server.URL), west.watch("west", server.URL)}
	for _, w := range watchers {
		w.awaitUp(0)
	}
	server.Resume()
	watchers[2].awaitHours("west", 1)
	watchers[0].awaitUp(1)

	server.Stop()
	watchers[0].awaitUp(0)
	west.finishUnlisted(5)
	east.finish(3)
	testutil.WantEqual(t, watchers[1].Stop(syscall.SIGTERM), 1)
	wantLogged(t, watchers[1].Output(), "the last changes were not written: the store postgres://bill@127.0.0.1:")
	server.Resume()
	watchers[0].awaitHours("east", 4)
	watchers[2].awaitHours("west", 6)
	watchers[0].awaitUp(1)
	testutil.WantEqual(t, watchers[0].Stop(syscall.SIGTERM), 0)
	wantLogged(t, watchers[0].Output(), "the usage record of east is up again")
	testutil.WantEqual(t, strings.Contains(watchers[0].Output()+watchers[1].Output(), server.Password), false)

	for store, want := range map[string]string{
		strings.Replace(server.URL, server.Password, "wrong-secret", 1):                              `password authentication failed for user "bill"`,
		strings.Replace(server.URL, ":"+server.Password, "", 1) + "&password=wrong-secret":           "password authentication failed",
		strings.Replace(server.URL, "/postgres?", "/absent?", 1):                                     `database "absent" does not exist`,
		strings.Replace(server.URL, "sslmode=disable", "sslmode=sometimes&password=wrong-secret", 1): "the URL is not valid",
	} {
		refused := east.watch("east", store)
		testutil.WantEqual(t, refused.Wait(), 1)
		for _, output := range []string{refused.Output(), report(t, store)} {
			wantLogged(t, output, want)
			testutil.WantEqual(t, strings.Contains(output, "wrong-secret") || strings.Contains(output, server.Password), false)
		}
	}
	watchers[2].awaitHours("east", 4)
}

// The test runs itself again in a mount namespace of its own, in which a small file system can be filled.
// All other folders are read-only there, as in the Deployment.
func TestAFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	const variable = "CLUSTERMETER_TEST_MOUNT_POINT"
	dir := os.Getenv(variable)
	if dir == "" {
		peer.Binary(t, "clustermeter")
		inside := exec.CommandContext(t.Context(), "unshare", "--mount", os.Args[0], "-test.run", "^"+t.Name()+"$")
		if os.Getuid() != 0 {
			inside.Args = append([]string{"unshare", "--map-root-user"}, inside.Args[1:]...)
		}
		inside.Env = append(os.Environ(), variable+"="+t.TempDir())
		if out, err := inside.CombinedOutput(); strings.HasPrefix(string(out), "unshare:") {
			testutil.Lacks(t, "a mount namespace is needed: %s", out)
		} else if err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	peer.Binary(t, "clustermeter")
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=8m"); err != nil {
		t.Fatal(err)
	}
	c := newCluster(t)
	w := c.watch("", filepath.Join(dir, "usage.db"))
	w.awaitHours("yarn", 1)

	filler := filepath.Join(dir, "filler")
	peer.Eventually(t, peer.Patience, "a full disk", func() bool { // a write of the command's may free some room again
		_ = os.WriteFile(filler, make([]byte, 9<<20), 0o600) // it fails when the disk is full
		_, err := os.Stat(w.store + "-journal")
		return err != nil
	})
	c.finishUnlisted(3000)
	w.awaitUp(0)
	wantLogged(t, w.Output(), "disk is full")
	w.awaitHours("yarn", 1)

	testutil.WantEqual(t, os.Remove(filler), nil)
	w.awaitHours("yarn", 3001)
	w.awaitUp(1)
	testutil.WantEqual(t, w.Stop(syscall.SIGTERM), 0)
}
