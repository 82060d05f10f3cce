import os

# These need what `make test-stack` builds first.
collect_ignore = [] if os.environ.get("TEST_STACK") else ["test_artifacts.py"]
