package query

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
)

func (st *statement) selection(ctx context.Context) (r Result) {
	if st.readsRows() {
		st.fail(ErrNoRows)
	}
	var items []expression
	for len(items) == 0 || st.Accept(",") {
		before := st.Lexer
		items = append(items, st.expression(ctx))
		name := st.Since(&before)
		if st.Accept("AS") || st.Peek().IsName() && !slices.ContainsFunc([]string{"FROM", "WHERE", "LIMIT"}, st.Peek().Is) {
			name = st.name()
		}
		r.Columns = append(r.Columns, name)
	}
	from := Result{Rows: [][]Value{nil}}
	if st.Accept("FROM") && !st.Accept("DUAL") {
		st.fail(ErrUnknown)
	}
	for _, row := range st.narrow(ctx, from).Rows {
		cells := make([]Value, len(items))
		for i, item := range items {
			cells[i] = item(from.Columns, row)
		}
		r.Rows = append(r.Rows, cells)
	}
	return r
}

// readsRows looks ahead, so that such a query gets the refusal that says why.
func (st *statement) readsRows() bool {
	for ahead := st.Lexer; ahead.Peek().Kind != sqltext.End && !ahead.Peek().Is(";"); {
		if ahead.Next().Is("FROM") && !ahead.Peek().Is("DUAL") {
			return !strings.HasSuffix(strings.ToLower(ahead.Peek().Text), "_schema")
		}
	}
	return false
}

// narrow reads what may end a SELECT or a SHOW. A LIKE is for the first column.
func (st *statement) narrow(ctx context.Context, r Result) Result {
	switch {
	case st.Accept("LIKE") && len(r.Columns) > 0:
		matches := st.pattern()
		r.Rows = slices.DeleteFunc(r.Rows, func(row []Value) bool { return !matches(row[0].String) })
	case st.Accept("WHERE"):
		holds := st.expression(ctx)
		r.Rows = slices.DeleteFunc(r.Rows, func(row []Value) bool { return !isTrue(holds(r.Columns, row)) })
	}
	if st.Accept("LIMIT") {
		most, err := strconv.ParseUint(st.Next().Text, 10, 31)
		if r.Rows = r.Rows[:min(len(r.Rows), int(most))]; err != nil {
			st.fail(ErrUnknown)
		}
	}
	return r
}
