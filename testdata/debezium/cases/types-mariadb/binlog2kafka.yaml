kafka:
  topic: types-mariadb
output:
  format: debezium
  debezium:
    schemas: true
    connector: mariadb
