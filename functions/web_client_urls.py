from parley.aws.web_client_urls import web_client_urls_handler
from parley.backends.aws.clients import Clients

handler = web_client_urls_handler(Clients())
