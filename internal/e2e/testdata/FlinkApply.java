import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.StringJoiner;
import org.apache.flink.api.common.functions.util.ListCollector;
import org.apache.flink.api.common.serialization.DeserializationSchema;
import org.apache.flink.api.common.typeinfo.TypeInformation;
import org.apache.flink.formats.common.TimestampFormat;
import org.apache.flink.formats.json.canal.CanalJsonDeserializationSchema;
import org.apache.flink.formats.json.debezium.DebeziumJsonDeserializationSchema;
import org.apache.flink.formats.json.maxwell.MaxwellJsonDeserializationSchema;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.types.DataType;
import org.apache.flink.table.types.logical.LogicalType;
import org.apache.flink.table.types.logical.utils.LogicalTypeParser;
import org.apache.flink.table.types.utils.TypeConversions;
import org.apache.flink.types.RowKind;

/** Takes a format and a row type, applies the values on standard input with Flink's decoder, and prints the table that results. */
public class FlinkApply {
  static final TypeInformation<RowData> PRODUCED = TypeInformation.of(RowData.class);

  public static void main(String[] arguments) throws Exception {
    LogicalType row = LogicalTypeParser.parse(arguments[1], FlinkApply.class.getClassLoader());
    DeserializationSchema<RowData> decoder = decoder(arguments[0], TypeConversions.fromLogicalToDataType(row));
    decoder.open(null);
    List<String> table = new ArrayList<>();
    BufferedReader values = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String value; (value = values.readLine()) != null; ) {
      // A decoder hands out one object twice, so each row is printed at once.
      decoder.deserialize(value.getBytes(StandardCharsets.UTF_8), new ListCollector<RowData>(new ArrayList<>()) {
        @Override
        public void collect(RowData change) {
          if (change.getRowKind() == RowKind.INSERT || change.getRowKind() == RowKind.UPDATE_AFTER) {
            table.add(print(change, row));
          } else if (!table.remove(print(change, row))) {
            throw new IllegalStateException("no such row to retract: " + print(change, row));
          }
        }
      });
    }
    System.out.write((String.join("\n", table) + "\n").getBytes(StandardCharsets.UTF_8));
    System.out.flush();
  }

  static DeserializationSchema<RowData> decoder(String format, DataType row) {
    return switch (format) {
      case "debezium", "debezium-schemas" ->
          new DebeziumJsonDeserializationSchema(row, List.of(), PRODUCED, format.endsWith("schemas"), false, TimestampFormat.ISO_8601);
      case "maxwell" -> new MaxwellJsonDeserializationSchema(row, List.of(), PRODUCED, false, TimestampFormat.SQL);
      default -> CanalJsonDeserializationSchema.builder(row, List.of(), PRODUCED).setTimestampFormat(TimestampFormat.SQL).build();
    };
  }

  /** Dates are days, times are milliseconds, doubles are eighths and text is hex, so that MySQL can print the same. */
  static String print(RowData change, LogicalType row) {
    StringJoiner line = new StringJoiner("\t");
    for (int i = 0; i < change.getArity(); i++) {
      LogicalType type = row.getChildren().get(i);
      Object value = RowData.createFieldGetter(type, i).getFieldOrNull(change);
      line.add(value == null ? "NULL" : switch (type.getTypeRoot()) {
        case VARCHAR -> HexFormat.of().formatHex(change.getString(i).toBytes());
        case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE -> String.valueOf(change.getTimestamp(i, 3).getMillisecond());
        case DECIMAL -> change.getDecimal(i, 0, 0).toBigDecimal().toPlainString();
        case DOUBLE -> String.valueOf(Math.round(change.getDouble(i) * 8));
        default -> value.toString();
      });
    }
    return line.toString();
  }
}
