from parley.aws.start import starting

with starting():
    from parley.aws.browser import unpack_node
    from parley.aws.host import Host
    from parley.aws.tracing import traced
    from parley.aws.workers import handler_of, run_step

    unpack_node()
    handler = traced(handler_of(run_step, Host.from_environment()))
