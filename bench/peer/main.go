// Command peer does the job as one would with the usual Go libraries: go-mysql,
// encoding/json and kafka-go's Writer, each tuned. It delivers at least once.
//
//	peer FOLDER [BROKER TOPIC]
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/segmentio/kafka-go"
)

type (
	image  map[string]any // go-mysql's values are untyped
	change struct {
		Op     string `json:"op"`
		DB     string `json:"db"`
		Table  string `json:"table"`
		Before image  `json:"before,omitempty"`
		After  image  `json:"after,omitempty"`
	}
	transaction struct {
		File    string   `json:"file"`
		Offset  uint32   `json:"offset"`
		Changes []change `json:"changes"`
	}
)

func main() {
	var err error
	switch len(os.Args) {
	case 2:
		err = dump(os.Args[1])
	case 4:
		err = publish(os.Args[1], os.Args[2], os.Args[3])
	default:
		err = errors.New("usage: peer FOLDER [BROKER TOPIC]")
	}
	if err != nil {
		log.Fatal(err)
	}
}

func dump(folder string) error {
	out := bufio.NewWriterSize(os.Stdout, 1<<20)
	err := readAll(folder, func(message kafka.Message) { _, _ = out.Write(append(message.Value, '\n')) }) // Flush has the error
	return errors.Join(err, out.Flush())
}

func publish(folder, broker, topic string) error {
	const batchBytes = 1_000_000
	writer := &kafka.Writer{
		Addr: kafka.TCP(broker), Topic: topic, RequiredAcks: kafka.RequireAll, Compression: kafka.Lz4,
		Balancer:  kafka.BalancerFunc(func(kafka.Message, ...int) int { return 0 }),
		BatchSize: batchBytes, BatchBytes: batchBytes, BatchTimeout: time.Millisecond,
	}
	batches, sent := make(chan []kafka.Message, 4), make(chan error)
	go func() {
		var err error
		for batch := range batches {
			err = errors.Join(err, writer.WriteMessages(context.Background(), batch...))
		}
		sent <- errors.Join(err, writer.Close())
	}()
	var batch []kafka.Message
	size := 0
	err := readAll(folder, func(message kafka.Message) {
		const overhead = 64
		if size += len(message.Value) + overhead; size > batchBytes {
			batches <- batch
			batch, size = nil, len(message.Value)+overhead
		}
		batch = append(batch, message)
	})
	batches <- batch
	close(batches)
	return errors.Join(err, <-sent)
}

func readAll(folder string, take func(kafka.Message)) error {
	files, err := os.ReadDir(folder)
	for _, file := range files {
		err = errors.Join(err, read(filepath.Join(folder, file.Name()), take))
	}
	return err
}

func read(path string, take func(kafka.Message)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	buffered := bufio.NewReaderSize(file, 1<<20)
	if _, err := buffered.Discard(len(replication.BinLogFileHeader)); err != nil {
		return err
	}
	parser, open := replication.NewBinlogParser(), transaction{File: filepath.Base(path)}
	parser.SetVerifyChecksum(true)
	return parser.ParseReader(buffered, func(e *replication.BinlogEvent) error {
		switch event := e.Event.(type) {
		case *replication.GTIDEvent:
			open.Offset, open.Changes = e.Header.LogPos-e.Header.EventSize, nil
		case *replication.RowsEvent:
			open.Changes = appendChanges(open.Changes, event)
		case *replication.XIDEvent:
			value, err := json.Marshal(open)
			take(kafka.Message{Key: fmt.Appendf(nil, "%s:%d", open.File, open.Offset), Value: value})
			return err
		}
		return nil
	})
}

func appendChanges(changes []change, event *replication.RowsEvent) []change {
	names := event.Table.ColumnNameString()
	imageOf := func(row int) image {
		named := make(image, len(names))
		for i, value := range event.Rows[row] {
			named[names[i]] = value
		}
		return named
	}
	for row := 0; row < len(event.Rows); row++ {
		c := change{Op: event.Type().String(), DB: string(event.Table.Schema), Table: string(event.Table.Table)}
		switch event.Type() {
		case replication.EnumRowsEventTypeUpdate:
			c.Before, c.After = imageOf(row), imageOf(row+1)
			row++
		case replication.EnumRowsEventTypeDelete:
			c.Before = imageOf(row)
		default:
			c.After = imageOf(row)
		}
		changes = append(changes, c)
	}
	return changes
}
