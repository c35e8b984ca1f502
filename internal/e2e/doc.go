// Package e2e tests the built command against real Apache Kafka, MySQL and
// MariaDB. `make e2e` installs and starts them; a missing one is a failure.
package e2e
