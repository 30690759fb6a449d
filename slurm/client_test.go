package slurm_test

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
	"github.com/clustermeter/clustermeter/internal/testutil/slurmtest"
	"github.com/clustermeter/clustermeter/slurm"
)

func TestAPollIsFourCommandsWhateverTheJobs(t *testing.T) {
	onSite(t, func(s *site) {
		testutil.WantEqual(t, len(s.Calls()), 8)
		var jobs []job
		for i := range 500 {
			jobs = append(jobs, job{ID: fmt.Sprint(i + 1), State: "PENDING", Submit: 1, User: "text", Account: "text", Partition: "text"})
		}
		s.listAt(10, jobs...)
		s.Why().Find("text")
		calls := s.Calls()
		testutil.WantEqual(t, len(calls), 4)
		testutil.WantEqual(t, strings.Contains(strings.Join(calls, " "), "text"), false)
	})
}

func TestReadsDoNotOverlap(t *testing.T) {
	c, client := slurmtest.New(t), slurm.NewClient()
	for _, name := range []string{"scontrol-partition", "squeue", "sacct"} {
		c.Do(name, `mkdir "$dir/busy" || exit 1; sleep 0.01; rmdir "$dir/busy"`)
	}
	var readers sync.WaitGroup
	for range 3 {
		readers.Go(func() {
			if _, err := client.Read(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	readers.Wait()
}

func TestOnlyTheWayToTheClusterIsInherited(t *testing.T) {
	c := slurmtest.New(t)
	for _, name := range []string{"SQUEUE_USERS", "SACCT_FORMAT", "SCONTROL_FEDERATION", "SLURM_CLUSTERS", "SLURM_TIME_FORMAT", "SLURM_CONF"} {
		t.Setenv(name, "mine")
	}
	c.Do("squeue", `env >"$dir/env"`)
	testutil.Must(slurm.NewClient().Read(t.Context()))
	env := strings.Fields(testutil.ReadFile(t, filepath.Join(c.Dir, "env")))
	testutil.WantEqual(t, slices.Contains(env, "SLURM_TIME_FORMAT=%s"), true)
	inherited := slices.DeleteFunc(env, func(pair string) bool { return !strings.HasSuffix(pair, "=mine") })
	testutil.WantEqual(t, inherited, []string{"SLURM_CONF=mine"})
}

func TestAFaultyCommandLeavesTheFigures(t *testing.T) {
	for _, c := range []struct{ name, shell, want, down string }{
		{"squeue", "echo 'Unable to contact slurm controller' >&2; exit 1", "squeue: exit status 1: Unable to contact slurm controller", "accounting jobs"},
		{"squeue", `output | head -c 20; exit 1`, "squeue: unexpected output", "accounting jobs"},
		{"squeue", `output; exit 3`, "squeue: exit status 3", "accounting jobs"},
		{"squeue", `output | sed 's/9466848../2000-01-01T00:00:01/'; exit`, `squeue: unexpected output "7|RUNNING|2000`, "accounting jobs"},
		{"squeue", "exec yes", `squeue: unexpected output "y"`, "accounting jobs"},
		{"squeue", `output; exec yes ""`, "squeue: the output is too long", "accounting jobs"},
		{"squeue", "exec cat /dev/zero", "a line has over 1 MiB", "accounting jobs"},
		{"scontrol-node", "echo Welcome; exit", `scontrol: unexpected output "Welcome"`, "accounting jobs nodes"},
		{"sacct", "head -c 99999 /dev/zero | tr '\\0' x >&2; exit 1", "slurmdbd could not be read: sacct: exit status 1: xxx", "accounting"},
	} {
		onSite(t, func(s *site) {
			s.listAt(10, seven.Times("RUNNING", 5, 900))
			s.Do(c.name, c.shell)
			for _, second := range []int64{20, 200} {
				reading, err := s.tryPollAt(second)
				testutil.WantError(t, err, c.want)
				if len(err.Error()) > 600 {
					t.Errorf("the error has %d bytes", len(err.Error()))
				}
				for part, isUp := range reading.Parts() {
					testutil.WantEqual(t, isUp, !strings.Contains(c.down, part))
				}
			}
			s.WantAll(figures{"job.active state=running": 1, "job.ended": 0, "node.registered": 4})
		})
	}
}

func TestAccountingIsDownUntilTheLimitsAreRead(t *testing.T) {
	onNewSite(t, func(s *site) {
		s.Do("sacctmgr-qos", "exit 1")
		reading, err := s.tryPollAt(0)
		testutil.WantError(t, err, "slurmdbd could not be read: sacctmgr")
		testutil.WantEqual(t, reading.Parts(), map[string]bool{"nodes": true, "jobs": true, "accounting": false})
		s.Do("sacctmgr-qos", "")
		testutil.WantEqual(t, s.pollAt(10).Parts()["accounting"], true)
	})
}

func TestWhatWasNeverReadIsNotExported(t *testing.T) {
	onNewSite(t, func(s *site) {
		testutil.WantEqual(t, os.Remove(filepath.Join(s.Dir, "squeue")), nil)
		_, err := s.tryPollAt(0)
		testutil.WantError(t, err, "squeue is not on the PATH")
		s.WantAll(figures{"node.registered": 4})
		s.Collect().WantAbsent(prefix + "cpu.allocated")
	})
}

func TestACommandThatHangsIsKilledWithItsChildren(t *testing.T) {
	c := slurmtest.New(t)
	// The child holds the writing end of the pipe, so the reading end sees EOF once the child is dead.
	c.Do("scontrol-config", `mkfifo "$dir/alive"; sleep 600 3>"$dir/alive" & exec 4<"$dir/alive"; echo no slurm.conf, retrying >&2; echo >"$dir/started"; wait`)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	failed := make(chan error)
	go func() {
		_, err := slurm.NewClient().Read(ctx)
		failed <- err
	}()
	for ticks := time.Tick(5 * time.Millisecond); ; <-ticks { // another process does not follow the clock of a bubble
		if _, err := os.Stat(filepath.Join(c.Dir, "started")); err == nil {
			break
		}
	}
	alive := testutil.Must(os.Open(filepath.Join(c.Dir, "alive")))
	defer alive.Close()
	cancel()
	testutil.WantError(t, <-failed, "scontrol: context canceled: no slurm.conf, retrying")
	_ = alive.SetDeadline(time.Now().Add(time.Minute)) // not every system can
	testutil.Must(io.ReadAll(alive))

	c.Do("scontrol-config", "sleep 600")
	_, err := slurm.NewClient(slurm.WithTimeout(50 * time.Millisecond)).Read(t.Context())
	testutil.WantError(t, err, "scontrol: no complete answer within 50ms")
}

func TestSacctsWindowReachesBackOverAnOutage(t *testing.T) {
	onSite(t, func(s *site) {
		s.Do("sacct", "exit 1")
		for second := int64(300); second < 1800; second += 300 {
			_, err := s.tryPollAt(second)
			testutil.WantError(t, err, "sacct")
		}
		s.Do("sacct", "")
		s.pollAt(1800) // slurmctld has yet to send its backlog
		s.Account(seven.Times("COMPLETED", 5, 15))
		s.pollAt(1830)
		s.WantAll(figures{"job.ended": 1, gpuSeconds: 10})
		s.pollAt(2100)
		s.Calls()
		s.pollAt(2130)
		testutil.WantEqual(t, strings.Contains(strings.Join(s.Calls(), " "), fmt.Sprint("-S uts", s.Epoch+1800)), true)
		s.WantAll(figures{"job.ended": 1})
	})
}

func TestANilRecorderIgnoresEveryCall(*testing.T) {
	testutil.CallAll((*slurm.Recorder)(nil))
	testutil.CallAll(new(slurm.Recorder))
}
