package schema

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// maxStatementBytes bounds what is kept of a statement that isn't data.
const maxStatementBytes = 64 << 20

// A script cuts a dump into statements as it streams by, and keeps nothing of
// its data. It also takes what the mysql client prints for SHOW CREATE TABLE.
type script struct {
	onStatement func(text []byte, line int) error
	onComment   func(text []byte)
	// Text in these character sets has bytes that look like backslashes, so data is cut by lines.
	dataByLines bool

	delimiter []byte
	line      int

	text      []byte
	startLine int // zero between statements
	isData    bool
	quote     byte
	escaped   bool
	inComment bool
}

var (
	// clientChrome is what the client prints around a definition.
	clientChrome = regexp.MustCompile("^\\s*(\\*{5,}|\\+-{2,}|\\| +(Table|Database) +\\||(Table|Database)(: |\tCreate )|\\d+ rows? in set|Database changed|Query OK|```)")
	clientPrompt = regexp.MustCompile(`^\s*(?:mysql|MySQL \[.*?\]|MariaDB \[.*?\])> *(?i:(use +[^;\s]+))?`)
	// definitionStart matches in the client's vertical, boxed and tab-separated output, and with nothing in front.
	definitionStart = regexp.MustCompile(`^\s*(Create (?:Table|Database): |\|[^|]*\| *|[^\t]+\t)?((?i:CREATE +(?:TABLE|DATABASE|SEQUENCE))\b)`)
	newDelimiter    = regexp.MustCompile(`^\s*(?i:DELIMITER) +(\S+)`)
	batchEscapes    = strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\0`, "\x00", `\\`, `\`)
)

func (s *script) read(source io.Reader) error {
	s.delimiter = []byte(";")
	lines := bufio.NewReaderSize(source, 256<<10)
	for atLineStart := true; ; {
		piece, readErr := lines.ReadSlice('\n')
		if readErr != nil && !errors.Is(readErr, io.EOF) && !errors.Is(readErr, bufio.ErrBufferFull) {
			return readErr
		}
		var err error
		if atLineStart {
			s.line++
			piece, err = s.beginLine(piece)
		}
		if err == nil {
			err = s.scan(piece)
		}
		switch atLineStart = readErr == nil; {
		case err != nil:
			return err
		case !errors.Is(readErr, io.EOF):
		case s.quote != 0 || s.inComment:
			return errDump.With("it ends inside a quote or a comment, in the statement that begins on line %d: it may be cut short", s.startLine)
		default:
			return s.end()
		}
	}
}

// beginLine handles what only counts at the start of a line, and returns the rest.
func (s *script) beginLine(line []byte) ([]byte, error) {
	if s.quote != 0 || s.inComment || s.isData || isData(line) || len(line) == 0 {
		return line, nil
	}
	if first := line[0]; first == ' ' && bytes.HasPrefix(line, []byte("  `")) { // a column: spare it the patterns
		return line, nil
	}
	if match := newDelimiter.FindSubmatch(line); match != nil && s.startLine == 0 {
		s.delimiter = bytes.Clone(match[1])
		return nil, nil
	}
	if string(s.delimiter) != ";" {
		return line, nil
	}
	if match := clientPrompt.FindSubmatch(line); match != nil {
		return append(bytes.Clone(match[1]), ';'), s.end()
	}
	if clientChrome.Match(line) {
		return nil, s.end()
	}
	match := definitionStart.FindSubmatchIndex(line)
	if match == nil {
		return line, nil
	}
	definition := line[match[4]:]
	if match[2] >= 0 && line[match[3]-1] == '\t' && bytes.Contains(definition, []byte(`(\n`)) {
		definition = []byte(batchEscapes.Replace(string(definition)))
	}
	return definition, s.end()
}

func isData(text []byte) bool {
	return len(text) > 7 && (bytes.EqualFold(text[:7], []byte("INSERT ")) || bytes.EqualFold(text[:7], []byte("REPLACE")))
}

func (s *script) scan(piece []byte) error {
	for len(piece) > 0 {
		if s.isData && s.dataByLines {
			if bytes.HasSuffix(bytes.TrimRight(piece, "\r\n"), []byte(");")) && piece[len(piece)-1] == '\n' {
				return s.end()
			}
			return nil
		}
		n, isDelimiter := s.step(piece)
		if isDelimiter {
			if err := s.end(); err != nil {
				return err
			}
		} else if !s.isData {
			if s.text = append(s.text, piece[:n]...); len(s.text) > maxStatementBytes {
				return errDump.With("the statement on line %d is over %d bytes", s.startLine, maxStatementBytes)
			}
		}
		piece = piece[n:]
	}
	return nil
}

// step takes some bytes of a piece, at least one.
func (s *script) step(piece []byte) (n int, isDelimiter bool) {
	switch first := piece[0]; {
	case s.quote != 0:
		return s.stepInQuote(piece), false
	case s.inComment:
		end := bytes.Index(piece, []byte("*/"))
		if s.inComment = end < 0; s.inComment {
			return len(piece), false
		}
		return end + 2, false
	case first == s.delimiter[0] && bytes.HasPrefix(piece, s.delimiter):
		return len(s.delimiter), true
	case first == '#' || first == '-' && bytes.HasPrefix(piece, []byte("--")) && (len(piece) == 2 || piece[2] <= ' '):
		s.onComment(piece)
		return len(piece), false
	case first == '/' && isPlainComment(piece):
		s.inComment = true
		return 2, false
	case first <= ' ':
		return 1, false
	case s.startLine == 0:
		s.startLine, s.isData = s.line, isData(piece)
	}
	if first := piece[0]; first == '\'' || first == '"' || first == '`' {
		s.quote = first
		return 1, false
	}
	for n = 1; n < len(piece) && !mayMatter[piece[n]] && piece[n] != s.delimiter[0]; {
		n++
	}
	return n, false
}

var mayMatter = [256]bool{'\'': true, '"': true, '`': true, '#': true, '-': true, '/': true}

func isPlainComment(text []byte) bool {
	rest, isComment := bytes.CutPrefix(text, []byte("/*"))
	return isComment && (!bytes.HasPrefix(bytes.TrimPrefix(rest, []byte("M")), []byte("!")) || bytes.HasPrefix(rest, []byte(`M!999999\-`)))
}

func (s *script) stepInQuote(piece []byte) int {
	for i, b := range piece {
		switch {
		case s.escaped:
			s.escaped = false
		case b == '\\' && s.quote != '`':
			s.escaped = true
		case b == s.quote:
			s.quote = 0
			return i + 1
		}
	}
	return len(piece)
}

func (s *script) end() (err error) {
	if text := bytes.Trim(s.text, " |\t\r\n"); len(text) > 0 && !s.isData {
		if err = s.onStatement(text, s.startLine); err != nil {
			err = fmt.Errorf("line %d: %w", s.startLine, err)
		}
	}
	s.text, s.startLine, s.isData = s.text[:0], 0, false
	return err
}
