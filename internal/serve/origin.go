package serve

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/checkpoint"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
	"github.com/binlog2kafka/binlog2kafka/internal/serve/query"
	"github.com/binlog2kafka/binlog2kafka/internal/setup"
	"github.com/binlog2kafka/binlog2kafka/internal/source/binlog"
	"github.com/binlog2kafka/binlog2kafka/internal/takeover"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

// An origin is what the archive says of its server, and a [query.Source].
type origin struct {
	settings *config.Config
	kill     func(session uint32) bool
	facts    atomic.Pointer[query.Facts]

	lock   sync.Mutex // for these
	log    *binlog.Log
	end    checkpoint.State
	traits traits
	asked  time.Time

	tablesLock sync.Mutex // which is held for long, while all of the log's DDL is read
	tables     *checkpoint.State
	tablesAt   binlog.Bounds
}

func newOrigin(ctx context.Context, s *setup.Setup, kill func(uint32) bool) (*origin, error) {
	r, err := s.Open(ctx, config.NeedPaths, takeover.Saved{})
	if err != nil {
		return nil, err
	} else if r.Log.Files.IsStdin() {
		return nil, config.Errorf("serve can't read standard input, because each client reads the log from a place of its own: save it to a file")
	}
	o := &origin{settings: &s.Config, kill: kill, log: r.Log}
	if err := o.log.Await(ctx, func() error { return o.survey(ctx) }); err != nil {
		return nil, err
	}
	if given := s.Config.Serve.TablesAt; given != "" {
		at, err := o.log.Resolve("serve.tables_at", given)
		if o.tablesAt = binlog.UpTo(at); err != nil {
			return nil, err
		}
	}
	catalog, err := r.Predecessor.Tables(ctx, checkpoint.State{})
	o.tables = &checkpoint.State{Catalog: catalog}
	return o, err
}

func (o *origin) Kill(session uint32) bool { return o.kill(session) }

// nextFile returns what the last file calls the one after it, if it is closed.
func (o *origin) nextFile() string {
	o.lock.Lock()
	defer o.lock.Unlock()
	return o.end.After.NextFile
}

// last doesn't look at the archive again.
func (o *origin) last() *query.Facts { return o.facts.Load() }

// Facts looks again at an archive that is followed, as often as a dump does.
func (o *origin) Facts(ctx context.Context) (*query.Facts, error) {
	if !o.settings.Source.Follow {
		return o.last(), nil
	}
	o.lock.Lock()
	defer o.lock.Unlock()
	if time.Since(o.asked) < o.settings.Source.PollInterval {
		return o.last(), nil
	}
	err := o.log.Files.Relist(ctx)
	if err == nil && len(o.log.Files.Files) == 0 {
		err = errEmptied
	} else if err == nil {
		err = o.survey(ctx)
	}
	o.asked = time.Now()
	return o.last(), err
}

var errEmptied = errors.New("the archive has lost all its files")

// fork returns the log as it is now, for another goroutine to read.
func (o *origin) fork(ctx context.Context) (*binlog.Log, error) {
	if _, err := o.Facts(ctx); err != nil {
		return nil, err
	}
	o.lock.Lock()
	defer o.lock.Unlock()
	if len(o.log.Files.Files) == 0 {
		return nil, errEmptied
	}
	return o.log.Fork(), nil
}

// survey finds where the log ends, as far as it is whole.
func (o *origin) survey(ctx context.Context) error {
	files := o.log.Files
	first, err := files.HeadAt(ctx, 0)
	if err != nil {
		return err
	} else if first.Relay {
		return config.Errorf("%s is a relay log, whose events have another server's positions than its own. Serve that server's binlogs", files.Files[0].Path)
	}
	if !o.traits.hasRows {
		if err := o.traits.read(ctx, o.log); err != nil {
			return err
		}
	}
	from := o.end
	if files.Index(from.After.File) != len(files.Files)-1 {
		from = checkpoint.State{}
	}
	last := len(files.Files) - 1
	if head, err := files.HeadAt(ctx, last); last > 0 && (err != nil || head.Bare) { // it doesn't say what came before it
		last--
	}
	if o.end, err = skim(ctx, o.log, from, binlog.ReadOptions{FirstFile: last}); err == nil {
		o.facts.Store(o.factsOf(first.Previous))
	}
	return err
}

// skim follows no DDL, and goes past damage, which a dump reports when it gets there.
func skim(ctx context.Context, log *binlog.Log, from checkpoint.State, how binlog.ReadOptions) (checkpoint.State, error) {
	how.Survives = func(error) bool { return true }
	if how.Catalog == nil {
		how.Catalog = binlog.OnDDL(func(*txn.Header, *txn.Statement) {})
	}
	return log.Skim(ctx, from, how, nil)
}

func (o *origin) factsOf(purged *parser.GTIDSet) *query.Facts {
	f := &query.Facts{End: config.Position{File: path.Base(o.end.After.File), Offset: o.end.After.Offset}, MariaDB: o.traits.format.MariaDB}
	for _, file := range o.log.Files.Files {
		f.Files = append(f.Files, config.Position{File: path.Base(file.Name), Offset: file.Size})
	}
	f.Variables = o.traits.variables(cmp.Or(purged, new(parser.GTIDSet)), &o.end.History)
	f.Variables["lower_case_table_names"] = strconv.Itoa(o.settings.Source.LowerCaseTableNames)
	for name, value := range o.settings.Serve.Variables {
		f.Variables[strings.ToLower(name)] = value
	}
	return f
}

// Tables reads the log's DDL when it is first asked, since most clients never do.
func (o *origin) Tables(ctx context.Context) (_ *schema.Catalog, areAll bool, _ error) {
	o.tablesLock.Lock()
	defer o.tablesLock.Unlock()
	log, err := o.fork(ctx)
	if err != nil {
		return nil, false, err
	}
	if !o.tables.IsInLog() || o.settings.Source.Follow {
		end, err := log.Skim(ctx, *o.tables, binlog.ReadOptions{Bounds: o.tablesAt, Survives: log.IsCutEnd}, nil)
		if err != nil {
			return nil, false, err
		}
		o.tables = &end
	}
	return o.tables.Catalog, len(o.settings.Source.Schema) > 0, nil
}

func (o *origin) GTIDsAt(ctx context.Context, at config.Position) (*parser.GTIDSet, error) {
	log, err := o.fork(ctx)
	if err != nil {
		return nil, err
	}
	at.File, _ = log.Files.Resolve(at.File)
	index, before := log.Files.Index(at.File), (*parser.GTIDSet)(nil)
	if index < 0 {
		return nil, nil
	}
	end, err := skim(ctx, log, checkpoint.State{}, binlog.ReadOptions{FirstFile: index, StopsBefore: func(t *txn.Header) bool {
		return log.Reaches(config.Position(t.Position), at)
	}})
	if err == nil && log.Reaches(end.Position(), at) {
		before = &end.All
	}
	return before, err
}
