package usage

import (
	"fmt"
	"strings"
)

// version is that of the schema. Any change of the tables, or of what their values mean,
// needs a new version and a migration from this one.
const version = 1

// tables creates the schema. Times are Unix milliseconds. An id is a hash of what it names, so that all
// writers agree on it without asking.
const tables = `
-- The clusters whose gaps a report names. A writer locks the row of its cluster.
CREATE TABLE clustermeter_clusters (name TEXT PRIMARY KEY) {clustered};

-- When each writer, which is one process, has watched. The writer 0 stands for imported history.
CREATE TABLE clustermeter_watches (cluster TEXT NOT NULL, writer BIGINT NOT NULL, began BIGINT NOT NULL, ended BIGINT NOT NULL);
CREATE INDEX clustermeter_watches_by_writer ON clustermeter_watches (writer);

-- The names that many spans share. resource is the custom resource whose amount a span has.
-- share is 1 for the lost share of a host's sum, whose outcome is not that of its run.
CREATE TABLE clustermeter_accounts (
	id BIGINT PRIMARY KEY, cluster TEXT NOT NULL, queue TEXT NOT NULL, project TEXT NOT NULL,
	user_name TEXT NOT NULL, priority TEXT NOT NULL, pool TEXT NOT NULL, resource TEXT NOT NULL,
	outcome TEXT NOT NULL, lost SMALLINT NOT NULL, share SMALLINT NOT NULL
) {clustered};

-- What a job held from began until ended: millicores, bytes and units. The spans of a job do
-- not overlap. A span has a row for each pool and custom resource. A span in the bin -1 goes
-- on for as long as one of its two writers watches. seen_after is how long after its start
-- the span was first seen. ending is a journal.Ending, and host_sum is a hostSum as JSON.
CREATE TABLE clustermeter_spans (
	bin BIGINT NOT NULL, account BIGINT NOT NULL, began BIGINT NOT NULL, job BIGINT NOT NULL, ended BIGINT NOT NULL,
	cpu {real} NOT NULL, memory {real} NOT NULL, disk {real} NOT NULL, custom {real} NOT NULL,
	seen_after BIGINT NOT NULL, ending SMALLINT NOT NULL, writer BIGINT NOT NULL, other_writer BIGINT NOT NULL,
	host_sum TEXT NOT NULL, job_id TEXT NOT NULL, job_name TEXT NOT NULL,
	PRIMARY KEY (bin, account, began, job)
) {clustered};
CREATE INDEX clustermeter_spans_by_job ON clustermeter_spans (job, ended);

-- How many units of the account's resource were measured, and how many were busy on average.
-- A row lasts a day at most.
CREATE TABLE clustermeter_measures (
	began BIGINT NOT NULL, job BIGINT NOT NULL, account BIGINT NOT NULL, ended BIGINT NOT NULL,
	measured {real} NOT NULL, busy {real} NOT NULL, job_id TEXT NOT NULL, job_name TEXT NOT NULL,
	PRIMARY KEY (began, job, account)
) {clustered};
CREATE INDEX clustermeter_measures_by_job ON clustermeter_measures (job, ended);

CREATE VIEW clustermeter_usage AS
SELECT cluster, job_id, job_name, queue, project, user_name, priority, pool, outcome, lost, resource,
	began / CAST(1000 AS {real}) AS began, ended / CAST(1000 AS {real}) AS ended, amount,
	amount * (ended - began) / 3600000 AS hours, lost * amount * (ended - began) / 3600000 AS lost_hours,
	measured * (ended - began) / 3600000 AS measured_hours, busy * (ended - began) / 3600000 AS busy_hours
FROM (
	SELECT cluster, job_id, job_name, queue, project, user_name, priority, pool, outcome, lost,
		CASE kind WHEN '' THEN resource ELSE kind END AS resource, began,
		CASE bin WHEN -1 THEN {greatest}(ended, COALESCE((
			SELECT MAX(w.ended) FROM clustermeter_watches w WHERE w.writer IN (s.writer, s.other_writer) AND w.writer <> 0
		), 0)) ELSE ended END AS ended,
		CASE kind WHEN 'cpu' THEN cpu / 1000 WHEN 'memory' THEN memory / 1073741824 WHEN 'disk' THEN disk / 1073741824 ELSE custom END AS amount,
		0 AS measured, 0 AS busy
	FROM clustermeter_spans s JOIN clustermeter_accounts a ON a.id = account
	CROSS JOIN (SELECT 'cpu' AS kind UNION ALL SELECT 'memory' UNION ALL SELECT 'disk' UNION ALL SELECT '') kinds
	UNION ALL
	SELECT cluster, job_id, job_name, queue, project, user_name, priority, pool, outcome, lost, resource, began, ended, 0, measured, busy
	FROM clustermeter_measures JOIN clustermeter_accounts a ON a.id = account
) everything
WHERE amount > 0 OR measured > 0`

// A dialect is what differs between the two databases.
type dialect struct {
	words *strings.Replacer // replaces the words in braces

	beginRead, beginWrite []string
	beginCreate           []string // keeps two processes from creating the tables at once

	// countTables returns how many tables are named clustermeter_schema, and how many
	// tables would make a database without a record unfit for one.
	countTables string

	numbered bool // parameters are $1, $2 and so on, and not ?
}

// waitForLock must come first in a transaction: most drivers of SQLite do not wait by default.
const waitForLock = "PRAGMA busy_timeout = 10000"

var sqlite = &dialect{
	words:       strings.NewReplacer("{clustered}", "WITHOUT ROWID", "{real}", "REAL", "{greatest}", "MAX", "{least}", "MIN"),
	beginRead:   []string{waitForLock},
	beginWrite:  []string{waitForLock},
	beginCreate: []string{"PRAGMA application_id = 0x434d5552"}, // like any write, this takes the lock
	countTables: "SELECT COUNT(CASE name WHEN 'clustermeter_schema' THEN 1 END), COUNT(*) FROM sqlite_master",
}

var postgres = &dialect{
	words:     strings.NewReplacer("{clustered}", "", "{real}", "DOUBLE PRECISION", "{greatest}", "GREATEST", "{least}", "LEAST"),
	beginRead: []string{"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"},
	beginWrite: []string{
		"SET TRANSACTION ISOLATION LEVEL READ COMMITTED",
		"SET LOCAL lock_timeout = '10s'",
		"SET LOCAL idle_in_transaction_session_timeout = '1min'", // or a frozen process would keep its cluster's lock
	},
	beginCreate: []string{"SELECT pg_advisory_xact_lock(hashtext('clustermeter_schema'))"},
	countTables: "SELECT COUNT(to_regclass('clustermeter_schema')), 0",
	numbered:    true,
}

// spell returns a statement, whose parameters are question marks, in the dialect.
func (d *dialect) spell(statement string) string {
	statement = d.words.Replace(statement)
	if !d.numbered {
		return statement
	}
	var spelt strings.Builder
	for i, piece := range strings.Split(statement, "?") {
		if i > 0 {
			fmt.Fprintf(&spelt, "$%d", i)
		}
		spelt.WriteString(piece)
	}
	return spelt.String()
}

// A span is filed in a bin by its length and its start, so that a report reads only the
// bins near its period, however many months the store holds.
const (
	day     = 24 * 60 * 60 * 1000
	levels  = 9 // each has bins four times as wide as the level before; the last, of 179 years
	openBin = -1
)

// binWidth is also the length of the longest span of a level.
func binWidth(level int) int64 { return day << (2 * level) }

func bin(level int, began int64) int64 { return int64(level)<<24 + max(began, 0)/binWidth(level) }

func binOf(began, ended int64) int64 {
	level := 0
	for level < levels-1 && ended-began > binWidth(level) {
		level++
	}
	return bin(level, began)
}
