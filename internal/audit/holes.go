package audit

import (
	"slices"

	"github.com/binlog2kafka/binlog2kafka/internal/compare"
	"github.com/binlog2kafka/binlog2kafka/internal/kafka"
)

// mostHoles keeps a report readable where every other record is lost.
const mostHoles = 1000

// holes joins the changes that the topics lack, which it is given in the log's order.
//
// A change joins its topic's open hole, or else the latest if nothing was present since. A hole ends when one of its partitions gets a change.
type holes struct {
	all  []*Hole
	more int64

	byTopic     map[string]*openHole
	byPartition map[kafka.Partition]*openHole
	latest      *openHole
}

type openHole struct {
	Hole
	isEnded, isListed bool
	isCounted         bool // with a finding
}

func (h *holes) takePresent(v *compare.Verdict) {
	if h.latest = nil; len(h.byPartition) > 0 && h.byPartition[v.Partition] != nil {
		h.byPartition[v.Partition].isEnded = true
		delete(h.byPartition, v.Partition)
	}
}

func (h *holes) takeAbsent(v *compare.Verdict) {
	if h.byTopic == nil {
		h.byTopic, h.byPartition = map[string]*openHole{}, map[kafka.Partition]*openHole{}
	}
	hole := h.byTopic[v.Partition.Topic]
	if hole == nil || hole.isEnded {
		if hole = h.latest; hole == nil {
			hole = &openHole{Hole: Hole{First: pointOf(v)}}
		}
		hole.Topics = append(hole.Topics, v.Partition.Topic)
	}
	h.latest, h.byTopic[v.Partition.Topic], h.byPartition[v.Partition], hole.Last = hole, hole, hole, pointOf(v)
	switch v.Class {
	case compare.Missing:
		hole.Missing++
	case compare.Uncertain:
		hole.Uncertain++
	default:
		hole.Superseded++
	}
	h.list(hole)
}

// list gives a hole with a finding the place of one with none, once there is no more room.
func (h *holes) list(hole *openHole) {
	hasFinding := hole.Missing+hole.Uncertain > 0
	switch isNew := hole.Missing+hole.Uncertain+hole.Superseded == 1; {
	case hole.isListed || !isNew && (!hasFinding || hole.isCounted):
		return
	case isNew && len(h.all) == mostHoles:
		h.more++
	}
	if hole.isCounted = hasFinding; len(h.all) == mostHoles && hasFinding {
		if at := slices.IndexFunc(h.all, func(other *Hole) bool { return other.Missing+other.Uncertain == 0 }); at >= 0 {
			h.all = slices.Delete(h.all, at, at+1)
		}
	}
	if hole.isListed = len(h.all) < mostHoles; hole.isListed {
		h.all = append(h.all, &hole.Hole)
	}
}
