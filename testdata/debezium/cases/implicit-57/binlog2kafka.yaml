kafka:
  topic: implicit-57
output:
  format: debezium
  debezium:
    schemas: true
