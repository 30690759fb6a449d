// Package yarn reads the queues, applications and nodes of a YARN cluster into a
// [scheduler] set, so that the same dashboard and alerts serve it and Kubernetes.
//
//	client, err := yarn.NewClient([]string{"http://rm1:8088", "http://rm2:8088"})
//	recorder, err := yarn.New(reg, "east")
//	…
//	reading, err := client.Read(ctx) // at each interval
//	recorder.Record(reading)         // also after an error: it has what could be read
//
// An application is a job, a queue goes by its full path, and a node-label partition
// is a pool. The Capacity and the Fair scheduler are known. [Recorder.Notes] says which
// figures a server leaves unknown. For a cluster's own totals, see package router.
package yarn
