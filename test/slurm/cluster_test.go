//go:build linux

package slurm

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/clustermeter/clustermeter/internal/testutil"
)

// maxWait is how long a condition may take to come true, also on a loaded machine.
const maxWait = 3 * time.Minute

// A cluster is one Slurm, whose nodes all run on this machine.
type cluster struct {
	t       testing.TB
	dir     string
	port    int      // the first of a hundred
	env     []string // further variables of each command
	daemons map[string]*process
}

// A node has 8 CPUs and 8,000 MiB.
type node struct{ name, gres string }

// A site is what differs between the tests' clusters.
type site struct {
	nodes      []node
	settings   string // lines of slurm.conf
	accounting bool
}

var lastPort atomic.Int32

// start returns a cluster whose nodes are idle.
func start(t testing.TB, s site) *cluster {
	needSlurm(t)
	c := &cluster{t: t, port: 20000 + int(lastPort.Add(100)), daemons: map[string]*process{}}
	c.dir = filepath.Join(os.Getenv(insideVariable), fmt.Sprint(c.port))
	c.write("state/.keep", "")
	c.configure(s)
	if s.accounting {
		// Without the system tables slurmdbd has no stored procedures, and silently loses users.
		c.admin("mariadb-install-db --no-defaults --user=root --skip-test-db --skip-name-resolve --innodb-log-file-size=8M --datadir=" + c.dir + "/db")
		c.daemons["mariadbd"] = c.spawn("root", "mariadbd", "--no-defaults", "--user=root", "--skip-grant-tables", "--datadir="+c.dir+"/db", "--socket="+c.dir+"/db.sock",
			"--bind-address=127.0.0.1", fmt.Sprint("--port=", c.port+2), "--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0")
		c.await("MariaDB", func() bool {
			conn, err := net.Dial("unix", c.dir+"/db.sock")
			return err == nil && conn.Close() == nil
		})
		c.launch("slurmdbd")
	}
	c.launch("slurmctld")
	for _, n := range s.nodes {
		c.daemons[n.name] = c.spawn("root", "slurmd", "-D", "-N", n.name)
	}
	c.await("idle nodes", func() bool {
		return strings.Count(c.run("root", "scontrol", "-a", "-o", "show", "node"), " State=IDLE ") == len(s.nodes)
	})
	return c
}

func (c *cluster) configure(s site) {
	conf := fmt.Sprintf(`ClusterName=lab
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=%[2]d
SlurmUser=root
AuthType=auth/none
CredType=cred/none
AuthInfo=cred_expire=5
StateSaveLocation=%[1]s/state
SlurmdSpoolDir=%[1]s/spool/%%n
SlurmctldPidFile=%[1]s/slurmctld.pid
SlurmdPidFile=%[1]s/%%n.pid
ProctrackType=proctrack/pgid
MailProg=/bin/true
SlurmdParameters=config_overrides
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=100
GresTypes=gpu
ReturnToService=0
SchedulerParameters=sched_interval=1,batch_sched_delay=0,bf_interval=2
`, c.dir, c.port)
	if s.accounting {
		conf += fmt.Sprintf("AccountingStorageType=accounting_storage/slurmdbd\nAccountingStorageHost=127.0.0.1\nAccountingStoragePort=%d\n", c.port+1)
		c.write("slurmdbd.conf", fmt.Sprintf("AuthType=auth/none\nDbdHost=localhost\nDbdPort=%d\nSlurmUser=root\nPidFile=%s/slurmdbd.pid\n"+
			"StorageType=accounting_storage/mysql\nStorageHost=127.0.0.1\nStoragePort=%d\nStorageUser=slurm\n", c.port+1, c.dir, c.port+2))
		testutil.WantEqual(c.t, os.Chmod(c.dir+"/slurmdbd.conf", 0o600), nil)
	}
	var gres string
	for i, n := range s.nodes {
		c.write("spool/"+n.name+"/.keep", "")
		conf += fmt.Sprintf("NodeName=%s NodeHostname=localhost NodeAddr=127.0.0.1 Port=%d CPUs=8 RealMemory=8000", n.name, c.port+10+i)
		if n.gres != "" {
			conf += " Gres=" + n.gres
			gres += c.devices(n)
		}
		conf += "\n"
	}
	c.write("gres.conf", gres)
	c.write("slurm.conf", conf+s.settings)
}

// devices makes a plain file for each GPU of a node, and returns the node's lines of gres.conf.
func (c *cluster) devices(n node) (lines string) {
	for kind := range strings.SplitSeq(n.gres, ",") {
		var count int
		parts := strings.Split(kind, ":")
		testutil.Must(fmt.Sscan(parts[2], &count))
		for i := range count {
			lines += fmt.Sprintf("NodeName=%s Name=gpu Type=%s File=%s\n", n.name, parts[1], c.write(fmt.Sprintf("dev/%s-%s-%d", n.name, parts[1], i), ""))
		}
	}
	return lines
}

// write makes a file that every user may read, and returns its path.
func (c *cluster) write(name, text string) string {
	file := filepath.Join(c.dir, name)
	testutil.WantEqual(c.t, os.MkdirAll(filepath.Dir(file), 0o755), nil)
	testutil.WantEqual(c.t, os.WriteFile(file, []byte(text), 0o755), nil)
	return file
}

// launch starts slurmctld or slurmdbd, and waits until the daemon answers.
func (c *cluster) launch(daemon string) {
	c.daemons[daemon] = c.spawn("root", daemon, "-D")
	probe := map[string][]string{"slurmctld": {"scontrol", "show", "config"}, "slurmdbd": {"sacctmgr", "list", "cluster"}}[daemon]
	c.await(daemon, func() bool { return c.command("root", nil, probe...).Run() == nil })
}

// command gives each cluster its own TMPDIR, since a MariaDB that starts deletes the temporary tables there.
func (c *cluster) command(user string, env []string, args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Env = slices.Concat([]string{"PATH=" + path, "USER=" + user, "TMPDIR=" + c.dir, "SLURM_CONF=" + c.dir + "/slurm.conf"}, c.env, env)
	cmd.Dir, cmd.SysProcAttr = c.dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: users[user], Gid: users[user]}}
	return cmd
}

// run runs a command that must succeed, and returns its output.
func (c *cluster) run(user string, args ...string) string {
	c.t.Helper()
	var stderr bytes.Buffer
	cmd := c.command(user, []string{"SLURM_TIME_FORMAT=%s"}, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		c.t.Fatalf("%v: %v\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// admin runs each line as root.
func (c *cluster) admin(lines ...string) {
	c.t.Helper()
	for _, line := range lines {
		c.run("root", strings.Fields(line)...)
	}
}

// submit returns the id of a new job that runs a line of shell.
func (c *cluster) submit(user, flags, script string) string {
	c.t.Helper()
	return c.run(user, append([]string{"sbatch", "--parsable", "-o", "/dev/null", "--wrap", script}, strings.Fields(flags)...)...)
}

// field returns one of squeue's fields for a job.
func (c *cluster) field(id, name string) string {
	c.t.Helper()
	return c.run("root", "squeue", "-a", "-h", "-t", "all", "-j", id, "-O", name+":")
}

func (c *cluster) awaitState(state string, ids ...string) {
	c.t.Helper()
	for _, id := range ids {
		c.await("job "+id+" to be "+state, func() bool { return c.field(id, "State") == state })
	}
}

func (c *cluster) await(what string, done func() bool) {
	c.t.Helper()
	for ticks, end := time.Tick(400*time.Millisecond), time.Now().Add(maxWait); !done(); <-ticks {
		if time.Now().After(end) {
			jobs, _ := c.command("root", nil, "squeue", "-a", "-t", "all").CombinedOutput() // an error says as much
			c.t.Fatalf("waited %v for %s; squeue has\n%s", maxWait, what, jobs)
		}
	}
}

// A process runs in the background until it is stopped, or the test ends.
type process struct {
	cmd *exec.Cmd
	log string // the path of its output
}

func (c *cluster) spawn(user string, args ...string) *process {
	log := testutil.Must(os.CreateTemp(c.dir, filepath.Base(args[0])+"-*.log"))
	defer log.Close()
	p := &process{c.command(user, nil, args...), log.Name()}
	p.cmd.Stdout, p.cmd.Stderr = log, log
	if err := p.cmd.Start(); err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() {
		p.stop(syscall.SIGKILL)
		if out := testutil.ReadFile(c.t, p.log); c.t.Failed() && args[0] != "slurmd" && args[0] != "mariadbd" {
			c.t.Logf("%s wrote:\n%s", args[0], out[max(0, len(out)-1500):])
		}
	})
	return p
}

func (p *process) stop(signal syscall.Signal) {
	_ = p.cmd.Process.Signal(signal) // it may have exited
	_ = p.cmd.Wait()                 // a signal is no success
}
