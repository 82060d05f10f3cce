"""Parley as Lambda functions. `functions/` has their entry points, and `template.yaml` the stack."""
