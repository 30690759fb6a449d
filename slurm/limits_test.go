package slurm_test

import (
	"fmt"
	"os"
	"os/user"
	"strings"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/slurmtest"
	"github.com/clustermeter/clustermeter/slurm"
)

func runningFor(id, user, account, qos, node string) job {
	return job{ID: id, State: "RUNNING", Submit: -9, Start: -5, Nodes: node, User: user, Account: account, QOS: qos}
}

func TestLimitsAreQuotasWithTheirUse(t *testing.T) {
	onNewSite(t, func(s *site) {
		s.Print("sacctmgr-assoc", "lab|root||||", "lab|ai|||root|gres/gpu=16,mem=1.50T", "lab|cv|||ai|gres/gpu:h100=3", "lab|deep|||cv|", "lab|llm|||ai|cpu=0,node=4",
			"lab|cv|alice|||gres/gpu=2", "lab|cv|bob|short||gres/gpu=0", "lab|free|||root|node=2", "elsewhere|cv|||root|gres/gpu=99")
		s.Print("sacctmgr-qos", "normal|||", "high|gres/gpu=6|gres/gpu=4|gres/gpu=5", "capped|gres/gpu=7|gres/gpu=3|")
		s.Print("scontrol-partition", strings.Replace(slurmtest.Partition("gpu", "UP"), "QoS=N/A", "QoS=capped", 1), slurmtest.Partition("short", "UP"))
		s.listAt(0, runningFor("1", "alice", "cv", "high", "h1"), runningFor("2", "bob", "deep", "high", "h1"),
			runningFor("3", "alice", "llm", "normal", "a1"), runningFor("4", "alice", "free", "normal", "a1"))
		for account, want := range map[string][2]float64{
			"queue= project=ai user= priority= pool=": {3, 16}, "queue= project=cv user= priority= pool=h100": {2, 3},
			"queue= project=cv user=alice": {1, 2}, "queue=short project=cv user=bob": {0, 0},
			"queue= project= user= priority=high": {2, 6}, "queue= user=bob priority=high": {1, 4}, "queue= project=cv priority=high": {1, 5},
			"queue=gpu project= user=": {4, 7}, "queue=gpu project= user=alice": {3, 3},
		} {
			s.WantAll(figures{"account.resource.quota_used " + account: want[0], "account.resource.limit " + account: want[1]})
		}
		s.WantAll(figures{"account.memory.limit": 1.5 * (1 << 40), "account.cpu.limit project=llm": 0})
		s.Collect().WantAbsent(prefix + "account.cpu.quota_used project=free")
		s.wantNotes()

		s.Print("sacctmgr-assoc", "lab|ai|||root|gres/gpu=20")
		s.Print("sacctmgr-qos")
		for second := range int64(10) {
			s.pollAt(second)
		}
		s.WantAll(figures{"account.resource.limit": 20})
	})
}

func TestALimitWhoseUseIsUnknownIsLeftOut(t *testing.T) {
	shared := func(name string) string { return strings.Replace(slurmtest.Partition(name, "UP"), "N/A", "shared", 1) }
	onNewSite(t, func(s *site) {
		s.Print("sacctmgr-qos", "shared||gres/gpu=4|")
		s.Print("scontrol-partition", shared("gpu"), shared("short"))
		s.listAt(0, runningFor("1", "alice", "cv", "normal", "a1"))
		s.Collect().WantAbsent(prefix + "account.resource.limit")
		s.wantNotes("some limits")
	})
	onNewSite(t, func(s *site) {
		s.configure("associations,limits,qos", "none")
		s.Print("sacctmgr-assoc", "lab|cv|||root|gres/gpu=9,gres/gpu:a100=2")
		s.Print("scontrol-node", slurmtest.Node("m1", "Gres=gpu:a100:1,gpu:a100_1g.10gb:7"))
		s.pollAt(0)
		s.WantAll(figures{"account.resource.limit": 9})
		s.wantNotes("does not enforce", "some limits", "MIG")
	})
}

func TestPrivateData(t *testing.T) {
	me := testutil.Must(user.Current()).Username
	for _, c := range []struct {
		uid              int
		level, slurmUser string
		isHidden         bool
	}{{1000, "None", "slurm(64030)", true}, {1000, "Operator", "slurm(64030)", false}, {1000, "None", "me(1000)", false}, {0, "None", "slurm(64030)", false}} {
		*slurm.Getuid = func() int { return c.uid }
		defer func() { *slurm.Getuid = os.Getuid }()
		onNewSite(t, func(s *site) {
			s.configure("= none", "= cloud,jobs,nodes", "slurm(64030)", c.slurmUser)
			s.Print("sacctmgr-config", "PrivateData = events,jobs", "SlurmUser = "+c.slurmUser)
			s.Print("sacctmgr-user", "boss|Administrator", fmt.Sprint(me, "|", c.level))
			s.Print("sacctmgr-assoc", "lab|cv|||root|gres/gpu=9")
			im, r := s.importer(time.Hour)
			testutil.WantEqual(t, im.Import(s.Context(), s.pollAt(0)), nil)
			testutil.WantEqual(t, len(r.covered) == 0, c.isHidden)
			if c.isHidden {
				s.wantNotes("other users' jobs", "nodes", "slurmdbd.conf hides jobs,")
				s.Collect().WantAbsent(prefix + "account.resource.limit")
				s.Collect().WantAbsent(prefix + "resource.limit")
			} else {
				s.wantNotes()
				s.WantAll(figures{"account.resource.limit": 9})
			}
		})
	}
}
