package query

import (
	"context"
	"strconv"

	"github.com/binlog2kafka/binlog2kafka/internal/sqltext"
)

func (st *statement) show(ctx context.Context) (r Result) {
	isGlobal := st.Accept("GLOBAL")
	st.AcceptAny("SESSION", "LOCAL")
	switch isFull := st.Accept("FULL"); {
	case st.Accept("VARIABLES"):
		r = st.variables(isGlobal)
	case st.Accept("STATUS"):
		r.Columns = []string{"Variable_name", "Value"}
		r.add("Ssl_version", st.TLSVersion)
	case st.Accept("MASTER", "STATUS"), st.Accept("BINARY", "LOG", "STATUS"), st.Accept("BINLOG", "STATUS"):
		r = st.logStatus()
	case st.Accept("BINARY", "LOGS"), st.Accept("MASTER", "LOGS"):
		r.Columns = []string{"Log_name", "File_size"}
		for _, file := range st.facts.Files {
			r.add(file.File, strconv.FormatInt(file.Offset, 10))
		}
	case st.Accept("BINLOG", "EVENTS", "LIMIT"): // by which Canal finds the first file
		if st.Next().Text != "1" {
			st.fail(ErrUnknown)
		}
		r.Columns = []string{"Log_name", "Pos", "Event_type", "Server_id"}
		r.add(st.facts.Files[0].File, "4", "Format_desc", st.facts.Variables["server_id"])
	case st.Accept("SLAVE", "STATUS"), st.Accept("REPLICA", "STATUS"): // it is none
		r.Columns = []string{"Slave_IO_State"}
	case st.Accept("WARNINGS"):
		r.Columns = []string{"Level", "Code", "Message"}
	case st.Accept("GRANTS"):
		if st.Accept("FOR", "CURRENT_USER") {
			st.Accept("(", ")")
		}
		r.Columns = []string{"Grants for " + st.User + "@%"}
		r.add("GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO " + sqltext.QuoteName(st.User) + "@`%`")
	case st.AcceptAny("DATABASES", "SCHEMAS"):
		r = st.databases(ctx)
	case st.Accept("TABLES"):
		r = st.tables(ctx, isFull)
	case st.Accept("CREATE", "TABLE"):
		r = st.createTable(ctx, st.table())
	case st.Accept("COLUMNS", "FROM"):
		r = st.columns(ctx, st.table())
	default:
		st.fail(ErrUnknown)
	}
	return st.narrow(ctx, r)
}

func (st *statement) logStatus() Result {
	r, end := Result{Columns: []string{"File", "Position", "Binlog_Do_DB", "Binlog_Ignore_DB", "Executed_Gtid_Set"}}, st.facts.End
	if r.add(end.File, strconv.FormatInt(end.Offset, 10), "", "", st.facts.Variables["gtid_executed"]); st.facts.MariaDB {
		r.Columns, r.Rows[0] = r.Columns[:4], r.Rows[0][:4]
	}
	return r
}
