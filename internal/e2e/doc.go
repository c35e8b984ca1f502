// Package e2e tests the built command against real Apache Kafka, MySQL and
// MariaDB. `make e2e` installs and starts them; a missing one is a failure.
//
// A test that mostly waits for servers is parallel. One that must strike before
// a replay or a session ends is not, unless it tries again when it is late.
package e2e
