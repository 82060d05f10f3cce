import os

from parley.aws.start import starting

with starting():
    from parley.aws.api import api_handler
    from parley.aws.host import Host
    from parley.aws.origin import SECRET_VARIABLE

    handler = api_handler(Host.from_environment(), os.environ[SECRET_VARIABLE])
