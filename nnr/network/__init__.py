"""The network type, co-expression networks and gene selection."""
