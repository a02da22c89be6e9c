// Package load is the area that starts, drives and compares two sides.
//
// service builds and starts a side, and data fills its database. traffic plans the requests, and
// rounds has k6 send them. replies, counters and measure each compare the sides in their own way: by
// what they answer, by the database's work, and by time, with the statistics in stats.
package load
