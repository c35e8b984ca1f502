// Package fuzz holds the fuzz targets that need only what other packages export.
// Their seeds are cut from real binlogs, with checksums off so that changes reach the decoders.
package fuzz
