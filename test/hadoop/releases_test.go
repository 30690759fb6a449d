//go:build linux

package hadoop

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

var versions = flag.String("versions", "2.10.2,3.3.6,3.5.0", "the `releases` of Hadoop to test")

// The profiles of pom.xml.
const servers, withRouter = "!router", "router"

var fetching sync.Mutex // keeps two Mavens from writing one file

// A release is the jars of a version of Hadoop, and Client.java compiled for it.
type release struct {
	classpath string
	archive   string // the file for the JVM's class data sharing, which need not exist
}

// fetch keeps the list of jars and the classes in bin, since to start Maven costs as much as to start a server.
func fetch(t *testing.T, version, profile string) release {
	fetching.Lock()
	defer fetching.Unlock()
	inputs := sha256.Sum256([]byte(profile + testutil.ReadFile(t, "pom.xml") + testutil.ReadFile(t, "Client.java")))
	dir := filepath.Join(testutil.Root(), "bin", fmt.Sprintf("hadoop-%s-%.4x", version, inputs))
	list := filepath.Join(dir, "classpath")
	isMissing := func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	}
	if isMissing(filepath.Join(dir, "Client.class")) || slices.ContainsFunc(filepath.SplitList(testutil.ReadFile(t, list)), isMissing) {
		peer.Run(t, ".", []string{"MAVEN_OPTS=-XX:TieredStopAtLevel=1 " + os.Getenv("MAVEN_OPTS")}, "mvn", "-B", "-q", "-P", profile,
			"-Dhadoop.version="+version, "-Dmdep.outputFile="+list, "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath")
		peer.Run(t, ".", nil, "javac", "-J-XX:TieredStopAtLevel=1", "-proc:none", "-cp", testutil.ReadFile(t, list), "-d", dir, "Client.java")
	}
	return release{testutil.ReadFile(t, list) + ":" + dir, filepath.Join(dir, "classes.jsa")}
}

// archiveClasses runs a ResourceManager once, so that later JVMs map its classes from a file and need not parse them.
func (c cluster) archiveClasses() {
	fetching.Lock()
	defer fetching.Unlock()
	archive := c.archive
	if _, err := os.Stat(archive); err == nil {
		return
	}
	c.archive, c.jvm = "", []string{"-XX:ArchiveClassesAtExit=" + archive + ".new"}
	rm := c.resourceManager("").ready()
	for _, page := range []string{"/ws/v1/cluster/metrics", "/ws/v1/cluster/scheduler", "/ws/v1/cluster/apps", "/jmx"} {
		rm.get(page, "application/json")
	}
	testutil.WantEqual(c.t, syscall.Kill(rm.pid, syscall.SIGTERM), nil)
	<-rm.exited
	if err := os.Rename(archive+".new", archive); err != nil {
		c.t.Logf("this JVM writes no archive, so the servers start more slowly: %v", err)
	}
}

// eachVersion runs test for the releases of Hadoop 3.
func eachVersion(t *testing.T, test func(*testing.T, *cluster)) { eachVersionFrom(t, "3", test) }

// eachVersionFrom runs test for some releases, beside all other tests, each with a cluster
// of which nothing is started yet.
func eachVersionFrom(t *testing.T, oldest string, test func(*testing.T, *cluster)) {
	need(t, "java", "javac", "mvn", "ss")
	peer.Binary(t, "clustermeter") // before any deadline runs
	t.Parallel()
	for version := range strings.SplitSeq(*versions, ",") {
		if version >= oldest {
			t.Run(version, func(t *testing.T) {
				t.Parallel()
				test(t, newCluster(t, version))
			})
		}
	}
}
