// Package cases has no code. Its heavy tests take small made-up services, each with one change, through
// a whole run under the default settings, and check the verdict that a user would see.
package cases
