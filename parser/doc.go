// Package parser decodes MySQL and MariaDB binlogs: bytes to events, table maps
// and column values. It reads what MySQL 5.0 to 9.x, Percona Server, Aurora and
// MariaDB 5.5 to 11 write, and needs no server.
//
// A [Reader] frames and checks events. The methods of [Event] decode their
// bodies, and a [RowReader] cuts a rows event into cells, which the methods of
// [Column] turn into values. Package txn groups events into transactions.
//
// # Wire format
//
// A file is the magic fe 62 69 6e, a format description, and more events:
//
//	| time 4 | type 1 | server id 4 | size 4 | next position 4 | flags 2 | body | CRC-32 4 |
//
// Integers are little-endian. The format description says whether the CRC is
// there, and how long each type's fixed part, its post-header, is.
//
// # Bad input
//
// No input makes the package panic, and memory is taken as bytes arrive, never
// on a length field's word alone. An error about the input wraps a [*Fault] and never
// quotes row data. Errors of a reader or of an event's methods are [*Error]s,
// which say where.
//
// # Concurrency
//
// Each reader belongs to one goroutine. A [Format] never changes, and a
// [TableMap] can be shared once its caller has stopped changing it.
package parser
