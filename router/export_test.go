package router

// ByteDesc lets a test reach the sizes that no whole number of MiB gives.
var ByteDesc = byteDesc
