package checkpoint

import (
	"slices"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
)

// The states that a run or a reset begins with. Each of these returns a changed copy.

// AsStart makes a state, which may be at a connector's offset, the first of a job.
func (s State) AsStart(job Job, settings *config.Config, firstFile string) State {
	s.Job, s.Unmatched, s.FirstFile, s.WorthKeeping = job, settings.Filter.Include, firstFile, false
	return s.WithSchema(settings.Source.Schema...)
}

// WithSchema puts some names before those of where the table definitions are from.
func (s State) WithSchema(names ...string) State {
	s.Schema = slices.Concat(names, s.Schema)
	return s
}

// Resumed returns the state of a run whose source has been opened here, and has this mark.
func (s State) Resumed(job Job, at *Mark) State {
	s.Job = job
	s.moveTo(at)
	return s
}

// WithTakeover replaces what is known of a connector.
func (s State) WithTakeover(known Takeover) State {
	s.Takeover = known
	return s
}

// WithoutPartial returns the state before the transaction that is published in part.
func (s State) WithoutPartial() State {
	s.Partial = nil
	return s
}

// Redefined replaces the definitions of some tables.
func (s State) Redefined(replacements *schema.Catalog) State {
	waiting := s.Undecided
	s.Catalog, s.Undecided = s.Catalog.With(replacements), XAList{}
	for _, old := range waiting.All {
		xa := *old
		xa.Tables = xa.Tables.With(replacements)
		s.Undecided, _ = s.Undecided.With(&xa)
	}
	return s
}

// Rewound returns a job's first state with what an old one knows of its connector, and with the DDL that is still to be kept.
func (s State) Rewound(old *State, isLater func(DDL) bool) State {
	s.DDL, s.Recorded, s.Executed = slices.DeleteFunc(slices.Clone(old.DDL), isLater), old.Recorded, old.Executed
	return s
}

// InPlaceOf returns a state that was found by reading as the checkpoint after an old one. isLoss says that it skips changes.
func (s State) InPlaceOf(old *State, isLoss bool) State {
	s.Job, s.Started, s.Overlap, s.Ended, s.Unmatched, s.Omitted = old.Job, true, nil, "", old.Unmatched, old.Omitted
	if isLoss {
		s.Omitted.AddReason(ReasonReset)
	}
	return s
}

// Refiltered makes another job's filter the state's. selects says which tables that filter keeps.
func (s State) Refiltered(job Job, selects func(database, table string) bool) (State, error) {
	matched := func(pattern string) bool {
		return slices.Contains(s.Job.patterns("filter.include"), pattern) && !slices.Contains(s.Unmatched, pattern)
	}
	err := s.checkCounts(job, selects)
	s.Job, s.Unmatched = s.Job.with("filter.", job), slices.DeleteFunc(job.patterns("filter.include"), matched)
	return s, err
}
