"""Work that keeps a site sound over the years: the nightly audit, and pruning."""
