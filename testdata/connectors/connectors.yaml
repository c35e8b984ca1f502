# Each connector runs on every version of Debezium from `since` on, or on those in `only`, but not on those in `except`.
versions: [1.9.8, 2.0.0, 2.1.4, 2.2.1, 2.3.4, 2.4.2, 2.5.4, 2.6.2, 2.7.4, 3.0.8, 3.1.3, 3.2.5, 3.3.2, 3.4.1, 3.5.0, 3.6.1, 3.7.1, 3.8.0]
scenarios: [shop.sql, ../debezium/scenarios/types.sql, ../debezium/scenarios/corners.sql, ddl.sql]
# What older versions can't parse.
replace: [yes BOOL, agreed BOOL]
parts:
  - &bare {key.converter.schemas.enable: false, value.converter.schemas.enable: false}
  - &shop {include.schema.changes: false, database.include.list: shop}
  - &kinds {include.schema.changes: false, database.include.list: "kinds,odd,change"}
  - &unwrap {transforms: unwrap, transforms.unwrap.type: io.debezium.transforms.ExtractNewRecordState}
  - &outbox {table.include.list: shop.outbox, transforms: outbox, transforms.outbox.type: io.debezium.transforms.outbox.EventRouter}
  - &text {key.converter: org.apache.kafka.connect.storage.StringConverter}
  - &two_workers {only: [3.6.1, 3.7.1, 3.8.0]}
  - &apicurio {key.converter: io.apicurio.registry.utils.converter.AvroConverter, value.converter: io.apicurio.registry.utils.converter.AvroConverter,
      key.converter.apicurio.registry.url: "http://registry.example/apis/registry/v2", key.converter.apicurio.registry.auto-register: true,
      value.converter.apicurio.registry.url: "http://registry.example/apis/registry/v2", value.converter.apicurio.registry.auto-register: true,
      schema.name.adjustment.mode: avro, field.name.adjustment.mode: avro}
  - &confluent {key.converter: io.confluent.connect.avro.AvroConverter, value.converter: io.confluent.connect.avro.AvroConverter,
      key.converter.schema.registry.url: "http://registry.example/apis/ccompat/v6", value.converter.schema.registry.url: "http://registry.example/apis/ccompat/v6"}
connectors:
  plain: {<<: *shop, include.schema.changes: true, provide.transaction.metadata: true, include.query: true, skipped.operations: none}
  types: {<<: *kinds}
  modes: {<<: *kinds, decimal.handling.mode: string, time.precision.mode: connect, binary.handling.mode: hex, bigint.unsigned.handling.mode: precise,
    enable.time.adjuster: false, column.propagate.source.type: '.*'}
  ddl: {<<: *bare, table.include.list: no.table}
  captured: {<<: *bare, table.include.list: 'change\.(plain|copy)', schema.history.internal.store.only.captured.tables.ddl: true}
  databases: {<<: *bare, since: "2.2", database.include.list: other, schema.history.internal.store.only.captured.databases.ddl: true}
  columns: {<<: *shop, table.exclude.list: 'SHOP\.(?!cust|order|2nd|line).*', column.exclude.list: 'shop.customer.settings,.*\.weight,shop.line.position',
    column.mask.with.8.chars: 'shop.customer.(tax_number|region|visits)', column.mask.hash.SHA-256.with.salt.pepper: shop.customer.email,
    column.mask.hash.v2.MD5.with.salt.sea: 'shop.customer.name,shop.line.sku', column.truncate.to.10.chars: 'shop.customer.(bio|avatar|since),.*\.code',
    datatype.propagate.source.type: '.+\.DECIMAL', message.key.columns: 'shop.order_02:customer_id,id', schema.name.adjustment.mode: avro,
    signal.data.collection: shop.visit, sanitize.field.names: true, field.name.adjustment.mode: avro, decimal.handling.mode: double, tombstones.on.delete: false}
  names: {<<: *shop, since: "2.2", topic.delimiter: "-", topic.transaction: tx, provide.transaction.metadata: true, schema.name.adjustment.mode: avro_unicode,
    field.name.adjustment.mode: avro_unicode, column.include.list: 'shop.customer.(id|tier|email),shop.(2nd|line|order|visit|outbox).*', skip.messages.without.change: true,
    extended.headers.enabled: false, skipped.operations: d}
  flat: {<<: [*bare, *shop, *unwrap]}
  rewrite: {<<: [*shop, *unwrap], except: [2.5.4, 2.6.2], provide.transaction.metadata: true, transforms.unwrap.delete.handling.mode: rewrite, transforms.unwrap.drop.tombstones: false,
    transforms.unwrap.add.fields: "op,table,source.ts_ms,pos:position,row,snapshot,total_order", transforms.unwrap.add.headers: "db,op,thread", transforms.unwrap.add.headers.prefix: h_}
  # These two fail on added headers in a transaction's frames.
  rewritten: {<<: [*shop, *unwrap], only: [2.5.4, 2.6.2], transforms.unwrap.delete.handling.mode: rewrite, transforms.unwrap.drop.tombstones: false,
    transforms.unwrap.add.fields: "op,table,source.ts_ms,pos:position,row,snapshot", transforms.unwrap.add.headers: "db,op,thread", transforms.unwrap.add.headers.prefix: h_}
  kept: {<<: [*shop, *unwrap, *text], table.include.list: 'shop.customer', transforms.unwrap.delete.handling.mode: none, transforms.unwrap.route.by.field: region,
    transforms.unwrap.add.fields: op, transforms.unwrap.add.fields.prefix: ""}
  modern: {<<: [*bare, *shop, *unwrap], since: "2.5", transforms.unwrap.delete.tombstone.handling.mode: rewrite-with-tombstone, transforms.unwrap.add.fields: "op,file",
    transforms.unwrap.replace.null.with.default: false, value.converter.replace.null.with.default: false, include.schema.changes: true, transforms.unwrap.add.headers: op}
  tombstones: {<<: [*shop, *unwrap], since: "3.2", transforms.unwrap.delete.tombstone.handling.mode: delete-to-tombstone}
  shards: {<<: *shop, transforms: merge, transforms.merge.type: io.debezium.transforms.ByLogicalTableRouter, value.converter.replace.null.with.default: false,
    transforms.merge.topic.regex: '(.*)\.(order|customer)(_\d+)?', transforms.merge.topic.replacement: '$1.$2-all',
    transforms.merge.key.field.name: shard, transforms.merge.key.field.regex: '.*_(\d+)', transforms.merge.key.field.replacement: 'n$1'}
  outbox: {<<: [*shop, *outbox, *text], transforms.outbox.table.expand.json.payload: true, transforms.outbox.table.fields.additional.placement: "type:header:eventType,lane:partition",
    transforms.outbox.route.topic.replacement: 'outbox.${routedByValue}.events'}
  wrapped: {<<: [*shop, *outbox], transforms: "outbox,day,stamp", transforms.outbox.table.fields.additional.placement: "type:envelope:eventType,lane:header",
    value.converter.schemas.enable: false, transforms.outbox.table.field.event.timestamp: at, transforms.outbox.table.field.event.key: id,
    transforms.day.type: org.apache.kafka.connect.transforms.TimestampRouter, transforms.day.topic.format: 'wrapped.${topic}-${timestamp}',
    transforms.stamp.type: org.apache.kafka.connect.transforms.InsertField$Value, transforms.stamp.timestamp.field: stamp}
  bytes: {<<: [*shop, *outbox, *text, *two_workers], value.converter: org.apache.kafka.connect.converters.ByteArrayConverter, transforms.outbox.table.field.event.payload: raw,
    transforms.outbox.route.tombstone.on.empty.payload: true, transforms.outbox.route.by.field: type, transforms.outbox.route.topic.regex: 'Order(.*)',
    transforms.outbox.route.topic.replacement: 'bytes.$1'}
  nulls: {<<: [*shop, *outbox], since: "2.1", transforms.outbox.table.expand.json.payload: true, transforms.outbox.table.json.payload.null.behavior: optional_bytes,
    transforms.outbox.route.tombstone.on.empty.payload: true, transforms.outbox.route.topic.replacement: 'nulls.${routedByValue}'}
  changed: {<<: [*shop], since: "2.3", transforms: "changed,value,place",
    transforms.changed.type: io.debezium.transforms.ExtractChangedRecordState, transforms.changed.header.changed.name: Changed, transforms.changed.header.unchanged.name: Same,
    transforms.value.type: io.debezium.transforms.HeaderToValue, transforms.value.headers: Changed, transforms.value.fields: changes, transforms.value.operation: move,
    transforms.place.type: io.debezium.transforms.partitions.PartitionRouting, transforms.place.partition.topic.num: 3,
    transforms.place.partition.payload.fields: "change.customer_id,change.name,change.active,change.weight,change.total,change.quantity,source.table"}
  thinned: {<<: [*bare, *shop, *unwrap], since: "2.2", transforms: "changed,unwrap", transforms.unwrap.drop.fields.header.name: Same,
    transforms.changed.type: io.debezium.transforms.ExtractChangedRecordState, transforms.changed.header.unchanged.name: Same}
  zone: {<<: [*bare, *shop], since: "2.4", transforms: "zone,read", transforms.zone.type: io.debezium.transforms.TimezoneConverter,
    transforms.zone.converted.timezone: America/New_York, transforms.read.type: io.debezium.connector.mysql.transforms.ReadToInsertEvent}
  zones: {<<: [*bare, *shop], since: "3.0", time.precision.mode: connect, transforms: "some,others",
    transforms.some.type: io.debezium.transforms.TimezoneConverter, transforms.some.converted.timezone: "+05:30", transforms.some.include.list: "source:customer:seen,order_01",
    transforms.others.type: io.debezium.transforms.TimezoneConverter, transforms.others.converted.timezone: Europe/Berlin,
    transforms.others.exclude.list: "topic:zones.shop.customer:after.seen,source:visit"}
  fields: {<<: [*shop, *unwrap, *two_workers], table.include.list: 'shop.customer,shop.order_.*', time.precision.mode: connect, predicates: "customers,gone,moved",
    transforms.unwrap.delete.tombstone.handling.mode: rewrite-with-tombstone,
    transforms: "unwrap,drop,key,cast,cast2,day,clock,parse,unix,blank,hide,rename,origin,name,header,literal,number,moved,forget,route",
    predicates.customers.type: org.apache.kafka.connect.transforms.predicates.TopicNameMatches, predicates.customers.pattern: '.*\.customer',
    predicates.gone.type: org.apache.kafka.connect.transforms.predicates.RecordIsTombstone,
    predicates.moved.type: org.apache.kafka.connect.transforms.predicates.HasHeaderKey, predicates.moved.name: __debezium.oldkey,
    transforms.drop.type: org.apache.kafka.connect.transforms.Filter, transforms.drop.predicate: gone,
    transforms.key.type: org.apache.kafka.connect.transforms.ValueToKey, transforms.key.fields: "region,id", transforms.key.predicate: customers,
    transforms.cast.type: org.apache.kafka.connect.transforms.Cast$Value,
    transforms.cast.spec: "customer_id:int32,total:float64,weight:int16,code:int8,ratio:string,active:int64,visits:boolean,balance:string,avatar:string,tier:boolean",
    transforms.cast2.type: org.apache.kafka.connect.transforms.Cast$Key, transforms.cast2.spec: "id:float32",
    transforms.day.type: org.apache.kafka.connect.transforms.TimestampConverter$Value, transforms.day.field: placed, transforms.day.target.type: Date,
    transforms.clock.type: org.apache.kafka.connect.transforms.TimestampConverter$Value, transforms.clock.field: joined, transforms.clock.target.type: string,
    transforms.clock.format: "EEE, d MMM yy hh:mm:ss.SSS a 'o''clock' XXX Z",
    transforms.parse.type: org.apache.kafka.connect.transforms.TimestampConverter$Value, transforms.parse.field: since, transforms.parse.target.type: Time,
    transforms.parse.format: "yyyy-MM-dd HH:mm:ss",
    transforms.unix.type: org.apache.kafka.connect.transforms.TimestampConverter$Value, transforms.unix.field: born, transforms.unix.target.type: unix, transforms.unix.unix.precision: seconds,
    transforms.blank.type: org.apache.kafka.connect.transforms.MaskField$Value, transforms.blank.fields: "tax_number,weight,visits",
    transforms.hide.type: org.apache.kafka.connect.transforms.MaskField$Value, transforms.hide.fields: "email,code", transforms.hide.replacement: "42",
    transforms.rename.type: org.apache.kafka.connect.transforms.ReplaceField$Value, transforms.rename.renames: "name:full_name", transforms.rename.exclude: settings,
    transforms.origin.type: org.apache.kafka.connect.transforms.InsertField$Value, transforms.origin.static.field: "site!", transforms.origin.static.value: eu,
    transforms.origin.topic.field: topic, transforms.origin.partition.field: partition, transforms.origin.timestamp.field: "stamp?",
    transforms.name.type: org.apache.kafka.connect.transforms.SetSchemaMetadata$Value, transforms.name.schema.name: shop.Row, transforms.name.schema.version: 4,
    transforms.header.type: org.apache.kafka.connect.transforms.HeaderFrom$Value, transforms.header.fields: "id,site", transforms.header.headers: "id,where", transforms.header.operation: move,
    transforms.literal.type: org.apache.kafka.connect.transforms.InsertHeader, transforms.literal.header: app, transforms.literal.value.literal: "the shop",
    transforms.number.type: org.apache.kafka.connect.transforms.InsertHeader, transforms.number.header: n, transforms.number.value.literal: "12",
    transforms.moved.type: org.apache.kafka.connect.transforms.InsertHeader, transforms.moved.header: moved, transforms.moved.value.literal: "true", transforms.moved.predicate: moved,
    transforms.forget.type: org.apache.kafka.connect.transforms.DropHeaders, transforms.forget.headers: "__debezium.context.taskId,__debezium.newkey",
    transforms.route.type: org.apache.kafka.connect.transforms.RegexRouter, transforms.route.regex: '(?<prefix>[^.]+)\.shop\.(.*)', transforms.route.replacement: '${prefix}_$2_v1'}
  nested: {<<: [*shop, *two_workers], skipped.operations: none, transforms: "flat,keep,hoist,id", predicates: lines,
    predicates.lines.type: org.apache.kafka.connect.transforms.predicates.TopicNameMatches, predicates.lines.pattern: '.*\.(customer|order_\d+)',
    transforms.flat.type: org.apache.kafka.connect.transforms.Flatten$Value, transforms.flat.delimiter: _,
    transforms.keep.type: org.apache.kafka.connect.transforms.ReplaceField$Value, transforms.keep.include: "op,before_id,before_tier,after_id,after_visits,after_sku,source_snapshot,transaction_id",
    transforms.hoist.type: org.apache.kafka.connect.transforms.HoistField$Key, transforms.hoist.field: key, transforms.hoist.predicate: lines, transforms.hoist.negate: true,
    transforms.id.type: org.apache.kafka.connect.transforms.ExtractField$Key, transforms.id.field: id, transforms.id.predicate: lines}
  strings: {<<: [*shop, *unwrap, *text, *two_workers], value.converter: org.apache.kafka.connect.storage.StringConverter, column.exclude.list: '.*\.(avatar|raw)',
    header.converter: org.apache.kafka.connect.json.JsonConverter, header.converter.schemas.enable: false, transforms.unwrap.add.headers: "row,query"}
  apicurio: {<<: [*shop, *apicurio, *two_workers], include.schema.changes: true, provide.transaction.metadata: true}
  framed: {<<: [*kinds, *apicurio, *unwrap], only: [3.7.1], key.converter.apicurio.registry.headers.enabled: false, value.converter.apicurio.registry.headers.enabled: false,
    value.converter.apicurio.registry.as-confluent: true, value.converter.apicurio.registry.use-id: contentId, time.precision.mode: connect}
  subjects: {<<: [*shop, *confluent, *unwrap], only: [3.7.1], key.converter.key.subject.name.strategy: io.confluent.kafka.serializers.subject.TopicRecordNameStrategy,
    value.converter.value.subject.name.strategy: io.confluent.kafka.serializers.subject.RecordNameStrategy, value.converter.scrub.invalid.names: true,
    key.converter.scrub.invalid.names: true, key.converter.connect.meta.data: false, value.converter.ignore.default.for.nullables: true, value.converter.enhanced.avro.schema.support: true}
  primitive: {<<: [*shop, *confluent, *outbox], only: [3.7.1], table.include.list: 'shop.outbox.*', transforms.outbox.table.expand.json.payload: true, transforms.outbox.route.topic.replacement: 'primitive.${routedByValue}'}
