import os

from parley.aws.host import Host
from parley.aws.origin import SECRET_VARIABLE
from parley.aws.stream import serve

serve(Host.from_environment(), os.environ[SECRET_VARIABLE])
