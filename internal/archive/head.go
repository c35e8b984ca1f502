package archive

import (
	"context"
	"iter"
	"path"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// A Head is what a file's first two events say.
type Head struct {
	ServerID uint32
	Time     uint32 // when the file was opened, in Unix seconds
	Relay    bool
	// Previous is nil if the file doesn't say which GTIDs came before it.
	Previous *parser.GTIDSet
	Bare     bool // it has no second event yet

	afterStart bool // it is the first file since the server started
	sum        uint32
}

func headOf(format *parser.Event) Head {
	return Head{
		ServerID: format.ServerID, Time: format.Timestamp, Relay: format.Flags&parser.FlagRelayLog != 0,
		afterStart: format.Format.Created != 0, sum: format.Fingerprint(),
	}
}

func (a *Archive) head(ctx context.Context, file File) (Head, error) {
	opened, err := a.open(ctx, file)
	if err != nil {
		return Head{}, err
	}
	defer opened.close()
	format, err := opened.Next()
	if err != nil {
		return Head{}, parser.InFile(file.Name, err)
	}
	head := headOf(&format)
	second, err := opened.Next()
	if head.Bare = err != nil; isEnd(err) || IsCut(err) {
		return head, nil
	}
	if err == nil && !head.Relay {
		head.Previous, err = PreviousGTIDs(&second)
	}
	return head, parser.InFile(file.Name, err)
}

// PreviousGTIDs returns what an event says came before its file, or nil if it is of another type.
func PreviousGTIDs(e *parser.Event) (*parser.GTIDSet, error) {
	if e.Type != parser.EventPreviousGTIDs && e.Type != parser.EventGTIDList {
		return nil, nil
	}
	previous, err := e.PreviousGTIDs()
	return &previous, err
}

// A Sighting is what a file's head shows.
type Sighting struct {
	Head
	Name string
	Err  error // why it can't be opened
	Gap  error // between it and the file before
}

// Heads looks at the files from a place on, without reading them through.
func (a *Archive) Heads(ctx context.Context, from int) iter.Seq[Sighting] {
	return func(yield func(Sighting) bool) {
		var earlier Sighting
		for _, file := range a.Files[from:] {
			s := Sighting{Name: file.Name}
			if s.Head, s.Err = a.head(ctx, file); s.Err == nil && earlier.Name != "" {
				if gap := gapBetweenHeads(earlier.Name, &earlier.Head, s.Name, &s.Head); gap != nil {
					s.Gap = &parser.Error{File: s.Name, Offset: int64(len(parser.Magic)), Err: gap}
				}
			}
			if earlier = s; !yield(s) {
				return
			}
		}
	}
}

func gapBetweenHeads(from string, earlier *Head, to string, later *Head) error {
	if earlier.ServerID != later.ServerID || Series(path.Base(from)) != Series(path.Base(to)) || Number(to) < Number(from) {
		return nil // only reading can tell
	}
	if Number(to) > Number(from)+1 {
		return ErrGap.With("%s%s", missingFiles(Successor(from), to), missingGTIDs(nil, later.Previous))
	}
	if earlier.Previous != nil && later.Previous != nil {
		if extra := later.Previous.Lacks(earlier.Previous); !extra.IsEmpty() {
			return otherHistory(to, &extra)
		}
	}
	return nil
}
