kafka:
  topic: keys-36
output:
  format: debezium
  debezium:
    schemas: true
    version: "3.6"
    provide_transaction_metadata: true
