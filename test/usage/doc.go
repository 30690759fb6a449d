// Package usage tests the usage record against a real PostgreSQL, and on a disk that is full.
package usage
