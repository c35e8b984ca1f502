package main

import (
	"strings"
)

// A command is a line for the shell, which has $archive as the archive's folder, and in $topic a name that is new.
type command struct {
	name, line string
	setup      string // runs first, untimed
	baseline   string // a line whose CPU time is taken off this one's
	// timesItself is for a command that prints its seconds last. It runs once.
	timesItself bool
}

type comparison struct {
	ours, other command
	archives    []string
}

var (
	both     = []string{"oltp", "bulk"}
	oltpOnly = []string{"oltp"}
	nightly  = []string{"nightly"}
)

const (
	debezium    = " --format debezium --partitions 6 --set output.debezium.schemas=false"
	untilSecond = "--stop-position mysql-bin.000002:4 "
)

func runOn(broker string) string {
	return `binlog2kafka run --listen "" --brokers ` + broker + ` --topic $topic $archive`
}

// comparisons returns those with other programs, and those that show what a circumstance costs.
func comparisons(s *settings) (peers, variants []comparison) {
	const late = `mysql-bin.000004:4`
	dumpOf := func(name, folder string) command { return command{name: name, line: "binlog2kafka dump " + folder} }
	dump, run := dumpOf("`dump`", "$archive"), command{name: "`run`", line: runOn(s.broker)}
	rows := command{name: "`run --format debezium`", line: run.line + debezium}
	withSchemas := command{name: "`run --format debezium`, with schemas", line: run.line + " --format debezium --partitions 6"}
	avro := command{name: "`run --connector`, flattened Avro", line: run.line + " --connector connectors/avro.json --debezium-version 3.7 --partitions 6"}
	connector := func(name, shape string) command {
		return command{name: name, line: "time-debezium $archive " + s.broker + " " + shape, timesItself: true}
	}
	inBucket := func(folder string) string { return `"s3://bench/` + folder + s.bucket + `"` }
	ofDump := func(name, file, settings string) command {
		return command{name: name, line: strings.Replace(run.line, "$archive", "--snapshot $archive/"+file, 1) + settings}
	}
	snapshot := ofDump("`run --snapshot --format debezium`", "once.sql", debezium)
	restore := command{name: "a restore, and Debezium's snapshot", line: "time-snapshot $archive/once.sql " + s.broker + " json", timesItself: true}
	oneCore := command{name: "`dump` on one core", line: "taskset -c 0 " + dump.line}
	create := "kcat -L -b " + s.broker + " -t $topic && sleep 1" // ours makes its own, and is timed for it

	peers = []comparison{
		{dump, command{name: "mysqlbinlog", line: "mysqlbinlog --no-defaults -v --base64-output=decode-rows $archive/*"}, both},
		{dump, command{name: "go-mysql with encoding/json", line: "peer $archive"}, both},
		{run, command{name: "the same with kafka-go's Writer", setup: create, line: "peer $archive " + s.broker + " $topic"}, both},
		{run, command{
			name:  "kcat sending `dump`'s output",
			setup: create + "; [ -f $work/$name.json ] || { binlog2kafka dump $archive >$work/$name.json && sync $work/$name.json; }",
			line:  "kcat -P -b " + s.broker + " -t $topic -p 0 -z lz4 -X enable.idempotence=true -X batch.size=900000 -l $work/$name.json",
		}, both},
		{rows, connector("Debezium", "json"), both},
		{withSchemas, connector("Debezium, with schemas", "schemas"), both},
		{avro, connector("Debezium, with the same settings", "avro"), both},
		{snapshot, restore, nightly},
		{dump, oneCore, both},
		{oneCore, command{name: "Canal's dbsync, which only decodes", line: "time-dbsync $archive/*", timesItself: true}, both},
		{oneCore, command{name: "mysql_common, which only decodes", line: "taskset -c 0 decode-mysql-common $archive/*"}, both},
		{dumpOf("`dump --include shop.customer`", "--include shop.customer $archive"), dump, oltpOnly},
	}
	// With a checkpoint topic of its own, a run doesn't read those of all the runs before it.
	far := func(name, settings string) comparison {
		settings += " --set kafka.checkpoint_topic=$topic-checkpoints"
		return comparison{
			ours:  command{name: name + ", 20 ms away", line: runOn(s.proxy) + settings},
			other: command{name: name, line: run.line + settings}, archives: both,
		}
	}
	// The topics are written once, under a name that lasts.
	auditOf := func(name, id, archive string, written command) command {
		line := strings.NewReplacer("$topic", "audited-"+id+"-$name", "$archive", archive).Replace(written.line)
		return command{name: name, setup: line, line: strings.Replace(line, " run ", " audit ", 1)}
	}
	tenfold := command{name: "`dump`, ten times the archive", setup: "cat $archive-tenfold/* >/dev/null", line: dump.line + "-tenfold"}
	variants = []comparison{
		{ours: tenfold, other: dump, archives: oltpOnly},
		{ours: command{name: "`run`, ten times the archive", line: run.line + "-tenfold"}, other: run, archives: oltpOnly},
		{ours: auditOf("`audit` of envelopes, against their `run`", "json", "$archive", rows), other: rows, archives: both},
		{ours: auditOf("`audit` of flattened Avro, against its `run`", "avro", "$archive", avro), other: avro, archives: both},
		{ours: auditOf("`audit`, ten times the records and keys", "tenfold", "$archive-tenfold", rows), other: auditOf("`audit`", "json", "$archive", rows), archives: oltpOnly},
		{ours: dumpOf("`dump` of .gz files", "$archive-gz"), other: dump, archives: both},
		{ours: dumpOf("`dump` of .zst files", "$archive-zst"), other: dump, archives: both},
		{ours: dumpOf("`dump` of compressed transactions", "$archive/../payloads"), other: dump, archives: oltpOnly},
		{ours: dumpOf("`dump`, starting at the last file", "--start-position "+late+" $archive"), other: dump, archives: oltpOnly},
		{ours: command{name: "`run`, resuming at the last file", setup: run.line + " --stop-position " + late, line: run.line}, other: run, archives: oltpOnly},
		far(run.name, ""),
		far(rows.name, debezium),
		{ours: ofDump("`run --snapshot`, ten times the dump", "tenfold.sql", debezium), other: snapshot, archives: nightly},
		{ours: ofDump("`run --snapshot` of a .gz file", "once.sql.gz", debezium), other: snapshot, archives: nightly},
		{ours: dumpOf("`dump` of a bucket", inBucket("$name")), other: dump, archives: both},
		{ours: dumpOf("`dump` of a bucket, ten times the archive", inBucket("$name-tenfold")), other: tenfold, archives: oltpOnly},
		{ours: command{name: "`run` of a bucket", line: strings.Replace(run.line, "$archive", inBucket("$name"), 1)}, other: run, archives: both},
		{ours: dumpOf("`dump` of 10,000 small files in a bucket", inBucket("small")), other: dumpOf("small files", "$archive/../small"), archives: oltpOnly},
		{
			ours:  dumpOf("ordering those in a bucket by GTID, under PXC's names", untilSecond+inBucket("collected")),
			other: dumpOf("ordering small files", untilSecond+"$archive/../collected"), archives: oltpOnly,
		},
	}
	return peers, variants
}
