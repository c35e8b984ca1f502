kafka:
  topic: corners
output:
  format: debezium
  debezium:
    schemas: true
    skipped_operations: none
    provide_transaction_metadata: true
