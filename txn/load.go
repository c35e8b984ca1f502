package txn

import (
	"crypto/sha256"
	"hash"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// MaxLoadedFile is the most of a LOAD DATA's file that is held in memory.
const MaxLoadedFile = 16 << 20

// A LoadedFile is what a LOAD DATA statement has read.
type LoadedFile struct {
	Content []byte // nil if it is larger than MaxLoadedFile
	Size    int64
	sum     hash.Hash
}

// IsCut reports whether there is a file, and its content is not kept.
func (f *LoadedFile) IsCut() bool { return f != nil && f.Size > MaxLoadedFile }

// SHA256 returns the sum of all of the file.
func (f *LoadedFile) SHA256() []byte { return f.sum.Sum(nil) }

func (c *Context) addBlock(e *parser.Event) error {
	block, err := e.LoadBlock()
	if e.Type == parser.EventBeginLoadQuery || c.File == nil {
		c.File = &LoadedFile{sum: sha256.New()}
	}
	f := c.File
	f.sum.Write(block)
	if f.Size += int64(len(block)); f.IsCut() {
		f.Content = nil
	} else {
		f.Content = append(f.Content, block...)
	}
	return err
}

// loadBlock keeps a part of the file for the statement that follows it.
func (a *Assembler) loadBlock(e *parser.Event) error {
	block, err := e.LoadBlock()
	if err != nil {
		return err
	}
	if a.beginIfIdle(e); e.Type == parser.EventBeginLoadQuery {
		a.loaded = 0
	}
	if a.loaded <= MaxLoadedFile && a.loaded+int64(len(block)) > MaxLoadedFile {
		a.notify(LoadDataFile, e)
	}
	a.loaded += int64(len(block))
	return a.keep(e, nil)
}
