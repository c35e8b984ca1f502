kafka:
  topic: resume-packed
output:
  format: debezium
  debezium:
    schemas: false
