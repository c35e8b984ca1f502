package transaction

import (
	"encoding/base64"
	"fmt"

	"github.com/binlog2kafka/binlog2kafka/internal/format/value"
	"github.com/binlog2kafka/binlog2kafka/internal/jsontext"
	"github.com/binlog2kafka/binlog2kafka/parser"
	"github.com/binlog2kafka/binlog2kafka/txn"
)

func (f *transactionFormat) appendStatement(dst []byte, s *value.Scratch, statement *txn.Statement) []byte {
	op := "ddl"
	if statement.DML {
		op = "statement"
	}
	dst = jsontext.AppendName(append(dst, `{"op":"`+op+`","db":`...), statement.Database)
	dst = append(dst, `,"sql":`...)
	if statement.Withheld != "" {
		dst = jsontext.AppendName(dst, statement.Withheld)
	} else {
		dst = jsontext.AppendName(dst, statement.SQL)
		if statement.Original != nil {
			dst = append(base64.StdEncoding.AppendEncode(append(dst, `,"sql_base64":"`...), statement.Original), '"')
		}
		if !statement.Context.IsZero() {
			dst = f.appendContext(append(dst, `,"context":`...), s, &statement.Context)
		}
		if file := statement.Context.File; f.omitsFile(statement) {
			dst = fmt.Appendf(dst, `,"loaded_file":`+omittedFormat, file.Size, file.SHA256())
		} else if file != nil {
			dst = append(base64.StdEncoding.AppendEncode(append(dst, `,"loaded_file":{"base64":"`...), file.Content), `"}`...)
		}
	}
	if statement.ErrorCode != 0 {
		dst = jsontext.AppendUint(append(dst, `,"error_code":`...), uint64(statement.ErrorCode))
	}
	return append(dst, '}')
}

// omitsFile reports whether the content of a LOAD DATA's file is left out.
func (f *transactionFormat) omitsFile(statement *txn.Statement) bool {
	file, room := statement.Context.File, f.options.OmitAbove-2*recordFrame-2*len(statement.SQL)
	return file.IsCut() || file != nil && f.options.OmitAbove > 0 && base64.StdEncoding.EncodedLen(len(file.Content)) > room
}

func (f *transactionFormat) appendContext(dst []byte, s *value.Scratch, context *txn.Context) []byte {
	dst = append(dst, '{')
	number := func(name string, n *uint64) {
		if n != nil {
			dst = append(f.appendUint64(append(dst, `"`+name+`":`...), *n), ',')
		}
	}
	number("insert_id", context.InsertID)
	number("last_insert_id", context.LastInsertID)
	if context.Rand != nil {
		number("rand_seed1", &context.Rand.Seed1)
		number("rand_seed2", &context.Rand.Seed2)
	}
	if len(context.Variables) > 0 {
		dst = append(dst, `"variables":{`...)
		for _, variable := range context.Variables {
			col := value.NewColumn(&variable.Column)
			f.PlanColumn(col)
			dst = append(jsontext.AppendName(dst, variable.Column.Name), ':')
			dst = append(s.AppendCell(dst, col, &parser.Cell{Null: variable.Null, Data: variable.Data}, nil), ',')
		}
		dst = jsontext.Close(dst, '}')
	}
	return jsontext.Close(dst, '}')
}
