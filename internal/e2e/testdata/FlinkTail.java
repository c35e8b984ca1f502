import java.io.File;
import java.util.Arrays;
import java.util.Comparator;
import org.apache.flink.api.common.eventtime.WatermarkStrategy;
import org.apache.flink.cdc.connectors.mysql.source.MySqlSource;
import org.apache.flink.cdc.debezium.JsonDebeziumDeserializationSchema;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;

/** Takes a folder for its state, a server id, a port on loopback, a user and a password. It prints what Flink CDC reads, and goes on from its last checkpoint. */
public class FlinkTail {
  public static void main(String[] arguments) throws Exception {
    Configuration settings = new Configuration();
    for (String key : new String[] {"rest.bind-address", "rest.address", "jobmanager.bind-host", "taskmanager.bind-host", "taskmanager.host"}) {
      settings.setString(key, "127.0.0.1");
    }
    settings.setString("rest.bind-port", "0");
    settings.setString("restart-strategy.type", "none");
    settings.setString("execution.checkpointing.interval", "300ms");
    settings.setString("execution.checkpointing.dir", "file://" + arguments[0]);
    settings.setString("execution.checkpointing.externalized-checkpoint-retention", "RETAIN_ON_CANCELLATION");
    Arrays.stream(new File(arguments[0]).listFiles()).flatMap(job -> Arrays.stream(job.listFiles())).map(checkpoint -> new File(checkpoint, "_metadata"))
        .filter(File::exists).max(Comparator.comparing(File::lastModified))
        .ifPresent(last -> settings.setString("execution.state-recovery.path", "file://" + last.getParent()));

    MySqlSource<String> source = MySqlSource.<String>builder().hostname("127.0.0.1").serverId(arguments[1]).port(Integer.parseInt(arguments[2]))
        .username(arguments[3]).password(arguments[4]).databaseList("shop").tableList("shop.item", "shop.mark").serverTimeZone("UTC")
        .deserializer(new JsonDebeziumDeserializationSchema()).build();
    StreamExecutionEnvironment job = StreamExecutionEnvironment.createLocalEnvironment(1, settings);
    job.fromSource(source, WatermarkStrategy.noWatermarks(), "mysql").uid("mysql").print();
    job.execute();
  }
}
