package schema

import (
	"maps"
	"slices"

	"github.com/binlog2kafka/binlog2kafka/txn"
)

// A dump that records no position may have been taken before or after any of the log's DDL. A moment is possible
// if the dump shows what the statements before it declare, and those after it can be applied to the dump.

// An Ambiguity is DDL that a dump fits both before and after, so that a table's rows have two readings.
type Ambiguity struct {
	Table Name
	At    txn.Position
}

// Date returns the statements that an undated dump must have the effect of, and what that leaves open.
func (h *History) Date(dump *Catalog) (inDump func(*txn.Header) bool, open []Ambiguity) {
	d := dating{History: h, dump: newEditor(dump, h.sessions.foldCase), declared: map[Name]claims{}, contradicted: map[Name]bool{}}
	d.restart(0)
	for i, s := range h.steps {
		d.apply(s)
		d.declare(s)
		switch {
		case len(d.contradicted) > 0 || len(d.misfitCopies) > 0:
		case d.isMisfit:
			d.restart(i + 1)
		default:
			d.extend(i + 1)
		}
	}
	if d.isMisfit { // it fits no moment, so it may be newer than all
		d.extend(len(h.steps))
	}
	earlier := map[txn.Position]bool{}
	for _, s := range h.steps[:d.earliest] {
		earlier[s.group.Position] = true
	}
	return func(group *txn.Header) bool { return earlier[group.Position] }, d.open
}

type dating struct {
	*History
	dump         *editor
	declared     map[Name]claims
	contradicted map[Name]bool

	// earliest and latest are the possible moments so far, in steps.
	earliest, latest int
	open             []Ambiguity
	// replayed is the dump with the steps since the earliest moment. isMisfit says that one of them didn't fit.
	replayed *editor
	isMisfit bool
	// misfitCopies are such tables that the dump lacks, like the shadow of an online schema change before its swap.
	misfitCopies map[Name]bool
}

func (d *dating) restart(moment int) {
	d.earliest, d.latest, d.open, d.isMisfit, d.misfitCopies = moment, moment, nil, false, map[Name]bool{}
	d.replayed = newEditor(d.dump.clone(), d.dump.foldCase)
}

// extend takes a later moment for possible too, and notes the tables whose rows then depend on the choice.
func (d *dating) extend(moment int) {
	for i := d.latest; i < moment; i++ {
		names := d.reshaped(d.steps[i])
		if !slices.ContainsFunc(names, d.dump.exists) {
			continue
		}
		for _, name := range names {
			if first, hasRows := d.unnamedRows[d.folded(name)]; hasRows && (first <= i || d.differs(name)) {
				d.open = append(d.open, Ambiguity{name, d.steps[i].group.Position})
			}
		}
	}
	d.latest = moment
}

// differs reports whether the two moments disagree about a table from here on too, as after a swap.
func (d *dating) differs(name Name) bool {
	dumped, _ := d.dump.table(name)
	replayed, _ := d.replayed.table(name)
	return dumped == nil || replayed == nil || !slices.EqualFunc(dumped.Columns, replayed.Columns, storedAlike)
}

// reshaped returns the tables whose records a step can change.
func (d *dating) reshaped(s step) []Name {
	switch ddl := s.statement.(type) {
	case *createTable:
		if ddl.ifNotExists && !s.tookEffect {
			return nil
		}
	case *changeDatabase:
		if ddl.drops && !ddl.creates {
			return d.dump.tablesIn(d.dump.clone(), ddl.name)
		}
	case *alterTable:
		c := ddl.changeOf(ddl.name)
		addsPrimaryKey := slices.ContainsFunc(ddl.addKeys, func(k keyChange) bool { return k.Name == primaryKey })
		changesSchema := d.ShowsDefaults && (len(c.NewDefaults) > 0 || c.Keys && d.lacksPrimaryKey(ddl.name))
		if len(c.Redefined)+len(c.Removed) == 0 && !ddl.convertTo.given && ddl.renameTo.Table == "" && !ddl.losesPrimaryKey() &&
			!addsPrimaryKey && !changesSchema {
			return nil
		}
	}
	return s.statement.tables()
}

func (d *dating) lacksPrimaryKey(name Name) bool {
	dumped, _ := d.dump.table(name)
	return dumped != nil && dumped.key(primaryKey) < 0
}

func (d *dating) apply(s step) {
	e := d.replayed
	create, creates := s.statement.(*createTable)
	e.tookEffect, e.misfit = s.tookEffect, creates && !create.ifNotExists && !create.orReplace && e.exists(create.name)
	s.statement.apply(e)
	d.isMisfit = d.isMisfit || e.misfit
	for _, name := range s.statement.tables() {
		if _, doubt := e.table(name); e.misfit && doubt != "" && !d.dump.exists(name) {
			d.misfitCopies[d.folded(name)] = true
		} else if doubt == "" {
			delete(d.misfitCopies, d.folded(name))
		}
	}
}

// declare adds a step's claims, and holds those of its tables against the dump.
func (d *dating) declare(s step) {
	move := func(from, to Name) {
		moved := d.declared[d.folded(from)]
		d.declared[d.folded(from)], d.declared[d.folded(to)] = isGone(), moved
	}
	names := s.statement.tables()
	switch ddl := s.statement.(type) {
	case *createTable:
		if !ddl.ifNotExists || s.tookEffect {
			d.declared[d.folded(ddl.name)] = ddl.claimsAfter(maps.Clone(d.declared[d.folded(ddl.like)]))
		} else {
			delete(d.declared[d.folded(ddl.name)], "")
		}
	case *alterTable:
		d.declared[d.folded(ddl.name)] = ddl.claimsAfter(d.declared[d.folded(ddl.name)])
		if ddl.renameTo.Table != "" {
			move(ddl.name, ddl.renameTo)
		}
		delete(d.declared, d.folded(ddl.copyTo))
	case *renameTables:
		for _, pair := range ddl.pairs {
			move(pair[0], pair[1])
		}
	case *unreadable:
		for _, name := range names {
			delete(d.declared, d.folded(name))
		}
	case *dropTables, *changeDatabase:
		names = d.reshaped(s)
		for _, name := range names {
			d.declared[d.folded(name)] = isGone()
		}
	}
	for _, name := range names {
		d.check(d.folded(name))
	}
}

// check believes nothing of a table that the dump lacks, since a dump can be of some tables.
func (d *dating) check(name Name) {
	delete(d.contradicted, name)
	dumped, _ := d.dump.table(name)
	for _, holds := range d.declared[name] {
		if dumped != nil && !holds(dumped) {
			d.contradicted[name] = true
		}
	}
}
