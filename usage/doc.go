// Package usage keeps a record of what each job has held, in SQLite or PostgreSQL, and
// reports from it by month, project, user and so on. It imports no driver.
//
// A [Recorder] takes what a scheduler set is told, and writes it in the background. The
// record keeps the runs of each job under the job's own id and times. So no second is
// booked twice, however often a process restarts, and if two processes watch one cluster.
package usage
