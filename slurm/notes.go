package slurm

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Notes says, in a sentence each, which figures of the last Record are missing or could mislead,
// and what would help. A sentence has the form "CAUSE, so EFFECT". A cause always has the same
// sentence, so that a caller can log each once.
func (r *Recorder) Notes() (notes []string) {
	r.locked(func() { notes = slices.Clone(r.notes) })
	return notes
}

// hides reports whether slurmctld's PrivateData hides "jobs", "nodes" or "partitions" from this process.
func (r *Recorder) hides(kind string) bool {
	return slices.Contains(r.config.private, kind) && (r.limits == nil || !r.limits.isOperator)
}

// migProfile matches a type of GPU that is a MIG slice, such as "1g.10gb" or "nvidia_a100_3g.40gb".
var migProfile = regexp.MustCompile(`\dg\.\d+gb`)

func (r *Recorder) notesOn(reading *Reading, lacksLimits bool) (notes []string) {
	note := func(applies bool, text string) {
		if applies {
			notes = append(notes, text)
		}
	}
	pools := slices.Collect(maps.Keys(r.pools))
	hasGPUs := slices.ContainsFunc(pools, func(pool string) bool { return pool != cpuPool })
	const advice = "; read as root, as the SlurmUser, or as a user with AdminLevel=operator"

	note(!r.config.hasAccounting, "there is no slurmdbd, so limits, history and the causes of requeues are missing, "+
		"as is a job that slurmctld forgets between two polls")
	note(hasGPUs && !r.config.tracks(gpu), "AccountingStorageTRES lacks gres/gpu, so the GPUs that jobs hold, ask for and have used are missing, "+
		"and only nodes show their GPUs; add it in slurm.conf, which needs a slurmdbd")
	note(r.hasEstimated, "a job has run on several types of GPU that AccountingStorageTRES lacks, so its GPUs are divided among "+
		"their pools by the number of nodes; add gres/gpu:TYPE for each type")
	note(r.hides("jobs"), "PrivateData hides other users' jobs, so their jobs are missing, and limits are left out"+advice)
	note(r.hides("nodes") || r.hides("partitions"), "PrivateData hides nodes or partitions, so what is free may be missing"+advice)
	if l := r.limits; l != nil && !l.isOperator {
		note(len(l.private) > 0, "PrivateData in slurmdbd.conf hides "+strings.Join(l.private, ", ")+", so other users' history or limits are missing"+advice)
	}
	note(len(r.quotas) > 0 && !r.config.enforcesLimits, "AccountingStorageEnforce lacks limits, so Slurm does not enforce the quotas that are shown")
	note(lacksLimits, "the use of some limits is unknown, so they are left out: limits of a QOS that several partitions share, "+
		"and limits on a type of GPU that shares nodes with another")
	note(slices.ContainsFunc(pools, migProfile.MatchString), "Slurm counts each MIG slice as one GPU, so these figures do too; a pool's name says whether it has slices")
	note(reading.jobs.unreadable > 0 || reading.endings != nil && reading.endings.unreadable > 0,
		"some lines of squeue or sacct are not jobs, so they were skipped; a job's account or reason may hold a line break")
	return notes
}
