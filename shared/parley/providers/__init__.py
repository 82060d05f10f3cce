"""Model providers: the catalog, users' connections to them, and the two wire protocols."""
