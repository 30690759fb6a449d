// Package slurm reads the jobs, nodes and limits of a Slurm cluster into a [scheduler]
// set, by running Slurm's own commands.
//
//	client := slurm.NewClient()
//	recorder, err := slurm.New(reg)
//	…
//	reading, err := client.Read(ctx) // at each interval
//	recorder.Record(reading)         // also after an error: it has what could be read
//
// A partition is a queue, an account a project, a QOS a priority, and a node's type of GPU
// its pool. A job, a task of an array and a part of a heterogeneous job are each a job.
// [Recorder.Notes] says what the cluster's settings hide.
package slurm
