import com.alibaba.otter.canal.common.alarm.LogAlarmHandler;
import com.alibaba.otter.canal.connector.kafka.producer.CanalKafkaProducer;
import com.alibaba.otter.canal.filter.aviater.AviaterRegexFilter;
import com.alibaba.otter.canal.instance.core.CanalMQConfig;
import com.alibaba.otter.canal.instance.spring.CanalInstanceWithSpring;
import com.alibaba.otter.canal.meta.FileMixedMetaManager;
import com.alibaba.otter.canal.parse.ha.HeartBeatHAController;
import com.alibaba.otter.canal.parse.inbound.mysql.MysqlEventParser;
import com.alibaba.otter.canal.parse.inbound.mysql.tsdb.*;
import com.alibaba.otter.canal.parse.inbound.mysql.tsdb.dao.*;
import com.alibaba.otter.canal.parse.index.*;
import com.alibaba.otter.canal.parse.support.AuthenticationInfo;
import com.alibaba.otter.canal.protocol.position.EntryPosition;
import com.alibaba.otter.canal.server.CanalMQStarter;
import com.alibaba.otter.canal.server.embedded.CanalServerWithEmbedded;
import com.alibaba.otter.canal.sink.entry.EntryEventSink;
import com.alibaba.otter.canal.store.memory.MemoryEventStoreWithBuffer;
import com.alibaba.otter.canal.store.model.BatchMode;
import java.net.InetSocketAddress;
import java.util.Properties;

/**
 * Stands in for Canal's deployer, which Maven Central lacks. It joins Canal's own parts as the deployer's file-instance.xml does,
 * with the defaults of its canal.properties. Arguments are SETTING=VALUE: those named here, and the producer's canal.mq.* and kafka.*.
 */
public class Canal {
    static final String DESTINATION = "example";
    static final Properties settings = new Properties();

    public static void main(String[] arguments) {
        settings.put("kafka.acks", "all");
        settings.put("kafka.linger.ms", "1");
        settings.put("kafka.retries", "0");
        for (String argument : arguments) {
            String[] pair = argument.split("=", 2);
            settings.put(pair[0], pair[1]);
        }

        var positions = new FileMixedMetaManager();
        positions.setDataDir(settings.getProperty("canal.file.data.dir"));
        var store = new MemoryEventStoreWithBuffer();
        store.setBatchMode(BatchMode.MEMSIZE);
        var sink = new EntryEventSink();
        sink.setEventStore(store);
        var parser = parser();
        parser.setEventSink(sink);
        parser.setLogPositionManager(new FailbackLogPositionManager(new MemoryLogPositionManager(), new MetaLogPositionManager(positions)));
        var topic = new CanalMQConfig();
        topic.setTopic(settings.getProperty("canal.mq.topic", DESTINATION));
        topic.setDynamicTopic(settings.getProperty("canal.mq.dynamicTopic"));
        topic.setPartition((int) number("canal.mq.partition"));
        topic.setPartitionsNum((int) number("canal.mq.partitionsNum"));
        topic.setPartitionHash(settings.getProperty("canal.mq.partitionHash"));

        var instance = new CanalInstanceWithSpring();
        instance.setDestination(DESTINATION);
        instance.setEventParser(parser);
        instance.setEventSink(sink);
        instance.setEventStore(store);
        instance.setMetaManager(positions);
        instance.setAlarmHandler(new LogAlarmHandler());
        instance.setMqConfig(topic);

        var producer = new CanalKafkaProducer();
        producer.init(settings);
        var server = CanalServerWithEmbedded.instance();
        server.setCanalInstanceGenerator(name -> instance);
        server.start();
        server.start(DESTINATION);
        Runtime.getRuntime().addShutdownHook(new Thread(server::stop));
        new CanalMQStarter(producer).start(DESTINATION);
    }

    static MysqlEventParser parser() {
        String[] address = settings.getProperty("canal.instance.master.address").split(":");
        var start = new EntryPosition();
        start.setJournalName(settings.getProperty("canal.instance.master.journal.name"));
        start.setGtid(settings.getProperty("canal.instance.master.gtid"));
        if (number("canal.instance.master.position") > 0) start.setPosition(number("canal.instance.master.position"));
        if (number("canal.instance.master.timestamp") > 0) start.setTimestamp(number("canal.instance.master.timestamp"));

        var parser = new MysqlEventParser();
        parser.setDestination(DESTINATION);
        parser.setMasterInfo(new AuthenticationInfo(new InetSocketAddress(address[0], Integer.parseInt(address[1])),
            settings.getProperty("canal.instance.dbUsername", "canal"), settings.getProperty("canal.instance.dbPassword", "canal"), ""));
        parser.setMasterPosition(start);
        parser.setSlaveId(number("canal.instance.mysql.slaveId"));
        parser.setIsGTIDMode(flag("canal.instance.gtidon", false));
        parser.setHaController(new HeartBeatHAController());
        parser.setDetectingEnable(false);
        parser.setEventFilter(new AviaterRegexFilter(settings.getProperty("canal.instance.filter.regex", ".*\\..*")));
        parser.setEventBlackFilter(new AviaterRegexFilter(settings.getProperty("canal.instance.filter.black.regex", "mysql\\.slave_.*"), false));
        parser.setFilterQueryDdl(flag("canal.instance.filter.query.ddl", false));
        parser.setParallel(true);
        parser.setParallelBufferSize(256);
        parser.setEnableTsdb(flag("canal.instance.tsdb.enable", true));
        parser.setTsdbJdbcUrl("");
        parser.setTsdbJdbcUserName("");
        parser.setTsdbJdbcPassword("");
        parser.setTableMetaTSDBFactory(new Tables());
        return parser;
    }

    /** Canal's own tracking of DDL, without the H2 file that the deployer keeps it in: each start reads the tables anew. */
    static class Tables implements TableMetaTSDBFactory {
        public TableMetaTSDB build(String destination, String xml) {
            var tables = new DatabaseTableMeta();
            tables.setMetaHistoryDAO(new MetaHistoryDAO() {
                public Long insert(MetaHistoryDO statement) { return 0L; }
            });
            tables.setMetaSnapshotDAO(new MetaSnapshotDAO() {
                public Long insert(MetaSnapshotDO snapshot) { return 0L; }
                public MetaSnapshotDO findByTimestamp(String name, Long time) { return null; }
            });
            return tables;
        }

        public void destory(String destination) {}
    }

    static long number(String name) { return Long.parseLong(settings.getProperty(name, "0")); }

    static boolean flag(String name, boolean otherwise) { return Boolean.parseBoolean(settings.getProperty(name, "" + otherwise)); }
}
