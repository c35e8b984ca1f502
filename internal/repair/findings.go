package repair

import (
	"fmt"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/audit"
	"github.com/binlog2kafka/binlog2kafka/internal/schema"
)

// addFindings gives a plan what the audit and its trial have shown.
func (r *parts) addFindings(p *Plan) {
	if r.mender == nil {
		if !r.isNew {
			p.caution("nothing before the connector's offset was compared with the topics, since " + r.unaudited)
		}
	} else {
		p.Audit, p.Healings = r.mender.lack.Report, r.trial.healings()
		p.Mismatches = r.untraced.Of(func(name schema.Name) bool { return r.captures(name) && r.mender.lack.End.Catalog.Has(name) })
		p.NewSchemas = r.setup.Schemas.Missing()
		r.cautionOfFindings(p, p.Audit)
	}
	if len(p.Healings) == 0 && (p.Hole == nil || p.Hole.Counts.Records == 0) {
		return
	} else if p.State == "" && r.target.Connector != nil {
		p.caution("without its URL the connector can't be stopped: it must be deleted, or its workers stopped, before you go on")
	} else if p.State == "" {
		p.caution("stop " + p.Connector + " before you go on, and leave it stopped until the repair has ended")
	}
	p.caution("consumers need isolation.level=read_committed, or they see the records of an interrupted try twice")
}

func (r *parts) cautionOfFindings(p *Plan, found *audit.Report) {
	caution := func(applies bool, format string, args ...any) {
		if applies {
			p.caution(fmt.Sprintf(format, args...))
		}
	}
	var doubted []string
	for _, t := range found.Topics {
		if r.mender.lack.Doubts(t.Topic) {
			doubted = append(doubted, t.Topic)
		}
	}
	caution(len(p.Healings) > 0, "each key gets its changes in order, but they come after newer changes of other keys, which a sink with foreign keys may refuse")
	caution(r.trial.hasLate, "events, rows with no key and transactions' frames come late, after newer ones of their topics")
	caution(doubted != nil, "most records of %s are not those that these settings make, so nothing behind the offset is sent there. "+
		"`binlog2kafka audit` shows them; if the settings were changed, start after that with --start-time", strings.Join(doubted, ", "))
	caution(found.Uncertain > 0, "%d changes are not sent, since their keys' records could be newer. To settle that, stop the writer, and add the files up to its offset", found.Uncertain)
	others := found.Differs + found.Unexpected + found.Overwritten
	caution(others > 0, "%d records differ from the log or are out of order, which `binlog2kafka audit` shows. --snapshot mends the rows that they have left wrong", others)
	caution(r.trial.unmendable > 0, "%d ghosts stay, since these settings make no record of a delete, or none that a row can be put into", r.trial.unmendable)
	caution(r.target.Connector == nil && found.Unsent > 0, "%d changes lie past the pipeline's checkpoint, and are left to `binlog2kafka run`", found.Unsent)
}
