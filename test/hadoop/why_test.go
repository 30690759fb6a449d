//go:build linux

package hadoop

import (
	"regexp"
	"strings"
)

// wantWhy waits until the answer about an application has lines that begin with these patterns, in their order.
func (s server) wantWhy(user, id string, lines ...string) {
	s.t.Helper()
	pattern, output := regexp.MustCompile(`(?m)^`+id+` \(.*\) `+strings.Join(lines, `.*\n(.*\n)*? *`)), ""
	settle(s.t, func() []string {
		var ok bool
		if output, ok = yarn(s.t, nil, "-user", user, "-why", id, s.url); !ok || !pattern.MatchString(output) {
			return []string{output, pattern.String()}
		}
		return nil
	})
	s.t.Logf("-why printed:\n%s", output)
}

// explainFragmentation leaves 3 GiB on each of two nodes, and asks for 4.
func (s server) explainFragmentation(client client, holder string) {
	client.do("kill", holder)
	client.nodeManager()
	s.awaitBothNodes()
	holder = client.do("hold", 2, 5120, 0)
	s.wantWhy("admin", holder, "has been running in root.etl", "Holds +.*10Gi memory")
	s.wantWhy("admin", client.run(4096, 1, 0, "exit"), "has been waiting in root.etl.*, because no node has had room for it",
		"Free +6Gi memory on the 2 nodes that it may use, but fragmented: at most 3Gi on one node", "Closest +localhost:.* has 3Gi memory free")
}
