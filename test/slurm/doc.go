// Package slurm tests the command against a real Slurm, with slurmdbd and MariaDB.
//
// The tests run in namespaces of their own, in which the only network is loopback and
// the users are made up. They need Linux, root and Debian's packages, and skip without
// them. The script .ci/slurm installs the packages and runs the tests.
package slurm
