// Package slurmtest puts stand-ins for Slurm's commands on the PATH of a test.
package slurmtest

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

// script is each of the commands. It prints the file that is named after the command and the word
// after "show", such as scontrol-node. In the files of squeue and sacct a tab stands for the
// separator that the command line asks for. sacct prints the rows that ended in its window.
const script = `#!/bin/sh
dir=${0%/*} name=${0##*/} PATH=/usr/bin:/bin
echo "$name $*" >>"$dir/calls"
for word; do
	[ "$previous" = show ] && name=$name-$word
	[ "$previous" = -S ] && from=${word#uts}
	[ "$previous" = -E ] && to=${word#uts}
	case $word in
	--delimiter=*) separator=${word#*=} ;;
	JobArrayID:*) separator=${word%%,*} separator=${separator#*:} ;;
	esac
	previous=$word
done
[ "$name" = sacct ] && window="\$6 >= $from && \$6 <= $to"
output() { awk -F '\t' -v OFS="$separator" "$window"' { $1 = $1; print }' "$dir/$name.txt"; }
[ -e "$dir/$name.sh" ] && . "$dir/$name.sh"
output
`

// Config is what "scontrol show config" prints unless a test says otherwise.
const Config = `Configuration data as of 946684800
AccountingStorageEnforce = associations,limits,qos
AccountingStorageTRES   = cpu,mem,energy,node,billing,fs/disk,vmem,pages,gres/gpu,gres/gpu:a100,gres/gpu:h100
AccountingStorageType   = accounting_storage/slurmdbd
ClusterName             = lab
PrivateData             = none
SlurmUser               = slurm(64030)

Slurmctld(primary) at head is UP`

// A Cluster is the output of the stand-ins.
type Cluster struct {
	t   testing.TB
	Dir string
	// Epoch is the second 0 of a Job's times. It is when the Cluster was made.
	Epoch int64
}

// New returns a cluster without jobs. Its partition gpu has the nodes a1 and a2 with 4 a100 each, and
// h1 with 8 h100. Its partition short has a2, and c1 without GPUs. The PATH then has nothing else.
func New(t testing.TB) *Cluster {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-ins are shell scripts")
	}
	c := &Cluster{t, t.TempDir(), time.Now().Unix()}
	t.Setenv("PATH", c.Dir)
	for _, command := range []string{"squeue", "scontrol", "sacct", "sacctmgr"} {
		c.write(command, script)
	}
	for _, name := range []string{"squeue", "sacct", "sacctmgr-config", "sacctmgr-assoc", "sacctmgr-qos", "sacctmgr-user"} {
		c.Print(name)
	}
	c.Print("scontrol-config", Config)
	c.Print("scontrol-partition", Partition("gpu", "UP"), Partition("short", "UP"))
	c.Print("scontrol-node", Node("a1", "Gres=gpu:a100:4"), Node("a2", "Gres=gpu:a100:4 Partitions=gpu,short"), Node("h1", "Gres=gpu:h100:8"), Node("c1", "Partitions=short"))
	return c
}

func (c *Cluster) write(name, text string) {
	if err := os.WriteFile(filepath.Join(c.Dir, name+".new"), []byte(text), 0o700); err != nil {
		c.t.Fatal(err)
	}
	if err := os.Rename(filepath.Join(c.Dir, name+".new"), filepath.Join(c.Dir, name)); err != nil {
		c.t.Fatal(err)
	}
}

// Print sets the output of a command, such as "squeue" or "scontrol-node".
func (c *Cluster) Print(name string, lines ...string) {
	c.write(name+".txt", strings.Join(lines, "\n")+"\n")
}

// Do lets a command run some shell before it prints. There, the function output prints the same.
func (c *Cluster) Do(name, shell string) { c.write(name+".sh", shell+"\n") }

// Calls returns the command lines since the last call.
func (c *Cluster) Calls() []string {
	text, _ := os.ReadFile(filepath.Join(c.Dir, "calls")) // it is missing before the first command
	c.write("calls", "")
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
}

// Partition returns a partition's line.
func Partition(name, state string) string {
	return fmt.Sprintf("PartitionName=%s AllowGroups=ALL Default=NO QoS=N/A MaxTime=UNLIMITED State=%s TotalCPUs=48", name, state)
}

// Node returns the line of an idle node of the partition gpu with 16 CPUs and 64,000 MiB, but for the pairs that are given.
func Node(name, pairs string) string {
	line := "NodeName=" + name + " Arch=x86_64 CoresPerSocket=16  CPUAlloc=0 CPUEfctv=16 CPUTot=16 Gres=(null) GresDrain=N/A GresUsed=gpu:0 " +
		"OS=Linux 6.1.0 #1 SMP  RealMemory=64000 AllocMem=0 MemSpecLimit=0 State=IDLE Partitions=gpu  BootTime=946680000"
	pairs, reason, hasReason := strings.Cut(pairs, "Reason=")
	for pair := range strings.FieldsSeq(pairs) {
		key, _, _ := strings.Cut(pair, "=")
		before, rest, _ := strings.Cut(line, " "+key+"=")
		_, after, _ := strings.Cut(rest, " ")
		line = before + " " + pair + " " + after
	}
	if hasReason {
		line += " Reason=" + reason
	}
	return line
}

// A Job is a row of squeue or sacct. It is alice's, of the account cv, in the partition
// gpu and has 2 CPUs and a GPU, unless it says otherwise.
type Job struct {
	ID, State string

	// These count from the Epoch. An Eligible of 0 is Submit. Start and End are unknown at 0, and Eligible at Never.
	Submit, Eligible, Start, End int64

	Nodes, TRES, Partition, User, Account, QOS string

	Number, PerNode, Reason string // only in squeue, as are the next two
	Restarts                int
	IsHeld                  bool

	Suspended string // only in sacct
}

// Never is the Eligible of a job that is not eligible.
const Never = -1 << 40

// Times returns the job with another state and other times.
func (j Job) Times(state string, start, end int64) Job {
	j.State, j.Start, j.End = state, start, end
	return j
}

func (c *Cluster) fields(j *Job, unknown string) (first, owner string) {
	at := func(offset int64) string {
		if offset == 0 || offset == Never {
			return unknown
		}
		return fmt.Sprint(c.Epoch + offset)
	}
	eligible := at(j.Eligible)
	if j.Eligible == 0 {
		eligible = fmt.Sprint(c.Epoch + j.Submit)
	}
	nodes := j.Nodes
	if j.Start == 0 {
		nodes = map[string]string{"None": "None assigned"}[unknown]
	}
	tres := cmp.Or(j.TRES, "cpu=2,mem=1G,node=1,billing=2,gres/gpu=1")
	return strings.Join([]string{j.ID, j.State, fmt.Sprint(c.Epoch + j.Submit), eligible, at(j.Start), at(j.End), tres, nodes}, "\t"),
		strings.Join([]string{cmp.Or(j.Partition, "gpu"), cmp.Or(j.User, "alice"), cmp.Or(j.QOS, "normal"), cmp.Or(j.Account, "cv")}, "\t")
}

// Queue sets what squeue lists.
func (c *Cluster) Queue(jobs ...Job) {
	var lines []string
	for _, j := range jobs {
		first, owner := c.fields(&j, "N/A")
		priority := map[bool]int{false: 100}[j.IsHeld]
		number := cmp.Or(j.Number, strings.FieldsFunc(j.ID, func(r rune) bool { return r == '_' || r == '+' })[0])
		lines = append(lines, fmt.Sprintf("%s\t%s\t%d\t%d\t%s\t%s\t%s", first, number, j.Restarts, priority, cmp.Or(j.PerNode, "N/A"), owner, cmp.Or(j.Reason, "None")))
	}
	c.Print("squeue", lines...)
}

// Account sets the runs that sacct has.
func (c *Cluster) Account(runs ...Job) {
	var lines []string
	for _, j := range runs {
		first, owner := c.fields(&j, "None")
		lines = append(lines, first+"\t"+cmp.Or(j.Suspended, "00:00:00")+"\t"+owner)
	}
	c.Print("sacct", lines...)
}
