"""One module for each feature. Its `add` hands the services that feature's tools, hooks, handlers and routes."""
