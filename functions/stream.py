import os

from parley.aws.start import starting

with starting():
    from parley.aws.host import Host
    from parley.aws.origin import SECRET_VARIABLE
    from parley.aws.stream import serve, stream_app

    host = Host.from_environment()
    app = stream_app(host, os.environ[SECRET_VARIABLE])

serve(host, app)
