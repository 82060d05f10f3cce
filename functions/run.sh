#!/bin/sh
# The stream function's handler. The Web Adapter starts it, and sends each invocation to it as an HTTP request.
PYTHONPATH="/opt/python${PYTHONPATH:+:$PYTHONPATH}" exec python3 -S -u -m stream
