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
	"testing"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/test/internal/peer"
)

var versions = flag.String("versions", "2.10.2,3.3.6,3.5.0", "the `releases` of Hadoop to test")

// The profiles of pom.xml.
const servers, withRouter = "!router", "router"

var fetching sync.Mutex // keeps two Mavens from writing one file

// classpath returns the jars of a release, and Client.java compiled for it. It keeps the
// list and the classes in bin, since to start Maven costs as much as to start a server.
func classpath(t *testing.T, version, profile string) string {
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
	return dir + ":" + testutil.ReadFile(t, list)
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
