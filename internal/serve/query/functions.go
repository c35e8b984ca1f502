package query

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/google/uuid"

	"github.com/binlog2kafka/binlog2kafka/config"
	"github.com/binlog2kafka/binlog2kafka/parser"
)

const dateTime = time.DateTime

// call takes arguments that are of no row.
func (st *statement) call(ctx context.Context, function string, arguments []expression) Value {
	given := make([]string, len(arguments))
	for i, argument := range arguments {
		v := argument(nil, nil)
		if given[i] = v.String; !v.Valid {
			return v
		}
	}
	if function == "CONCAT" {
		return text(strings.Join(given, ""))
	}
	switch fmt.Sprint(function, "/", len(given)) {
	case "VERSION/0":
		return text(st.facts.Variables["version"])
	case "CONNECTION_ID/0":
		return number(int64(st.ID))
	case "USER/0", "CURRENT_USER/0":
		return text(st.User + "@%")
	case "DATABASE/0", "SCHEMA/0":
		return Value{String: st.Database, Valid: st.Database != ""}
	case "UUID/0":
		return text(uuid.NewString())
	case "UNIX_TIMESTAMP/0":
		return number(st.now.Unix())
	case "UTC_TIMESTAMP/0":
		return text(st.now.UTC().Format(dateTime))
	case "NOW/0", "CURRENT_TIMESTAMP/0":
		return text(st.now.In(st.zone()).Format(dateTime))
	case "TIMEDIFF/2":
		return timeDifference(given[0], given[1])
	case "TIME_TO_SEC/1":
		return secondsOf(given[0])
	case "GTID_SUBTRACT/2", "GTID_SUBSET/2":
		return st.subtract(given[0], given[1], function == "GTID_SUBSET")
	case "BINLOG_GTID_POS/2":
		offset, _ := strconv.ParseInt(given[1], 10, 64) // zero is no position
		set, err := st.Source.GTIDsAt(ctx, config.Position{File: given[0], Offset: offset})
		if st.fail(err); set != nil {
			return text(set.String())
		}
	default:
		st.fail(ErrUnknown)
	}
	return Value{}
}

func (st *statement) zone() *time.Location {
	name := cmp.Or(st.Setting("time_zone").String, st.facts.Variables["time_zone"])
	if strings.EqualFold(name, "SYSTEM") {
		name = st.facts.Variables["system_time_zone"]
	}
	zone, err := config.ParseZone(name)
	if err != nil {
		st.fail(mysql.NewError(mysql.ER_UNKNOWN_TIME_ZONE, "the time_zone is not one such as +01:00 or Europe/Berlin"))
		return time.UTC
	}
	return zone
}

func timeDifference(later, earlier string) Value {
	to, toErr := time.Parse(dateTime, later)
	from, err := time.Parse(dateTime, earlier)
	if cmp.Or(toErr, err) != nil {
		return Value{}
	}
	seconds := int(to.Sub(from).Abs().Seconds())
	return text(fmt.Sprintf("%s%02d:%02d:%02d", map[bool]string{true: "-"}[to.Before(from)], seconds/3600, seconds/60%60, seconds%60))
}

func secondsOf(clock string) Value {
	length, err := time.ParseDuration(strings.Replace(strings.Replace(clock, ":", "h", 1), ":", "m", 1) + "s")
	if err != nil {
		return Value{}
	}
	return number(int64(length.Seconds()))
}

func (st *statement) subtract(all, less string, asksIfNone bool) Value {
	from, fromErr := parser.ParseGTIDSet(all)
	taken, err := parser.ParseGTIDSet(less)
	if cmp.Or(fromErr, err) != nil {
		st.fail(mysql.NewError(mysql.ER_MALFORMED_GTID_SET_SPECIFICATION, "Malformed GTID set specification"))
	}
	left := taken.Lacks(&from)
	if asksIfNone {
		return truth(left.IsEmpty())
	}
	return text(left.String())
}
