package exporter

import (
	"fmt"
	"slices"
	"strings"
)

// omissions are what a pipeline has passed without publishing it. They are a stored format, and only grow, so states share them.
type omissions struct {
	Tables     []string `json:"tables,omitempty"` // that the filter left out
	MoreTables bool     `json:"more_tables,omitempty"`
	Reasons    []string `json:"reasons,omitempty"`
}

const (
	mostOmittedTables = 20
	// reasonReset is the one reason that no notice has.
	reasonReset = "reset"
)

// losses has the reasons for which changes can be missing.
var losses = map[string]string{
	noticeGap.reason:        "the replay went past a gap in the archive",
	noticeStatement.reason:  "DML that was logged as a statement was dropped",
	noticeUnprepared.reason: "an XA transaction was committed whose rows are not in the archive",
	noticeUndone.reason:     "a rolled-back statement was dropped, which may have changed a MyISAM table",
	reasonReset:             "`binlog2kafka reset --to` moved the checkpoint forward",
}

func (o *omissions) addTable(name string) {
	switch {
	case slices.Contains(o.Tables, name):
	case len(o.Tables) == mostOmittedTables:
		o.MoreTables = true
	default:
		o.Tables = append(slices.Clip(o.Tables), name)
	}
}

func (o *omissions) addReason(reason string) {
	if losses[reason] != "" && !slices.Contains(o.Reasons, reason) {
		o.Reasons = append(slices.Clip(o.Reasons), reason)
	}
}

// omissionCautions says what the topics lack before the offset that is handed back.
func (s *state) omissionCautions() (cautions []string) {
	tables := s.Job.describe("filter.include", "filter.exclude")
	switch omitted := strings.Join(s.Omitted.Tables, ", "); {
	case omitted != "":
		if s.Omitted.MoreTables {
			omitted += " and more tables"
		}
		cautions = append(cautions, fmt.Sprintf("the filter (%s) left out the rows of %s. If the connector captures those, it will never send them", tables, omitted))
	case tables != "":
		cautions = append(cautions, fmt.Sprintf("only the tables that the filter (%s) keeps were replayed: it must keep all that the connector captures", tables))
	}
	for _, pattern := range s.Unmatched {
		cautions = append(cautions, fmt.Sprintf("filter.include has '%s', which has matched no table", pattern))
	}
	if columns := s.Job.describe("filter.columns.drop", "filter.columns.mask", "filter.columns.hash"); columns != "" {
		cautions = append(cautions, fmt.Sprintf("columns were filtered (%s)", columns))
	}
	for _, reason := range s.Omitted.Reasons {
		cautions = append(cautions, losses[reason]+", so the topics may lack changes that the connector will never send")
	}
	return cautions
}
