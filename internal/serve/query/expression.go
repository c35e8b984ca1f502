package query

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
)

// An expression is worked out for a row of some columns, which may be none.
type expression func(columns []string, row []Value) Value

func constant(v Value) expression { return func([]string, []Value) Value { return v } }

func truth(holds bool) Value { return text(map[bool]string{true: "1", false: "0"}[holds]) }

func isTrue(v Value) bool {
	n, err := strconv.ParseFloat(v.String, 64)
	return err == nil && n != 0
}

// A statement may have so many terms, so deeply nested, and so many bytes of variables.
const mostTerms, mostDepth, mostBytes = 1024, 32, 2 << 20

func (st *statement) expression(ctx context.Context) expression {
	if st.depth++; st.depth > mostDepth {
		st.fail(errTooMuch)
	}
	defer func() { st.depth-- }()
	return st.joined("OR", true, func() expression {
		return st.joined("AND", false, func() expression { return st.comparison(ctx) })
	})
}

// joined reads parts between a word. One that has some truth decides them all.
func (st *statement) joined(word string, decides bool, part func() expression) expression {
	parts := []expression{part()}
	for st.Accept(word) {
		parts = append(parts, part())
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return func(columns []string, row []Value) Value {
		return truth(decides == slices.ContainsFunc(parts, func(e expression) bool { return isTrue(e(columns, row)) == decides }))
	}
}

func (st *statement) comparison(ctx context.Context) expression {
	left, isNegated := st.term(ctx), st.Accept("NOT")
	var others []expression
	switch {
	case st.Accept("LIKE"):
		matches := st.pattern()
		return func(columns []string, row []Value) Value {
			return truth(matches(left(columns, row).String) != isNegated)
		}
	case st.Accept("IN", "("):
		others = st.list(ctx)
	case isNegated:
		st.fail(ErrUnknown)
	case st.Accept("!", "="), st.Accept("<", ">"):
		others, isNegated = []expression{st.term(ctx)}, true
	case st.Accept("="):
		others = []expression{st.term(ctx)}
	default:
		return left
	}
	return func(columns []string, row []Value) Value {
		own := left(columns, row)
		if !own.Valid {
			return own
		}
		return truth(slices.ContainsFunc(others, func(e expression) bool { return strings.EqualFold(own.String, e(columns, row).String) }) != isNegated)
	}
}

// list reads up to a closing bracket.
func (st *statement) list(ctx context.Context) (all []expression) {
	for st.err == nil && !st.Accept(")") {
		if len(all) > 0 {
			st.expect(",")
		}
		all = append(all, st.expression(ctx))
	}
	return all
}

var likeParts = regexp.MustCompile(`(?s)\\?.`)

func (st *statement) pattern() func(string) bool {
	const longest = 256
	token := st.Next()
	if token.Kind != sqltext.String || len(token.Text) > longest {
		st.fail(ErrUnknown)
		token.Text = ""
	}
	// All of it is quoted, so it compiles.
	return regexp.MustCompile("(?is)^" + likeParts.ReplaceAllStringFunc(strings.ToValidUTF8(token.Text, "_"), func(part string) string {
		return cmp.Or(map[string]string{"%": ".*", "_": ".", `\`: `\\`}[part], regexp.QuoteMeta(strings.TrimPrefix(part, `\`)))
	}) + "$").MatchString
}

func (st *statement) term(ctx context.Context) expression {
	if st.terms++; st.terms > mostTerms {
		st.fail(errTooMuch)
	}
	switch token := st.Next(); {
	case token.Kind == sqltext.String, token.Kind == sqltext.Number:
		return constant(text(token.Text))
	case token.Is("-") && st.Peek().Kind == sqltext.Number:
		return constant(text("-" + st.Next().Text))
	case token.Is("@"):
		return constant(st.variable())
	case token.Is("("):
		inner := st.expression(ctx)
		st.expect(")")
		return inner
	case token.Is("NULL"):
	case token.Is("TRUE"), token.Is("FALSE"):
		return constant(truth(token.Is("TRUE")))
	case token.Kind == sqltext.Word && st.Accept("("):
		return constant(st.call(ctx, token.Keyword(), st.list(ctx)))
	case token.Is("CURRENT_USER"), token.Is("CURRENT_TIMESTAMP"):
		return constant(st.call(ctx, token.Keyword(), nil))
	case token.IsName():
		return st.column(token.Text)
	default:
		st.fail(ErrUnknown)
	}
	return constant(Value{})
}

func (st *statement) column(name string) expression {
	return func(columns []string, row []Value) Value {
		at := slices.IndexFunc(columns, func(column string) bool { return strings.EqualFold(column, name) })
		if at < 0 {
			st.fail(ErrUnknown)
			return Value{}
		}
		return row[at]
	}
}
