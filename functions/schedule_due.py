from parley.aws.start import starting

with starting():
    from parley.aws.host import Host
    from parley.aws.tracing import traced
    from parley.aws.workers import handler_of, schedule_due

    handler = traced(handler_of(schedule_due, Host.from_environment()))
