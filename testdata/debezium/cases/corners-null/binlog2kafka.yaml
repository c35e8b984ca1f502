kafka:
  topic: corners-null
output:
  format: debezium
  debezium:
    schemas: true
    replace_null_with_default: false
    decimal_format: numeric
    binary_handling_mode: "base64-url-safe"
    time_precision_mode: connect
    skipped_operations: d
