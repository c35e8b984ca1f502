package snapshot

import (
	"bytes"
	"regexp"
)

var (
	delimiterLine = regexp.MustCompile(`^DELIMITER +(\S+)`)
	hostLine      = regexp.MustCompile(`^-- Host: .*?Database: (.*?)\s*$`)
	sessionLine   = regexp.MustCompile(`(?i)^(?:/\*M?!\d* *)?(?:SET|USE)\b`)
	loadLine      = regexp.MustCompile(`(?i)^(?:/\*M?!\d* *)?LOAD +(?:DATA|XML)\b`)
	changeLine    = regexp.MustCompile(`(?i)^(?:UPDATE\s+` + quotedName + `(?:\.` + quotedName + `)?\s+SET|DELETE\s+FROM\b.*\bWHERE)\b`)
)

// otherLine takes a line that is no INSERT, or as much of it as comes before one.
func (r *sqlReader) otherLine() error {
	n, err := r.until(func(text []byte) int { return bytes.IndexByte(text, '\n') })
	if n++; n == 0 {
		n = len(r.unread)
	}
	switch {
	case err != nil:
		return err
	case !r.isInRoutine && bytes.Contains(r.unread[:n], []byte("\rINSERT ")):
		return r.fault(errUnreadable.With("its lines end in CR alone"))
	}
	isComment, delimiter := r.isInComment, delimiterLine.FindSubmatch(r.unread[:n])
	if !r.isInRoutine && delimiter == nil {
		n = r.firstPart(r.unread[:n])
	}
	line, isSQL := r.unread[:n], !isComment && !r.isInRoutine
	switch host := hostLine.FindSubmatch(line); {
	case delimiter != nil && !isComment:
		r.isInRoutine = string(delimiter[1]) != ";"
	case !isSQL:
	case loadLine.Match(line):
		return r.fault(errUnreadable.With("it loads them from other files, as mydumper's --load-data and --csv do"))
	case changeLine.Match(line):
		return r.fault(errUnreadable.With("it changes them afterwards, with UPDATE or DELETE"))
	case sessionLine.Match(line):
		r.session.run(string(r.inUTF8(line)))
		r.quoting = quotingOf(&r.session.Section)
	case host != nil && r.session.Database == "":
		r.session.Database = string(host[1])
	}
	if r.head = nil; r.onLine != nil {
		err = r.onLine(line, r.session.Database)
	}
	r.take(n)
	return err
}

// firstPart returns the length of a line up to where another statement can begin: after a semicolon, or after a comment in front.
func (r *sqlReader) firstPart(line []byte) int {
	at := 0
	if r.isInComment {
		end := bytes.Index(line, []byte("*/"))
		if r.isInComment = end < 0; r.isInComment {
			return len(line)
		}
		return withBlankRest(line, end+len("*/"))
	}
	for at < len(line) {
		switch rest := line[at:]; {
		case rest[0] == ';':
			return withBlankRest(line, at+1)
		case rest[0] == '#', bytes.HasPrefix(rest, []byte("--")) && (len(rest) == 2 || rest[2] <= ' '):
			return len(line)
		case rest[0] == '`':
			at += bytes.IndexByte(rest[1:], '`') + 2
		case rest[0] == '\'', rest[0] == '"':
			n := plainQuoting.stringLength(rest)
			if n < 0 {
				return len(line)
			}
			at += n
		case rest[0] == '/':
			n := commentLength(rest)
			if n < 0 {
				r.isInComment = true
				return len(line)
			} else if n > 0 && at == 0 {
				return withBlankRest(line, n)
			}
			at += max(n, 1)
		default:
			at++
		}
	}
	return len(line)
}

func withBlankRest(line []byte, n int) int {
	if len(bytes.TrimSpace(line[n:])) == 0 {
		return len(line)
	}
	return n
}
