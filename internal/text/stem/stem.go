// Package stem makes the forms of an English word alike.
package stem

import "github.com/kljensen/snowball/english"

// Of returns the word's stem in lower case: the same for query, queries and queried. It need not be a word.
func Of(word string) string { return english.Stem(word, true) }
