package slurm

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/clustermeter/clustermeter/instrument"
	"github.com/clustermeter/clustermeter/internal/ledger"
	"github.com/clustermeter/clustermeter/scheduler"
)

// An inventory has a cluster's partitions and nodes, by their names.
type inventory struct {
	partitions map[string]*partition
	nodes      map[string]*node
	pools      map[string][]string // the types of GPU in each pool
}

type partition struct {
	state, qos string
	size       instrument.Resources // of all its nodes
	pools      []string
}

type node struct {
	scheduler.Node
	partitions []string
}

// The pools of the nodes that have no GPU, and of the nodes whose GPUs have no type.
const cpuPool, untypedPool = "cpu", "gpu"

// stateUnknown is the reason of a node that has not reported since slurmctld started.
const stateUnknown = "state_unknown"

func readInventory(ctx context.Context) (*inventory, error) {
	in := &inventory{map[string]*partition{}, map[string]*node{}, map[string][]string{}}
	err := readPairs(ctx, "partition", "PartitionName", func(name string, r pairs) {
		in.partitions[name] = &partition{state: r.value("State"), qos: r.value("QoS")}
	})
	if err == nil {
		err = readPairs(ctx, "node", "NodeName", in.addNode)
	}
	if err != nil {
		return nil, err
	}
	return in, nil
}

// pairs is a line of KEY=VALUE pairs from scontrol, with a space before each pair.
type pairs string

// value returns the first value of a key, since free text such as a reason comes last and may repeat the key.
func (r pairs) value(key string) string {
	_, rest, _ := strings.Cut(string(r), " "+key+"=")
	value, _, _ := strings.Cut(rest, " ")
	return strings.Clone(orEmpty(value))
}

func (r pairs) amount(key string, unit float64) int64 {
	n, _ := amount(r.value(key), unit)
	return n
}

// readPairs gives take each node or partition. It skips the lines that continue free text.
func readPairs(ctx context.Context, kind, nameKey string, take func(name string, r pairs)) error {
	hasBegun := false
	return run(ctx, "scontrol --local -a -d -o show "+kind, func(line []byte) error {
		if bytes.HasPrefix(line, []byte(nameKey+"=")) {
			r := " " + pairs(line)
			take(r.value(nameKey), r)
		} else if !hasBegun && string(line) != "No "+kind+"s in the system" {
			return unexpected(line)
		}
		hasBegun = true
		return nil
	})
}

func (in *inventory) addNode(name string, r pairs) {
	state := strings.Split(strings.TrimSpace(strings.ReplaceAll(r.value("State"), "*", "+NOT_RESPONDING")), "+")
	if state[0] == "FUTURE" || in.nodes[name] != nil {
		return
	}
	has, uses := parseGRES(r.value("Gres")), parseGRES(r.value("GresUsed"))
	has.MilliCPU = r.amount("CPUEfctv", 1000)
	has.Memory = max(r.amount("RealMemory", 1<<20)-r.amount("MemSpecLimit", 1<<20), 0)
	uses.MilliCPU, uses.Memory = r.amount("CPUAlloc", 1000), r.amount("AllocMem", 1<<20)
	maps.DeleteFunc(uses.Custom, func(_ string, n int64) bool { return n == 0 })

	n := &node{Node: scheduler.Node{Pool: in.poolFor(has), Capacity: has.Resources, Allocated: uses.Resources}}
	var partitionStates []string
	for name := range strings.SplitSeq(r.value("Partitions"), ",") {
		if p := in.partitions[name]; p != nil {
			n.partitions, partitionStates = append(n.partitions, name), append(partitionStates, p.state)
			ledger.Add(&p.size, &n.Capacity)
			if !slices.Contains(p.pools, n.Pool) {
				p.pools = append(p.pools, n.Pool)
			}
		}
	}
	n.Reason = cmp.Or(nodeFault(state), partitionFault(partitionStates))
	n.Unschedulable = n.Reason != ""
	if said := nodeReason.FindStringSubmatch(string(r)); said != nil && n.Unschedulable {
		n.Reason += ": " + said[1]
	}
	if slices.Contains(state, "POWERED_DOWN") { // Slurm powers it up for a job
		n.Taints = []string{"powered_down"}
	}
	in.nodes[name] = n
}

// nodeReason matches an operator's words, up to the "[USER@TIME]" that Slurm adds.
var nodeReason = regexp.MustCompile(` Reason=(.{1,100}?)(?: \[[^ \]]*@\d+\]| Comment=| Extra=|$)`)

// poolFor adds and returns the pool of a node: the types of its GPUs, joined by "+".
func (in *inventory) poolFor(has *tres) string {
	var types []string
	for gpuType := range has.gpusByType {
		types = append(types, cmp.Or(gpuType, untypedPool))
	}
	slices.Sort(types)
	pool := cmp.Or(strings.Join(types, "+"), cpuPool)
	in.pools[pool] = types
	return pool
}

// nodeFaults has the states and flags with which a node takes no new job. The first match gives its reason.
var nodeFaults = [][2]string{
	{"DOWN", "down"}, {"ERROR", "error"}, {"INVALID_REG", "invalid_registration"}, {"FAIL", "failing"}, {"DRAIN", "drained"},
	{"NOT_RESPONDING", "not_responding"}, {"MAINTENANCE", "maintenance"}, {"RESERVED", "reserved"}, {"BLOCKED", "blocked"},
	{"REBOOT_ISSUED", "rebooting"}, {"POWERING_DOWN", "powering_down"}, {"UNKNOWN", stateUnknown},
}

func nodeFault(state []string) string {
	for _, fault := range nodeFaults {
		switch {
		case !slices.Contains(state, fault[0]):
		case fault[0] == "NOT_RESPONDING" && (slices.Contains(state, "POWERED_DOWN") || slices.Contains(state, "POWERING_UP")):
		case fault[0] == "DRAIN" && (state[0] == "MIXED" || state[0] == "ALLOCATED"):
			return "draining"
		default:
			return fault[1]
		}
	}
	return ""
}

// partitionFault says why a new job cannot reach a node whose partitions are in these states.
func partitionFault(states []string) string {
	switch {
	case len(states) == 0:
		return "no_partition"
	case slices.Contains(states, "UP"):
		return ""
	}
	return "partition_" + strings.ToLower(states[0])
}
