import com.taobao.tddl.dbsync.binlog.*;
import com.taobao.tddl.dbsync.binlog.event.*;
import java.nio.charset.StandardCharsets;
import java.util.BitSet;

/** Decodes every row of some binlogs with Canal's dbsync, three times. It prints how many there are, and the seconds of the last time. */
public class Dbsync {
    static Object sink;

    public static void main(String[] files) throws Exception {
        long rows = 0, began = 0;
        for (int round = 0; round < 3; round++) {
            rows = 0;
            began = System.nanoTime();
            for (String file : files) rows += decode(file);
        }
        System.out.println(rows + " rows " + (System.nanoTime() - began) / 1e9);
    }

    static long decode(String file) throws Exception {
        long rows = 0;
        var decoder = new LogDecoder(LogEvent.UNKNOWN_EVENT, LogEvent.ENUM_END_EVENT);
        var context = new LogContext();
        context.setLogPosition(new LogPosition(file));
        try (var fetcher = new FileLogFetcher(1 << 20)) {
            fetcher.open(file);
            while (fetcher.fetch()) {
                if (!(decoder.decode(fetcher, context) instanceof RowsLogEvent changes)) continue;
                var buffer = changes.getRowsBuf(StandardCharsets.UTF_8);
                for (; buffer.nextOneRow(changes.getColumns()); rows++) {
                    image(changes, buffer, changes.getColumns());
                    if (changes instanceof UpdateRowsLogEvent && buffer.nextOneRow(changes.getChangeColumns(), true)) {
                        image(changes, buffer, changes.getChangeColumns());
                    }
                }
            }
        }
        return rows;
    }

    static void image(RowsLogEvent changes, RowsLogBuffer buffer, BitSet present) {
        var columns = changes.getTable().getColumnInfo();
        for (int i = present.nextSetBit(0); i >= 0 && i < columns.length; i = present.nextSetBit(i + 1)) {
            sink = buffer.nextValue(null, i, columns[i].type, columns[i].meta);
        }
    }
}
