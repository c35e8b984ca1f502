kafka:
  topic: types-36
output:
  format: debezium
  debezium:
    schemas: true
    version: "3.6"
