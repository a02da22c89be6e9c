// Package run carries out the state machine's actions. Each is one function, in a file of its name,
// and driver.go calls it with what it may touch: the journalled facts (state), what git says (change),
// and the services that are up (sides).
//
// Below it, filejournal keeps a local run's journal, and export sends a finished run to a collector.
package run
