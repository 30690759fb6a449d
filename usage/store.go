package usage

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
)

// ErrRefused is in the error for a database that is not a usage record, or has a newer
// schema. Such a database is left as it is.
var ErrRefused = errors.New("it is left as it is")

// A Store is a usage record in a SQLite or PostgreSQL database. It is safe for concurrent
// use, also by several processes.
type Store struct {
	db       *sql.DB
	dialect  atomic.Pointer[dialect] // nil until the database has answered
	writing  chan struct{}           // holds a value during a write
	prepared bool                    // the last write worked; guarded by writing
}

// Open returns the record in db, and creates its tables if there are none. A SQLite
// database must have no other tables. The caller closes db, after its Recorders.
func Open(ctx context.Context, db *sql.DB) (*Store, error) {
	s := New(db)
	if err := s.write(ctx, nil); err != nil {
		return nil, err
	}
	return s, nil
}

// New is [Open] without touching the database, for a host that must start while its database is away,
// or that only reads. The first write creates the tables, and a report never does.
func New(db *sql.DB) *Store { return &Store{db: db, writing: make(chan struct{}, 1)} }

// A transaction keeps its first error, after which it does nothing.
type transaction struct {
	*dialect
	ctx context.Context //nolint:containedctx // as in sql.Tx
	tx  *sql.Tx
	err error
}

// transact commits unless f leaves an error in its transaction.
func (s *Store) transact(ctx context.Context, f func(*transaction)) error {
	if err := s.findDialect(ctx); err != nil {
		return err
	}
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it fails after a commit
	t := &transaction{dialect: s.dialect.Load(), ctx: ctx, tx: tx}
	if f(t); t.err != nil {
		return t.err
	}
	return tx.Commit()
}

// findDialect tells the databases apart by how they print a boolean.
func (s *Store) findDialect(ctx context.Context) error {
	if s.dialect.Load() != nil {
		return nil
	}
	var truth string
	found := sqlite
	if err := s.db.QueryRowContext(ctx, "SELECT CAST(CAST('1' AS BOOLEAN) AS TEXT)").Scan(&truth); truth == "true" {
		found = postgres
	} else if err != nil {
		if _, notSQLite := s.db.ExecContext(ctx, waitForLock); notSQLite != nil { // a locked SQLite fails the query, but takes a PRAGMA
			return err
		}
	}
	s.dialect.Store(found)
	return nil
}

// read calls f on a snapshot of the record.
func (s *Store) read(ctx context.Context, f func(*transaction)) error {
	return s.transact(ctx, func(t *transaction) {
		t.execAll(t.beginRead)
		if !t.hasRecord() {
			t.refuse("the database has no usage record")
		}
		f(t)
	})
}

// write creates the record if need be, and then calls f unless f is nil. The first
// statement of f must change a table: SQLite does not wait for a lock after a read.
func (s *Store) write(ctx context.Context, f func(*transaction)) (err error) {
	select {
	case s.writing <- struct{}{}:
		defer func() { s.prepared = err == nil; <-s.writing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if !s.prepared {
		err = s.prepare(ctx)
	}
	if err != nil || f == nil {
		return err
	}
	return s.transact(ctx, func(t *transaction) {
		t.execAll(t.beginWrite)
		f(t)
		t.checkVersion() // a newer release may have migrated the record meanwhile
	})
}

func (s *Store) prepare(ctx context.Context) error {
	var exists bool
	err := s.transact(ctx, func(t *transaction) {
		t.execAll(t.beginRead)
		exists = t.hasRecord()
	})
	if err != nil || exists {
		return err
	}
	return s.transact(ctx, func(t *transaction) {
		t.execAll(slices.Concat(t.beginWrite, t.beginCreate))
		t.exec("CREATE TABLE IF NOT EXISTS clustermeter_schema (version INTEGER NOT NULL)")
		if t.exec("INSERT INTO clustermeter_schema SELECT "+strconv.Itoa(version)+" WHERE NOT EXISTS (SELECT * FROM clustermeter_schema)") > 0 {
			t.execAll(strings.Split(tables, ";\n"))
		}
	})
}

// hasRecord reports whether the database has a record. It refuses a record of another
// version, and a SQLite database with other tables in place of a record.
func (t *transaction) hasRecord() bool {
	var own, others int
	t.query(t.countTables, []any{&own, &others}, nil)
	if own > 0 {
		t.checkVersion()
	} else if others > 0 {
		t.refuse("the database has other tables, and no usage record")
	}
	return own > 0
}

func (t *transaction) checkVersion() {
	var found int
	t.query("SELECT version FROM clustermeter_schema", []any{&found}, nil)
	if found > version {
		t.refuse(fmt.Sprintf("the record has the schema version %d, which needs a newer release; this one knows version %d", found, version))
	} else if found < version {
		t.refuse("the record has no valid schema version")
	}
}

func (t *transaction) refuse(why string) { t.fail(fmt.Errorf("%s; %w", why, ErrRefused)) }

func (t *transaction) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// exec returns the number of rows that the statement has changed.
func (t *transaction) exec(statement string, args ...any) (changed int64) {
	if t.err != nil {
		return 0
	}
	var result sql.Result
	if result, t.err = t.tx.ExecContext(t.ctx, t.spell(statement), args...); t.err == nil {
		changed, t.err = result.RowsAffected()
	}
	return changed
}

func (t *transaction) execAll(statements []string) {
	for _, statement := range statements {
		t.exec(statement)
	}
}

// query scans each row into the same variables, and then calls each, which may be nil.
func (t *transaction) query(statement string, into []any, each func(), args ...any) {
	if t.err != nil {
		return
	}
	rows, err := t.tx.QueryContext(t.ctx, t.spell(statement), args...)
	if t.fail(err); err != nil {
		return
	}
	defer rows.Close()
	for t.err == nil && rows.Next() {
		if t.fail(rows.Scan(into...)); t.err == nil && each != nil {
			each()
		}
	}
	t.fail(rows.Err())
}

// insert adds rows, each with a value for every column of the table.
func (t *transaction) insert(table string, rows [][]any) {
	var statement *sql.Stmt // closed with the transaction
	prepared := 0           // the number of rows that statement takes
	for some := range slices.Chunk(rows, 50) {
		if t.err == nil && len(some) != prepared {
			prepared = len(some)
			row := "(" + strings.Repeat(",?", len(some[0]))[1:] + ")"
			statement, t.err = t.tx.PrepareContext(t.ctx, t.spell("INSERT INTO "+table+" VALUES "+strings.Repeat(","+row, prepared)[1:]))
		}
		if t.err != nil {
			return
		}
		_, t.err = statement.ExecContext(t.ctx, slices.Concat(some...)...)
	}
}

// lists formats ids for SQL's IN, 500 to a list.
func lists(ids []int64) (all []string) {
	for some := range slices.Chunk(ids, 500) {
		var list []byte
		for _, id := range some {
			list = strconv.AppendInt(append(list, ','), id, 10)
		}
		all = append(all, "("+string(list[1:])+")")
	}
	return all
}
