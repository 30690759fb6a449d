package slurm

// Getuid lets a test be another user than root.
var Getuid = &getuid
