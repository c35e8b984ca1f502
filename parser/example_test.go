package parser_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/binlog2kafka/binlog2kafka/parser"
)

// This prints the title of each row that a file inserts, committed or not. Package txn tells which were.
func Example() {
	data, err := os.ReadFile("../testdata/cases/named-images-minimal-84/binlogs/mysql-bin.000001")
	if err != nil {
		log.Fatal(err)
	}
	reader, err := parser.NewBytesReader(data, parser.Options{})
	var table *parser.TableMap
	for err == nil {
		var event parser.Event
		switch event, err = reader.Next(); event.Type {
		case parser.EventTableMap:
			table, err = event.TableMap()
		case parser.EventWriteRows:
			err = printTitles(&event, table)
		}
	}
	if !errors.Is(err, io.EOF) {
		log.Fatal(err)
	}
	// Output:
	// page.title = one
	// page.title = two
}

func printTitles(event *parser.Event, table *parser.TableMap) error {
	rows, err := event.Rows()
	if err != nil {
		return err
	}
	var row parser.RowReader
	for row.Reset(&rows, table); row.Next(); {
		cell := row.After[0]
		column := &table.Columns[cell.Column]
		text, _ := column.AppendText(nil, cell.Data)
		fmt.Printf("%s.%s = %s\n", table.Table, column.Name, text)
	}
	return row.Err()
}
