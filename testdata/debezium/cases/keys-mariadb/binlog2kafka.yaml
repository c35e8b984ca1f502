kafka:
  topic: keys-mariadb
output:
  format: debezium
  debezium:
    schemas: true
    connector: mariadb
    skipped_operations: none
    provide_transaction_metadata: true
