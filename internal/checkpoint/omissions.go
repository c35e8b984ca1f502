package checkpoint

import "slices"

// Omissions are what a pipeline has passed without publishing it. They only grow, so states share them.
type Omissions struct {
	Tables     []string `json:"tables,omitempty"` // that the filter left out
	MoreTables bool     `json:"more_tables,omitempty"`
	Reasons    []string `json:"reasons,omitempty"`
}

// ReasonReset is the one reason that no notice has.
const ReasonReset = "reset"

// AddTable keeps the first few.
func (o *Omissions) AddTable(name string) {
	const most = 20
	switch {
	case slices.Contains(o.Tables, name):
	case len(o.Tables) == most:
		o.MoreTables = true
	default:
		o.Tables = append(slices.Clip(o.Tables), name)
	}
}

func (o *Omissions) add(more *Omissions) {
	for _, name := range more.Tables {
		o.AddTable(name)
	}
	for _, reason := range more.Reasons {
		o.AddReason(reason)
	}
	o.MoreTables = o.MoreTables || more.MoreTables
}

// AddReason notes why changes can be missing.
func (o *Omissions) AddReason(reason string) {
	if !slices.Contains(o.Reasons, reason) {
		o.Reasons = append(slices.Clip(o.Reasons), reason)
	}
}
