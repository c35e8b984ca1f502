<!-- Names the jars of Apache Flink's decoders for change records; nothing is built. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>binlog2kafka</groupId>
  <artifactId>flink-for-tests</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <properties>
    <flink.version>2.3.0</flink.version>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.apache.flink</groupId>
      <artifactId>flink-json</artifactId>
      <version>${flink.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.flink</groupId>
      <artifactId>flink-table-common</artifactId>
      <version>${flink.version}</version>
    </dependency>
  </dependencies>
</project>
