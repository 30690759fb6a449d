package command

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/clustermeter/clustermeter/usage"
)

// A storeLocation is the STORE of -usage and of the sub-command usage: a path, or a URL.
// The program imports the drivers "sqlite" and "pgx".
type storeLocation struct {
	path string
	url  *url.URL
}

// notAPath matches what must not become a file's name: a URL or another form of a database's
// address, which may have a password, or the next flag where the store was left out.
var notAPath = regexp.MustCompile(`(?i)://|^(postgres(ql)?|sqlite3?|file|:memory):|:[^/\\]*@|(^|\s)(host|password|dbname)\s*=|^-`)

// parseStore does not repeat text in an error, since text may have a password.
func parseStore(text string) (storeLocation, error) {
	text = strings.TrimSpace(text)
	switch u, err := url.Parse(text); {
	case text == "":
		return storeLocation{}, errors.New("the store is empty; give a file or a postgres:// URL")
	case !notAPath.MatchString(text):
		return storeLocation{path: text}, nil
	case !strings.HasPrefix(text, "postgres://") && !strings.HasPrefix(text, "postgresql://"):
		return storeLocation{}, errors.New("a store is the path of a file, or a URL such as postgres://user@host/database")
	case err != nil || strings.Contains(u.EscapedPath()+u.Fragment, "@") || u.User == nil && strings.Contains(u.RawQuery, "@") && u.Path == "":
		return storeLocation{}, errors.New("the store's URL is not valid; write a password's special characters as %2F and the like, or give it in PGPASSWORD")
	default:
		return storeLocation{url: u}, nil
	}
}

// String leaves out a password, and the parameters, which may have one too.
func (l storeLocation) String() string {
	if l.url == nil {
		return l.path
	}
	public := url.URL{Scheme: l.url.Scheme, Host: l.url.Host, Path: l.url.Path}
	if l.url.User != nil {
		public.User = url.User(l.url.User.Username())
	}
	return public.String()
}

// open sends no request. It makes a file only if create is true.
func (l storeLocation) open(create bool) (db *sql.DB, err error) {
	if l.url != nil {
		db, err = sql.Open("pgx", l.url.String())
	} else {
		db, err = l.openFile(create)
	}
	if err == nil {
		db.SetConnMaxLifetime(time.Minute) // a connection keeps to a file that was replaced, or a server that became a standby
	}
	return db, err
}

// sqliteSettings apply to a report too, which must be able to roll back what a killed writer has
// left. The cache holds a whole batch, so that readers wait only for its commit. Temporary
// files stay in memory, since a container may have no folder for them.
const sqliteSettings = "mode=rw&_pragma=busy_timeout(10000)&_pragma=cache_size(-32768)&_pragma=temp_store(memory)"

func (l storeLocation) openFile(create bool) (*sql.DB, error) {
	mode := os.O_RDONLY
	if create {
		mode = os.O_RDWR | os.O_CREATE
	}
	info, err := os.Stat(l.path)
	if err == nil && (!info.Mode().IsRegular() || info.Size() == 1) { // SQLite takes one byte for an empty database
		return nil, errors.New("it is not a SQLite file")
	}
	file, err := os.OpenFile(l.path, mode, 0o640)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	_ = file.Close() // nothing was written
	path, err := filepath.Abs(l.path)
	if err != nil {
		return nil, err
	}
	source := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: sqliteSettings}
	return sql.Open("sqlite", source.String())
}

// These are the errors of the two drivers.
type (
	sqliteError interface {
		error
		Code() int
	}
	postgresError interface {
		error
		SQLState() string
	}
)

// SQLite's result codes.
const sqliteBusy, sqliteReadOnly, sqliteCorrupt, sqliteCannotOpen, sqliteNotADatabase = 5, 8, 11, 14, 26

func sqliteCode(err error) int {
	if e, ok := errors.AsType[sqliteError](err); ok {
		return e.Code() & 0xff
	}
	return 0
}

// isFinal reports whether an error will stay until somebody changes the setup.
func isFinal(err error) bool {
	if e, ok := errors.AsType[postgresError](err); ok { // a wrong login, database or schema, or no privilege
		return slices.Contains([]string{"28000", "28P01", "3D000", "3F000", "42501"}, e.SQLState())
	}
	return errors.Is(err, usage.ErrRefused) || strings.Contains(err.Error(), unparsed) ||
		slices.Contains([]int{sqliteReadOnly, sqliteCorrupt, sqliteCannotOpen, sqliteNotADatabase}, sqliteCode(err))
}

// unparsed begins the error in which pgx repeats the whole URL.
const unparsed = "cannot parse `"

// explain names the store in an error, and says what the error means.
func (l storeLocation) explain(err error) error {
	text := err.Error()
	if e, ok := errors.AsType[postgresError](err); ok {
		text = e.Error() // without the other attempts to connect
	}
	switch code := sqliteCode(err); {
	case strings.Contains(text, unparsed):
		text = "the URL is not valid" + text[strings.LastIndex(text, "`: ")+1:]
	case errors.Is(err, context.DeadlineExceeded):
		text = "it does not answer, or is locked"
	case code == sqliteBusy:
		text = "another process keeps it locked: " + text
	case code == sqliteCorrupt:
		text = "it is damaged, and is left as it is; restore a backup: " + text
	case code == sqliteNotADatabase:
		text = "it is not a SQLite file, or is damaged, and is left as it is"
	}
	return fmt.Errorf("the store %s: %s", l, strings.Join(strings.Fields(text), " "))
}
