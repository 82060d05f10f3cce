from parley.aws.start import starting

with starting():
    from parley.aws.host import Host
    from parley.aws.tracing import traced
    from parley.aws.workers import handler_of, sweep

    handler = traced(handler_of(sweep, Host.from_environment()))
