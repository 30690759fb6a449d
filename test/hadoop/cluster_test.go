//go:build linux

package hadoop

import (
	"bufio"
	"context"
	"fmt"
	"html"
	"io"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

type properties map[string]string

// A cluster is the configuration that the daemons of one test share.
type cluster struct {
	t            *testing.T
	version, dir string
	release
	conf properties
	jvm  []string // further options
}

func newCluster(t *testing.T, version string) *cluster {
	dir := testutil.Must(os.MkdirTemp("", "hadoop")) //nolint:usetesting // t.TempDir fails the test if a container writes while it is removed
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	c := &cluster{t: t, version: version, dir: dir, release: fetch(t, version, servers), conf: properties{
		"hadoop.tmp.dir":                                                   dir,
		"yarn.resourcemanager.hostname":                                    "localhost",
		"yarn.resourcemanager.am.max-attempts":                             "1",
		"yarn.resourcemanager.connect.retry-interval.ms":                   "200",
		"yarn.resourcemanager.fs.state-store.uri":                          "file://" + dir + "/state",
		"yarn.resourcemanager.work-preserving-recovery.scheduling-wait-ms": "0",
		"yarn.resourcemanager.nodemanagers.heartbeat-interval-ms":          "500",
		"ipc.client.connect.retry.interval":                                "100",
		"yarn.resource-types":                                              "yarn.io/gpu,yarn.io/fpga",
		"yarn.nodemanager.resource-type.yarn.io/gpu":                       "4",
		"yarn.scheduler.minimum-allocation-mb":                             "128",
		"yarn.scheduler.capacity.root.queues":                              "default",
		"yarn.scheduler.capacity.root.default.capacity":                    "100",
		"yarn.scheduler.capacity.maximum-am-resource-percent":              "1",
		"yarn.scheduler.capacity.resource-calculator":                      "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator",
	}}
	c.addresses("")
	c.archiveClasses()
	return c
}

// freeAddress uses a name, since Hadoop resolves an address to one in redirects
// and Kerberos knows a server by it.
func freeAddress() string {
	return strings.Replace(testutil.FreeAddress(), "127.0.0.1", "localhost", 1)
}

// addresses sets those of a ResourceManager, each of which defaults to all interfaces.
func (c *cluster) addresses(suffix string) {
	for _, service := range []string{"", "scheduler.", "resource-tracker.", "admin.", "webapp.", "webapp.https."} {
		c.conf["yarn.resourcemanager."+service+"address"+suffix] = freeAddress()
	}
}

// java returns the command that runs a main class with the cluster's properties and more.
func (c *cluster) java(more properties, args ...string) *exec.Cmd {
	dir := testutil.Must(os.MkdirTemp(c.dir, "conf"))
	all := properties{"yarn.node-attribute.fs-store.root-dir": "file://" + dir + "/attributes"} // by default, one for the machine
	maps.Copy(all, c.conf)
	maps.Copy(all, more)
	var xml strings.Builder
	for name, value := range all {
		fmt.Fprintf(&xml, "<property><name>%s</name><value>%s</value></property>\n", name, html.EscapeString(value))
	}
	for _, file := range []string{"core-site", "yarn-site", "capacity-scheduler", "resource-types", "node-resources"} {
		peer.WriteFile(c.t, dir, file+".xml", "<configuration>\n"+xml.String()+"</configuration>")
	}
	// Hadoop serves /jmx from a snapshot that is as old as this period, in seconds.
	peer.WriteFile(c.t, dir, "hadoop-metrics2.properties", "*.period=1\n")
	peer.WriteFile(c.t, dir, "log4j.properties", `log4j.rootLogger=INFO,stderr
log4j.appender.stderr=org.apache.log4j.ConsoleAppender
log4j.appender.stderr.Target=System.err
log4j.appender.stderr.layout=org.apache.log4j.TTCCLayout
`)
	cmd := exec.Command("java", "-Xms128m", "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
		"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote", // a tenth of a start
		"--add-opens=java.base/java.lang=ALL-UNNAMED", "-Djava.net.preferIPv4Stack=true", "-Djava.io.tmpdir="+dir,
		"-Dhadoop.log.dir="+dir, "-Dyarn.log.dir="+dir, "-Xlog:disable", "-cp", c.classpath+":"+dir) // an archive needs the jars to come first
	if c.archive != "" {
		cmd.Args = append(cmd.Args, "-XX:SharedArchiveFile="+c.archive)
	}
	cmd.Args = append(append(cmd.Args, c.jvm...), args...)
	return cmd
}

// A server is a daemon with a web address.
type server struct {
	*daemon
	url string
}

func (s server) ready() server {
	s.t.Helper()
	s.await(strings.TrimPrefix(s.url, "http://"))
	return s
}

var applicationFields = regexp.MustCompile(`"(id|state|launchTime|allocatedMB|diagnostics)":("[^"]*"|-?\d+)`)

// resourceManager starts the member of the pair with that id, or with none the only one.
func (c *cluster) resourceManager(id string) server {
	cmd := c.java(properties{"yarn.resourcemanager.ha.id": id}, "org.apache.hadoop.yarn.server.resourcemanager.ResourceManager")
	rm := server{startDaemon(c.t, "ResourceManager"+id, cmd), "http://" + c.conf[strings.TrimSuffix("yarn.resourcemanager.webapp.address."+id, ".")]}
	c.t.Cleanup(func() {
		if c.t.Failed() && rm.running() {
			c.t.Logf("%s lists:\n%s", rm.name, applicationFields.FindAllString(rm.get("/ws/v1/cluster/apps", "application/json"), -1))
		}
	})
	return rm
}

func (c *cluster) zooKeeper() {
	address := testutil.FreeAddress()
	host, port, _ := net.SplitHostPort(address)
	conf := peer.WriteFile(c.t, c.dir, "zoo.cfg", fmt.Sprintf(
		"clientPortAddress=%s\nclientPort=%s\ndataDir=%s/zookeeper\ntickTime=500\nadmin.enableServer=false\nforceSync=no\n", host, port, c.dir))
	startDaemon(c.t, "ZooKeeper", c.java(nil, "org.apache.zookeeper.server.ZooKeeperServerMain", conf)).await(address)
	c.jvm = append(c.jvm, "-Dzookeeper.sasl.client=false")
	c.conf["hadoop.zk.address"], c.conf["yarn.resourcemanager.zk-address"] = address, address
}

// pair configures the ResourceManagers a and b, and starts the ZooKeeper in which
// they elect the active one and keep its applications.
func (c *cluster) pair() {
	c.zooKeeper()
	c.addresses(".a")
	c.addresses(".b")
	maps.Copy(c.conf, properties{
		"yarn.resourcemanager.cluster-id":       "test",
		"yarn.resourcemanager.ha.enabled":       "true",
		"yarn.resourcemanager.ha.rm-ids":        "a,b",
		"yarn.resourcemanager.recovery.enabled": "true",
		"yarn.resourcemanager.store.class":      "org.apache.hadoop.yarn.server.resourcemanager.recovery.ZKRMStateStore",
		"yarn.client.failover-sleep-base-ms":    "200",
		"yarn.client.failover-sleep-max-ms":     "200",
		"yarn.client.failover-max-attempts":     "1000",
	})
}

// nodeManager starts a node with 8 GiB, 8 vcores and, where those are declared, 4 GPUs and no FPGA.
func (c *cluster) nodeManager() server {
	web, dir := freeAddress(), testutil.Must(os.MkdirTemp(c.dir, "node"))
	cmd := c.java(properties{
		"yarn.nodemanager.hostname":                  "localhost",
		"yarn.nodemanager.address":                   freeAddress(),
		"yarn.nodemanager.localizer.address":         freeAddress(),
		"yarn.nodemanager.collector-service.address": freeAddress(),
		"yarn.nodemanager.webapp.address":            web,
		"yarn.nodemanager.local-dirs":                dir + "/local",
		"yarn.nodemanager.log-dirs":                  dir + "/logs",
		"yarn.nodemanager.resource.memory-mb":        "8192",
		"yarn.nodemanager.resource.cpu-vcores":       "8",
		"yarn.nodemanager.log.retain-seconds":        "0", // until then an ended application counts as running
		"yarn.nodemanager.vmem-check-enabled":        "false",
		"yarn.nodemanager.dispatcher.metric.enable":  "true",

		"yarn.nodemanager.disk-health-checker.interval-ms":                              "5000",
		"yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage": "100",
	}, "org.apache.hadoop.yarn.server.nodemanager.NodeManager")
	return server{startDaemon(c.t, "NodeManager", cmd), "http://" + web}
}

// get returns the body of a page, or the text of the error. It also works in a cleanup, when the test's context has ended.
func (s server) get(path, accept string) string {
	req := testutil.Must(http.NewRequestWithContext(context.WithoutCancel(s.t.Context()), http.MethodGet, s.url+path, nil))
	req.Header.Set("Accept", accept)
	resp, err := (&http.Client{Timeout: patience}).Do(req)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	return string(testutil.Must(io.ReadAll(resp.Body)))
}

// A client submits applications through Client.java.
type client struct {
	*cluster
	commands io.Writer
	answers  *os.File
}

func (c *cluster) client() client {
	cmd := c.java(properties{"yarn.federation.enabled": "false"}, "Client")
	commands, answers := testutil.Must(cmd.StdinPipe()), testutil.Must(cmd.StdoutPipe())
	startDaemon(c.t, "Client", cmd)
	return client{c, commands, answers.(*os.File)}
}

// do gives a command, and returns the id of its application.
func (c client) do(command ...any) string {
	c.t.Helper()
	testutil.Must(fmt.Fprintln(c.commands, command...))
	testutil.WantEqual(c.t, c.answers.SetReadDeadline(time.Now().Add(patience)), nil)
	id, err := bufio.NewReader(c.answers).ReadString('\n')
	if err != nil {
		c.t.Fatalf("%v: %v", command, err)
	}
	return strings.TrimSpace(id)
}

// run submits an application with one container. Each script is one file in the
// node's cache.
func (c client) run(mb, vcores, gpus int, script string) string {
	c.t.Helper()
	path := filepath.Join(c.dir, fmt.Sprintf("%.8x.sh", script))
	if _, err := os.Stat(path); err != nil {
		peer.WriteFile(c.t, c.dir, filepath.Base(path), script)
	}
	return c.do("run", mb, vcores, gpus, path)
}

// stay is a script that runs for as long as the test, whose folder is then
// removed. A container outlives its NodeManager.
func (c *cluster) stay() string {
	return fmt.Sprintf("for i in $(seq 600); do [ -d '%s' ] || exit; sleep 2; done", c.dir)
}
