package data

import "net/url"

// SQLiteAddress tells the driver to open a file that exists, and to wait for the service's locks rather than fail.
func SQLiteAddress(path string) string {
	address := url.URL{Scheme: "file", Path: path, RawQuery: "mode=rw&_pragma=busy_timeout(30000)"}
	return address.String()
}
