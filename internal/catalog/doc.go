// Package catalog has only tests. They hold the whole module to its docs, to its
// list of released metrics and to its layout.
package catalog
